"""A backup of a running daemon, restored where nothing of the first computer is left."""

import shutil
import zipfile

import pytest

from judder.edge.config.load import load_config
from tests.plant import Plant, judder, machine, pump


def test_a_restored_site_knows_its_baseline_its_alarm_and_its_labels(
    plant, alarm, tmp_path_factory
):
    elsewhere = Plant(tmp_path_factory.mktemp("elsewhere"))
    backup = elsewhere.folder / "backup.zip"
    with plant.running():
        plant.judder("alarms", "label", alarm["alarm_id"], "spalled")  # only in the log so far
        plant.judder("backup", backup)
        with plant.store() as store:
            uid, waveforms = store.db.uid, store.captures.used_bytes()
    shutil.rmtree(plant.folder / "state")
    assert backup.stat().st_mode & 0o077 == 0

    elsewhere.judder("restore", backup)
    assert elsewhere.path.read_bytes() == plant.path.read_bytes()
    with elsewhere.store() as store:
        assert store.db.uid != uid and store.alarms.get(alarm["alarm_id"]).label == "spalled"
    assert sum(f.stat().st_size for f in elsewhere.folder.glob("state/captures/*")) == waveforms
    elsewhere.replay(pump(24), pump(16, "inner_race", 1))
    assert not elsewhere.said("/telemetry", condition="learning")
    assert elsewhere.said("/alarm", event="cleared", alarm_id=alarm["alarm_id"])
    assert elsewhere.alarms()[-1][1] == "spalled"


@pytest.mark.parametrize("with_secrets", [False, True])
def test_models_and_recordings_come_along_and_secrets_only_if_asked(
    plant, alarm, tmp_path_factory, with_secrets
):
    elsewhere, shared = Plant(tmp_path_factory.mktemp("new")), tmp_path_factory.mktemp("shared")
    (plant.folder / "known").mkdir()
    (shared / "own.onnx").write_bytes(b"a model")
    (plant.folder / "token").touch(0o600)
    (plant.folder / "token").write_text("hush token")
    support = [{"label": "spall", "files": plant.wav("known/spall.wav", pump(2))}]
    plant.configure(
        model=str(shared / "own.onnx"),
        machines={"pump": machine(support=support)},
        mqtt={"username": "judder", "Password": "hush: password"},
        notify=[{"url": "json://user:hush@127.0.0.1"}],
        page={"token_file": "token"},
    )
    plant.path.write_text(f"# The pump house\n{plant.path.read_text()}")
    backup = plant.folder / "b.zip"
    plant.judder("backup", backup, *["--secrets"] * with_secrets)
    with zipfile.ZipFile(backup) as archive:
        assert any(b"hush" in archive.read(name) for name in archive.namelist()) == with_secrets
    shutil.rmtree(shared)

    said = elsewhere.judder("restore", backup)
    [recording] = load_config(elsewhere.path).machines["pump"].support[0].files
    assert recording.read_bytes() == (plant.folder / "known/spall.wav").read_bytes()
    [model] = elsewhere.folder.rglob("own.onnx")
    assert f"move {model} to {shared}" in said and not shared.exists()
    assert elsewhere.path.read_text().startswith("# The pump house")
    if with_secrets:
        assert (elsewhere.folder / "token").stat().st_mode & 0o077 == 0
    else:
        assert f"copy {elsewhere.folder / 'token'}" in said and "write the secrets" in said


def test_a_file_named_by_its_full_path_is_found_from_another_folder(plant, alarm, tmp_path_factory):
    elsewhere, model = Plant(tmp_path_factory.mktemp("new")), plant.folder / "own.onnx"
    model.write_bytes(b"a model")
    model.chmod(0o400)
    plant.configure(model=str(model))
    plant.judder("backup", backup := plant.folder / "b.zip")
    model.unlink()

    said = elsewhere.judder("restore", backup)
    restored = elsewhere.folder / "own.onnx"
    assert f"move {restored} to {model}" in said
    assert restored.read_bytes() == b"a model" and restored.stat().st_mode & 0o777 == 0o400


def test_nothing_is_overwritten_and_nothing_lands_outside_the_state_folder(plant, alarm):
    backup, state = plant.folder / "b.zip", plant.folder / "state"
    plant.judder("backup", backup)
    assert "holds a state already" in judder("restore", backup, "-c", plant.path)[2]
    assert "is no backup" in judder("backup", plant.path, "-c", plant.path)[2]
    with zipfile.ZipFile(backup, "a") as archive:
        archive.writestr("../stray.txt", "")
    shutil.rmtree(state)
    plant.judder("restore", backup)
    assert not list(plant.folder.rglob("stray.txt"))


@pytest.mark.parametrize("damage", ["cut", "flipped", "text", "absent"])
def test_a_bad_backup_gets_one_line_and_leaves_no_state(plant, alarm, damage):
    backup = plant.folder / "b.zip"
    plant.judder("backup", backup)
    whole = backup.read_bytes()
    half = len(whole) // 2
    flipped = whole[:half] + bytes([whole[half] ^ 1]) + whole[half + 1 :]
    backup.write_bytes({"cut": whole[:half], "flipped": flipped}.get(damage, b"site: a"))
    shutil.rmtree(plant.folder / "state")
    code, _, err = judder("restore", "none.zip" if damage == "absent" else backup, "-c", plant.path)
    assert code == 1 and ".zip" in err and err.count("\n") == 1
    assert not list(plant.folder.glob("state/*.db")) + list(plant.folder.rglob("*.wav"))
