import numpy as np
import pytest

from judder.edge.config.load import load_config
from judder.edge.web.views.point import Point
from tests.plant import RATE_HZ, machine, pump

LIMITS = {"warning_c": 80, "alarm_c": 95}


def thermometer(plant, **keys):
    pump = machine()
    pump["points"]["de"]["temperature"] = LIMITS | keys
    return plant.configure(machines={"pump": pump})


def replay(plant, vibration, *stretches):
    """Each stretch is (seconds, degrees), from a probe of 10 mV a degree."""
    volts = np.concatenate([np.full(s * RATE_HZ, celsius / 100) for s, celsius in stretches])
    path = plant.wav("s.wav", np.vstack([vibration * 1000, volts]))
    thermometer(plant, channel=1, c_per_value=100)
    plant.configure(sources={"s": {"type": "file", "paths": path, "unit": "mg"}})
    with plant.running(until_it_ends=True):
        pass
    return [(m["event"], m["diagnosis"], m["priority"]) for m in plant.said("/alarm")]


def test_a_hot_bearing_raises_an_alarm_that_rises_and_clears(plant):
    events = replay(plant, pump(50), (16, 60), (12, 85), (12, 96), (10, 60))
    assert events == [
        ("raised", "overheating", "watch"),
        ("updated", "overheating", "urgent"),
        ("cleared", "overheating", "urgent"),
    ]
    assert "85.0 °C is over its warning limit of 80 °C" in plant.said("/alarm")[0]["evidence"]
    assert plant.said("/telemetry")[0]["temperature_c"] == pytest.approx(60)
    with plant.store() as store:
        point = Point(store, "pump", load_config(plant.path).machines["pump"], "de")
        [plot] = [plot for plot in point.trends(0, 2**42) if plot.title == "Temperature"]
    assert 60 <= np.nanmean(plot.traces[0].y) <= 96 and len(plot.limits) == 2
    assert "60.0 °C" in plant.judder("check")
    assert ",temperature_c," in plant.judder("csv", "trends")


def test_heat_and_a_fault_at_one_point_are_two_alarms(plant):
    replay(plant, np.hstack([pump(28), pump(14, "outer_race")]), (16, 60), (26, 85))
    raised = plant.said("/alarm", event="raised")
    assert [alarm["diagnosis"] for alarm in raised] == ["overheating", "outer_race"]


def test_a_probe_that_fails_clears_no_alarm_and_is_shown(plant):
    events = replay(plant, pump(30), (14, 96), (16, -127))
    assert events == [("raised", "overheating", "urgent")]
    assert (
        "no plausible temperature"
        in plant.said("/state", instrument="maintenance")[0]["instrument_reason"]
    )


def test_a_temperature_from_a_topic(plant, broker):
    broker.subscribe("none").publish("plc", {"de": {"temp_f": 185}}, retain=True)
    thermometer(plant, topic="plc", key="de.temp_f", c_per_value=0.5556, offset_c=-17.78)
    plant.configure(mqtt={"port": broker.port}).replay(pump(12))
    assert plant.alarms() == [("raised", "overheating")]
    assert plant.said("/telemetry")[-1]["temperature_c"] == pytest.approx(85, abs=0.1)
