import pytest
from hypothesis import given
from hypothesis import strategies as st

from judder.core.errors import JudderError
from judder.core.recordings.manifest import Entry, read_manifest


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("support")
    clutter = ("Healthy/.DS_Store", "Healthy/Thumbs.db", "README.txt", ".git/config")
    for name in ("Healthy/a.wav", "Outer Race/day1/b.wav", "usé/c.wav", *clutter):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


def listed(folder, text, encoding="utf-8", **options):
    (folder / "list.csv").write_bytes(text.encode(encoding))
    return read_manifest(folder / "list.csv", **options)


@given(
    delimiter=st.sampled_from(",;\t"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    newline=st.sampled_from(["\n", "\r\n"]),
    title=st.sampled_from(["", "Support set, pump 3\n\n"]),
    case=st.sampled_from([str, str.upper, str.title]),
    slash=st.sampled_from("/\\"),
    rate=st.sampled_from(["12000", "12000.0", '"12,000"', "12 000 Hz", "1.2e4"]),
    extra=st.sampled_from(["", "|", "|note|7"]),
)
def test_however_it_is_saved(folder, delimiter, encoding, newline, title, case, slash, rate, extra):
    speed = "1772.5" if delimiter == "," else "1772,5"
    text = (
        case(f"path|label|rate_hz|rpm|condition|rig\nHealthy{slash}a.wav|healthy|")
        + f"{rate}|{speed}|0hp|x{extra}\n|||\n\nusé{slash}c.wav | usé\n"
    )
    text = (title + text.replace("|", delimiter)).replace("\n", newline)
    assert listed(folder, text, encoding) == [
        Entry(folder / "Healthy/a.wav", "healthy", 12000, 1772.5, "0hp", None, "0hp"),
        Entry(folder / "usé/c.wav", "usé"),
    ]


def test_an_accent_stored_apart_from_its_letter_finds_the_file(folder):
    [entry] = listed(folder, "path\nuse\N{COMBINING ACUTE ACCENT}/c.wav")
    assert entry.path.samefile(folder / "usé/c.wav")


def test_a_folder_per_label(folder):
    found = [(entry.path.name, entry.label) for entry in read_manifest(folder, labelled=True)]
    assert found == [("a.wav", "healthy"), ("b.wav", "outer_race"), ("c.wav", "usé")]


def test_spellings_of_one_label_are_merged_and_others_kept_apart(folder):
    labels = ["Loose foot", "loose_foot", "gap -1", "gap 1"]
    entries = listed(folder, "path,label\n" + "".join(f"usé/c.wav,{x}\n" for x in labels))
    assert [entry.label for entry in entries] == ["Loose foot", "Loose foot", "gap -1", "gap 1"]


def test_unlabelled_recordings_are_for_training_only(folder):
    assert read_manifest(folder / "usé") == [Entry(folder / "usé/c.wav", "")]
    assert listed(folder, "path\nusé/c.wav")[0].label == ""
    with pytest.raises(JudderError, match=r"c\.wav has no label"):
        read_manifest(folder / "usé", labelled=True)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("file,label\na.wav,x", "no column named path"),
        ("path,label\n", "no recordings"),
        ("path,label,Label\n", "two columns are named label"),
        ("path,label\n\nlost.wav,x", "line 3: no file 'lost.wav'"),
        ("path,label\n,x", "line 2: no file ''"),
        ("path,rpm\nusé/c.wav,fast", "rpm 'fast' is not a number"),
        ("path,rate_hz\nusé/c.wav,-5", "not a number above 0"),
        ("path;rpm\nusé/c.wav;12,500", "may be 12.5 or 12500"),
    ],
)
def test_refusals_name_their_cause(folder, text, reason):
    with pytest.raises(JudderError, match=reason):
        listed(folder, text)


def test_a_missing_list(tmp_path):
    with pytest.raises(JudderError, match="No such file"):
        read_manifest(tmp_path / "none.csv")


def test_one_chinese_label_among_many_rows_is_not_garbled(tmp_path):
    (tmp_path / "a.wav").touch()
    (tmp_path / "list.csv").write_text("path,label\n" + "a.wav,healthy\n" * 40 + "a.wav,内圈故障\n")
    assert read_manifest(tmp_path / "list.csv")[-1].label == "内圈故障"
