import importlib.util
import subprocess
import sys

import pytest

from judder.core.model.file import Model
from judder.trainer.cli import main
from tests.trainer.recordings import LABELS, write_list, write_set


@pytest.fixture
def train(monkeypatch, capsys, tmp_path):
    """Runs `judder-train` in the test's folder, and returns its exit code, output and errors."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["judder-train", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return run


def test_help_imports_no_torch():
    code = "import sys, judder.trainer.cli; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_fit_on_a_folder_per_label_then_adapt_and_evaluate(train, listing, tmp_path):
    for label in LABELS:
        write_set(tmp_path / "set" / label, labels=[label]).unlink()
    code, out, said = train("fit", "cgml", "--data", "set", "--out", "m.onnx", "--budget-s", 1)
    assert (code, Model.load(tmp_path / "m.onnx").card.labels) == (0, LABELS)
    assert "backbone: lightcnn" in said
    assert "Wrote m.onnx" in out
    assert train("adapt", "--model", "m.onnx", "--data", listing, "--out", "a.onnx")[0] == 0
    code, out, _ = train(
        "evaluate", "model", "--model", "a.onnx", "--data", listing, "--episodes", 5
    )
    assert code == 0
    assert "Spectrum baseline" in out
    assert "Examples and queries share bearings" in out


def test_labels_stay_text_in_the_report(train, listing, tmp_path):
    names = {"healthy": "<script>x</script>", "outer_race": r"$\oops$"}
    rows = [
        {"path": listing.parent / f"{old}-1797.wav", "label": new} for old, new in names.items()
    ]
    odd = write_list(tmp_path / "odd.csv", rows)
    assert train("fit", "spectrum", "--data", odd, "--out", "<b>.onnx")[0] == 0
    assert train("evaluate", "model", "--model", "<b>.onnx", "--data", odd, "--episodes", 2)[0] == 0
    page = (tmp_path / "report.html").read_text()
    assert "<script>" not in page
    assert "<b>" not in page
    assert page.count("data:image/png") == 3


def test_fit_and_adapt_read_what_a_site_was_taught_and_adapt_finds_its_model(
    train, listing, tmp_path
):
    support = [{"label": x, "files": [str(listing.parent / f"{x}-1797.wav")]} for x in LABELS]
    (tmp_path / "site.yaml").write_text(
        "site: s\n"
        f"sources: {{rec: {{type: file, paths: {support[0]['files']}}}}}\n"
        f"machines: {{pump: {{points: {{de: {{source: rec, channel: 0}}}}, support: {support}}}}}\n"
    )
    site = ("--site", "site.yaml")
    assert train("fit", "transfer", *site, "--out", "m.onnx", "--budget-s", 1)[0] == 0
    assert Model.load(tmp_path / "m.onnx").card.labels == LABELS
    assert "pump uses the built-in model" in train("adapt", *site, "--out", "a.onnx")[2]
    config = tmp_path / "site.yaml"
    config.write_text(config.read_text().replace("pump: {", "pump: {model: m.onnx, "))
    assert train("adapt", *site, "--out", "a.onnx")[0] == 0
    assert "adapted data" in Model.load(tmp_path / "a.onnx").card.training


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("fit nope --out m.onnx", "no method 'nope'"),
        ("fit cgml --out m.onnx", "--data"),
        ("fit cgml --data gone.csv --out m.onnx", "gone.csv"),
        ("fit cgml --data LIST --out .", "is a folder"),
        ("fit cgml --data LIST --out m.onnx --image-px 64", "no use for --image-px"),
        ("fit cgml --data LIST --out m.onnx --budget-s nan", "--budget-s"),
        ("adapt --model LIST --data LIST --out m.onnx", "not an ONNX file"),
        ("adapt --data LIST --out m.onnx", "--model"),
        ("index cwru .", "no CWRU"),
        ("evaluate papers --data LIST --only nothing", "no experiment matches"),
    ],
)
def test_bad_input_is_one_line(train, listing, command, cause, tmp_path):
    code, _, said = train(*(listing if word == "LIST" else word for word in command.split()))
    assert code != 0
    assert len(said.splitlines()) == 1
    assert cause in said
    assert not list(tmp_path.iterdir())


def test_a_missing_extra_is_named(train, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    code, _, said = train("fit", "cgml", "--out", "m.onnx")
    assert code == 1
    assert "[train]" in said
