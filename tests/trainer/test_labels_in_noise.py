"""A site's labels under noise that its examples lack."""

import numpy as np
import pytest

from judder.core.dsp.signal import Signal
from judder.core.model.file import Model
from judder.trainer.field.ablation import MSWT, without
from judder.trainer.field.contenders import Judder
from judder.trainer.field.noise import labels_in_noise
from judder.trainer.field.plan import Record
from judder.trainer.windows import add_noise
from tests import ringing

RINGING_HZ = {"healthy": None, "chatter": (1300,), "rattle": (3200,), "untaught": (600, 5000)}


def record(label, snr_db=None, gain=0.05):
    peaks_hz, seed = RINGING_HZ[label], int(snr_db is not None)
    samples = ringing.machine(order=peaks_hz and 4.3, ringing_hz=peaks_hz, seconds=3, seed=seed)
    samples = (gain * samples[None]).astype(np.float32)
    if snr_db is not None:
        samples = add_noise(samples, snr_db, np.random.default_rng(0))
    return Record(label, label, "", 1500, None, Signal(samples, ringing.RATE_HZ))


@pytest.fixture(scope="module")
def taught():
    return [record(label) for label in ("healthy", "chatter", "rattle")]


@pytest.mark.parametrize("snr_db", [3, -5])
def test_labels_hold_in_noise_by_the_mswt_and_go_to_nothing_else(taught, snr_db):
    device, blind = Judder(Model.load()), Judder(without(Model.load(), MSWT))
    for label in ("chatter", "rattle"):
        assert device.answer(taught, record(label, snr_db)).diagnosis == label
        assert blind.answer(taught, record(label, snr_db)).diagnosis != label
    for label in ("healthy", "untaught"):
        assert device.answer(taught, record(label, snr_db)).diagnosis not in ("chatter", "rattle")


def test_the_protocol_sets_the_mswt_beside_its_absence_and_a_spectrogram(taught):
    rows = {name: ours for name, ours, _ in labels_in_noise(Model.load(), {"rig": taught})}
    assert rows["0 dB: rig: right label"] == "2/2"
    assert rows["0 dB, a spectrogram in its place: rig: right label"] == "2/2"
    assert rows["0 dB, without the MSWT: rig: right label"] == "0/2"
