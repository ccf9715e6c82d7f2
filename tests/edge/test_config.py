import re
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from judder.core.errors import JudderError
from judder.edge.config.load import load_config
from judder.edge.config.site import SiteConfig
from judder.edge.config.spelling import forms, sections

DOCS = Path(__file__).parents[2] / "docs/config.md"
GOOD = """\
site: plant1
mqtt: {host: broker, username: judder, password: hunter2}
sources:
  usb: {type: serial, port: /dev/ttyACM0, format: csv, rate_hz: 12800}
machines:
  pump1:
    rpm: 1797
    points:
      de: {source: usb, channel: 0, bearing: 6205}
    support:
      - {label: Kavitation ä, files: [a.wav]}
"""


@pytest.fixture
def load(tmp_path):
    def loading(text, encoding="utf-8"):
        (tmp_path / "site.yaml").write_bytes(text.encode(encoding))
        return load_config(tmp_path / "site.yaml")

    return loading


def test_paths_lie_beside_the_file_and_numbers_may_be_names(load, tmp_path):
    config = load(GOOD.replace("pump1", "007").replace("hunter2", "1.10"))
    assert config.machines["007"].support[0].files == [tmp_path / "a.wav"]
    assert config.state_dir == tmp_path / "state"
    assert config.mqtt.read_password() == "1.10"
    assert config.page is None and not config.mqtt.commands


def test_a_file_as_people_save_it_gives_the_same_config(load):
    clean = load(GOOD)
    for encoding in ("utf-8-sig", "utf-16"):
        assert load(GOOD.replace("\n", "\r\n"), encoding) == clean
    shouted = re.sub(r"site:|rpm|serial|csv|points", lambda m: m[0].upper(), GOOD)
    assert load(shouted) == load(GOOD.replace("[a.wav]", "a.wav")) == clean


@pytest.mark.parametrize("name", ["पंप", "ปั๊ม", "mu\N{COMBINING DIAERESIS}hle"])
def test_a_name_may_have_marks_that_follow_a_letter(load, name):
    assert list(load(GOOD.replace("pump1", name)).machines) == [name]


def test_yaml_is_unicode(load):
    text = GOOD.replace("Kavitation ä", "内圈故障") + "# a comment\n" * 100
    assert load(text).machines["pump1"].support[0].label == "内圈故障"
    with pytest.raises(JudderError, match="save it again as UTF-8"):
        load(GOOD, "cp1252")


def test_templates_cannot_multiply_a_config_past_its_limit(load):
    points = ", ".join(f"p{i}: {{source: usb}}" for i in range(1000))
    machines = "".join(f"  m{i}: {{like: big}}\n" for i in range(300))
    with pytest.raises(JudderError, match="over 200,000 values"):
        load(f"{GOOD}{machines}templates:\n  big: {{points: {{{points}}}}}\n")


