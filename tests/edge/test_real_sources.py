"""Each source carries a real healthy and then a real faulty recording through `judder run`, on
default settings, and each output sees the alarm."""

import json
import os
import re
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from ruamel.yaml import YAML

from judder.core.dsp.signal import resample
from judder.core.recordings import ReadOptions, open_recording
from tests.alsa import DIGIDUCER, DIGIDUCER_G, sound_device
from tests.mosquitto import TIMEOUT_S, free_port, wait_for
from tests.plant import Sensor
from tests.plant_systems import MailServer, Plc, Webhook, scada

RATE_HZ = 12_000
SNAPSHOT_S, HEALTHY_S, FAULTY_S = 2, 20, 20
MOTOR = {"rpm": 1772, "points": {"de": {"source": "s", "bearing": "6205"}}}
MANUAL = Path(__file__).parents[2] / "docs" / "wireless.md"


@pytest.fixture(scope="module")
def life(data):
    """CWRU's motor at 1 hp: healthy, and then with an outer race fault."""

    def part(name, rate_hz, seconds):
        signal = open_recording(data / "cwru" / name, ReadOptions(rate_hz)).signal()
        return np.resize(resample(signal.samples, rate_hz, RATE_HZ), seconds * RATE_HZ)

    return np.r_[part("98.mat", 48_000, HEALTHY_S), part("131.mat", 12_000, FAULTY_S)]


