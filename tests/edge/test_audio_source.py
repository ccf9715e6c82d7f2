"""The real PortAudio and ALSA. They read their devices once, so each test has its own process."""

import re
import subprocess

import numpy as np
import pytest

from tests.alsa import DIGIDUCER, DIGIDUCER_G, sound_device
from tests.plant import JUDDER

RATE_HZ = 16_000
NOISE_G = np.random.default_rng(0).normal(0, 0.5, 20 * RATE_HZ)


def check(plant, name, full_scales_g, **keys):
    env = sound_device(plant.folder, name, NOISE_G / np.c_[list(full_scales_g)])
    plant.configure(sources={"s": {"type": "audio", "rate_hz": RATE_HZ, **keys}})
    command = [*JUDDER, "check", "-c", plant.path, "--seconds", "1"]
    done = subprocess.run(command, env=env | {"COLUMNS": "200"}, capture_output=True, text=True)
    levels_g = [float(rms) for rms in re.findall(rf"{RATE_HZ} +(\S+)", done.stdout)]
    return levels_g, done.stdout + done.stderr


def test_a_digiducers_own_calibration_outranks_the_config(plant):
    levels_g, said = check(plant, DIGIDUCER, DIGIDUCER_G, device="333d01", full_scale_g=20)
    assert levels_g == pytest.approx([0.5, 0.5], rel=0.02)
    assert "is good" in said


def test_a_sound_card_is_scaled_by_its_stated_range(plant):
    levels_g, _ = check(plant, "line", (20, 20), device="line", full_scale_g=20)
    assert levels_g == pytest.approx([0.5, 0.5], rel=0.02)


def test_a_missing_device_is_refused_with_those_that_there_are(plant):
    _, said = check(plant, "line", (20, 20), device="333D01")
    assert re.search("no free audio input is called '333D01'.*'line'", said)