def test_a_bare_tls_key_is_not_read_as_no_tls(load):
    assert load(GOOD.replace("host: broker", "tls: ")).mqtt.address[1] == 8883


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("rpm", "rmp", "machines.pump1.rmp: unknown key; did you mean rpm?"),
        ("rate_hz", "rate", "sources.usb.rate: unknown key; did you mean rate_hz?"),
        (", rate_hz: 12800", "", "sources.usb.rate_hz: missing"),
        ("serial", "usb", "sources.usb: type cannot be 'usb'; use one of"),
        ("1797", "1,797", "machines.pump1.rpm: give a plain number"),
        ("1797", ".nan", "machines.pump1.rpm: "),
        ("1797", "true", "machines.pump1.rpm: give a number"),
        ("1797", "-5", "machines.pump1.rpm: must be greater"),
        ("1797", "{min: 900}", "machines.pump1.rpm.max: missing"),
        ("1797", "{topic: a/#}", "machines.pump1.rpm.topic: name one topic"),
        ("12800", "12,800", "sources.usb: holds an unknown key with no value"),
        ("source: usb", "source: daq", "points.de.source: no source is called 'daq'; use usb"),
        ("bearing: 6205", "orders: [5, 3, 2, 0.4]", "machines.pump1.points.de: "),
        ("bearing: 6205", "orders: [3, 4]", "points.de.orders[2]: missing"),
        ("pump1", "a/b", "machines.a/b: the name 'a/b' cannot stand in an MQTT topic"),
        ("de:", "../x:", "machines.pump1.points: the name '../x'"),
        ("plant1", "'+'", "site: the name '+'"),
        ("    rpm", "\trpm", "line 7: YAML allows no tabs"),
        ("host: broker", "password: hunter2", 'line 2: the key "password" is given twice'),
        ("password: hunter2", "password:hunter2", "mqtt.password: put a space"),
        ("hunter2", "[hunter2]", "mqtt.password: "),
        ("hunter2", "x,hunter2", "mqtt: holds an unknown key with no value"),
        ("hunter2", "*hunter2", "line 2: not valid YAML"),
        ("host: broker", "host: 'mqtt://u:hunter2@b'", "mqtt.host: give a bare host"),
        ("rpm: 1797", "like: pump", "machines.pump1.like: no template is called 'pump'"),
        ("sources:", "page: {host: 0.0.0.0}\nsources:", "page: the host 0.0.0.0 is open to others"),
        ("plant1", "&a [*a]", "nested too deeply"),
        (GOOD, "", "holds no `key: value` settings"),
        (GOOD, "#" * 2_000_000, "is over 1 MB"),
    ],
    ids=lambda value: value[:20],
)
def test_each_mistake_gets_one_line_with_its_key_and_no_secret(load, old, new, message):
    with pytest.raises(JudderError) as caught:
        load(GOOD.replace(old, new))
    assert message in str(caught.value)
    assert "\n" not in str(caught.value) and "hunter2" not in str(caught.value)


def test_aliases_cannot_multiply_without_end(load):
    levels = [f"l{i}: &l{i} [{', '.join([f'*l{i - 1}'] * 9)}]" for i in range(1, 12)]
    with pytest.raises(JudderError, match="limit"):
        load("\n".join(["l0: &l0 x", *levels]))


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.integers(0, len(GOOD)), st.integers(0, 30), st.text("{}[]:,-?&*!|>'\"#~\n 1a.", max_size=4)
)
def test_a_damaged_file_loads_or_gives_one_line(load, at, cut, insert):
    try:
        load(GOOD[:at] + insert + GOOD[at + cut :])
    except JudderError as error:
        assert "\n" not in str(error)


def test_forty_pumps_share_one_template(load):
    pumps = "".join(
        f"  p{i}: {{like: pump, points: {{de: {{channel: {i}}}}}}}\n" for i in range(40)
    )
    config = load(
        GOOD.partition("machines:")[0]
        + "templates:\n  motor: {rpm: 1480, learn_s: 60}\n"
        + "  pump: {like: motor, rpm: 2960, points: {de: {source: usb, bearing: 6205}}}\n"
        + f"machines:\n{pumps}"
    )
    last = config.machines["p39"]
    assert (last.rpm, last.learn_s) == (2960, 60)
    assert (last.points["de"].channel, last.points["de"].bearing) == (39, "6205")


def every_key(annotation):
    for form in forms(annotation):
        for model in sections(form):
            for name, field in model.model_fields.items():
                yield name
                if name != "sources":  # their keys have a page of their own
                    yield from every_key(field.annotation)
        for argument in getattr(form, "__args__", ()):
            yield from every_key(argument)


def test_the_docs_name_every_key_and_no_other():
    cells = re.findall(r"^\| (`.*?) \|", DOCS.read_text(), re.MULTILINE)
    documented = {key for cell in cells for key in re.findall(r"\w+", cell)}
    assert documented == {*every_key(SiteConfig), "templates", "like"}


def test_the_docs_examples_load(load):
    examples = re.findall(r"```yaml\n(site:.*?)```", DOCS.read_text(), re.DOTALL)
    assert examples and all(load(example).machines for example in examples)