def watch(plant, source, feed=lambda: None, **options):
    plant.configure(sources={"s": source}, machines={"pump": MOTOR})
    with plant.process(**options) as process:
        feed()
        wait_for(lambda: len(plant.said("/telemetry")) >= (HEALTHY_S + FAULTY_S) // 2)
        process.terminate()
        assert process.wait(TIMEOUT_S) == 0
    [alarm] = plant.said("/alarm", event="raised", kind="machine")
    assert alarm["diagnosis"] == "outer_race"
    well = plant.said("/telemetry")[: HEALTHY_S // 2]
    assert {(t["condition"], t["instrument"]) for t in well} == {("learning", "ok")}
    assert well[0]["acc_rms_g"] == pytest.approx(0.06, rel=0.1) and well[0]["iso_zone"]
    assert alarm["t_s"] > well[-1]["t_s"]


def snapshots(life):
    return life.reshape(-1, SNAPSHOT_S * RATE_HZ)


def test_folder(plant, life):
    (plant.folder / "in").mkdir()
    for i, part in enumerate(snapshots(life)):
        np.save(plant.folder / "in" / f"{i}.npy", part * 9.80665)
    watch(plant, {"type": "folder", "path": "in", "unit": "m/s2", "rate_hz": RATE_HZ})


def axes(x):
    """The sensor's other two axes hear the same at other times, and one of them gravity."""
    return np.array([x, np.roll(x, 999), np.roll(x, 5555) + 1], float)


def ncd(_, x):
    """As lib/sensors/114.js in ncd-io/node-red-enterprise-sensors gives it."""
    yield "", json.dumps({"mode": 0, "odr": "800Hz", "temperature": 31.5, "x_rms_ACC_G": 0.086})
    wave = {"mode": 1, "msg_type": "regular", "time_id": "09:30", "fsr": "16g", "odr": RATE_HZ}
    wave |= {"temperature": 31.5, "total_samples": len(x), "fft_confidence": "100.00%"}
    yield "", json.dumps(wave | {"data": dict(zip("xyz", axes(x).round(3).tolist(), strict=True))})


def sensemore(number, x):
    """As docs/mqtt_integration.md in sensemore/code.sensemore.io describes it, at 16 g."""
    data = np.round(axes(x).T / (16 * 2 / 2**16)).astype("<i2").tobytes()
    chunks = [data[at : at + 5000] for at in range(0, len(data), 5000)]
    for i, chunk in enumerate(chunks, 1):
        yield f"{number:024x}/chunk/{len(chunks) - i}", chunk


@pytest.mark.parametrize(("maker", "messages"), [("NCD", ncd), ("Sensemore", sensemore)])
def test_mqtt_by_the_manuals_recipe(plant, life, broker, maker, messages):
    recipe = re.search(rf"### {maker}.*?```yaml\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    [source] = YAML(typ="safe").load(recipe)["sources"].values()
    source |= {"rate_hz": RATE_HZ} if "rate_hz" in source else {}
    stem, sender = source["topic"].partition("+")[0], broker.subscribe("none")

    def feed():
        wait_for(lambda: source["topic"] in broker.log, "the subscription")
        for number, part in enumerate(snapshots(life)):
            for leaf, payload in messages(number, part):
                sender.publish(stem + leaf, payload)

    watch(plant.configure(mqtt={"port": broker.port}), source, feed)


def test_audio(plant, life):
    env = sound_device(plant.folder, DIGIDUCER, life / np.c_[list(DIGIDUCER_G)])
    watch(plant, {"type": "audio", "device": "333D01", "rate_hz": RATE_HZ}, env=env)


def test_raw(plant, life):
    os.mkfifo(fifo := plant.folder / "fifo")
    counts = np.round(np.c_[life, life * 0, life * 0 + 1] * 2048).astype("<i2")
    source = {"type": "raw", "path": "fifo", "sample": "<i2", "channels": 3, "rate_hz": RATE_HZ}
    watch(plant, source | {"counts_per_g": 2048}, lambda: fifo.write_bytes(counts.tobytes()))


def test_every_output_sees_the_alarm_and_each_machine_lose_its_sensor(plant, life):
    """The fan stays well. The pump's open alarm outranks its blindness, which shows beside it."""
    sensor, modbus, opcua = Sensor(plant.folder / "tty", RATE_HZ), free_port(), free_port()
    fan = MOTOR | {"points": {"de": {"source": "s", "channel": 1}}}
    well = np.resize(life[: HEALTHY_S * RATE_HZ], len(life))[::-1]
    with ExitStack() as stack:
        inboxes = [stack.enter_context(inbox) for inbox in (Webhook(), MailServer())]
        plant.configure(
            sources={"s": sensor.source},
            machines={"pump": MOTOR, "fan": fan},
            notify=[{"url": inbox.url, "priority": "plan"} for inbox in inboxes],
            modbus={"port": modbus},
            opcua={"port": opcua},
        )
        process = stack.enter_context(plant.process())
        plc, client = stack.enter_context(Plc(modbus)), stack.enter_context(scada(opcua))
        client.subscribe()

        def both_read(*conditions):
            wait_for(lambda: (plc.condition(1000), plc.condition(1050)) == conditions)
            nodes = ("pump:condition", "fan:condition")
            wait_for(lambda: tuple(client.read(node)[0] for node in nodes) == conditions)

        sensor.wait_until_open(process.pid)
        sensor.play(np.array([life, well], np.float32))
        raised = plant.wait("/alarm", event="raised", machine="pump", diagnosis="outer_race")
        both_read("alarm", "learning")
        wait_for(lambda: plc.read(1002, "h") == (2,) and plc.events().get(1) == (1000, 1))
        wait_for(lambda: client.read("pump:diagnosis") == ("outer_race", "Good"))
        assert wait_for(lambda: client.events)[0].alarm_id == raised["alarm_id"]
        for inbox in inboxes:
            inbox.wait("pump", "outer_race", raised["alarm_id"])

        sensor.unplug()
        both_read("alarm", "unavailable")
        wait_for(lambda: plc.read(1003, "3h")[::2] == plc.read(1053, "3h")[::2] == (1, 0))
        wait_for(lambda: client.read("pump/de:vel_rms_mm_s") == (None, "BadSensorFailure"))
        for inbox in inboxes:
            inbox.wait("pump unavailable")
            inbox.wait("fan unavailable")
