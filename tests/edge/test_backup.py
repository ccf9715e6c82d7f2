"""A backup of a running daemon, restored where nothing of the first computer is left."""

import shutil
import zipfile

import pytest

from tests.plant import Plant, judder, pump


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
