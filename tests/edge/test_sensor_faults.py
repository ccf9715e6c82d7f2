"""Sensor faults through the whole daemon: an instrument alarm, and never a machine's."""

import numpy as np
import pytest

from tests.plant import RATE_HZ, pump

HUM = 0.2 * np.sin(2 * np.pi * 50 * np.arange(12 * RATE_HZ, dtype=np.float32) / RATE_HZ)[None]


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda good: np.delete(good, np.s_[9::10], axis=1), "one sample in 10 is missing"),
        (lambda good: good * (np.arange(good.size) % 10 < 9), "filled with zeros"),
        (lambda good: 10 + good / 100, "implausible offset"),
        (lambda good: HUM + good / 100, "mains hum"),
    ],
    ids=["every tenth left out", "every tenth zero", "idle at 10 g", "open cable"],
)
def test_a_spoilt_signal_is_blamed_on_the_instrument(plant, spoil, reason):
    plant.replay(pump(24), spoil(pump(12, seed=1)).astype(np.float32))
    [alarm] = plant.said("/alarm", event="raised")
    assert alarm["kind"] == "instrument" and reason in alarm["evidence"]
    assert {m["condition"] for m in plant.said("/telemetry") if m["t_s"] > 25} == {"unavailable"}
