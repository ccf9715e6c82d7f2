import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from judder.core.recordings import ReadOptions, open_recording
from judder.core.recordings.manifest import read_manifest
from judder.edge.instrument import Health, Status, inspect

RATES = [500.0, 3200.0, 12800.0, 51200.0]


class Bench:
    """Two seconds of signals at one rate."""

    def __init__(self, rate_hz, seconds=2.0, seed=1):
        self.rate_hz = rate_hz
        self.t = np.arange(round(seconds * rate_hz)) / rate_hz
        self.rng = np.random.default_rng(seed)

    def noise(self, rms):
        return self.rng.normal(0, rms, len(self.t))

    def tone(self, hz, peak):
        return peak * np.sin(2 * np.pi * hz * self.t)

    def machine(self):
        return self.tone(29.95, 0.1) + self.tone(0.083 * self.rate_hz, 0.1) + self.noise(0.03)

    def ringing(self, since_s, peak, decay_s):
        return peak * np.exp(-since_s / decay_s) * np.cos(0.9 * self.rate_hz * since_s)

    def blow(self, peak):
        since_s = self.t - self.t[len(self.t) // 3]
        return (since_s >= 0) * self.ringing(np.abs(since_s), peak, 0.005)

    def health(self, *rows, full_scale_g=None):
        return inspect(np.array(rows, np.float32), self.rate_hz, full_scale_g)


def quantised(samples, step):
    return np.round(samples / step) * step


def put(samples, where, value):
    samples[where] = value(samples) if callable(value) else value
    return samples


def held(bench, start, end):
    n = len(bench.t)
    return put(bench.machine(), slice(int(start * n), int(end * n)), lambda x: x[int(start * n)])


FAULTS = {
    "zeros": (lambda b: 0 * b.t, "flat line"),
    "a constant": (lambda b: 0 * b.t + 0.981, "flat line"),
    "one NaN": (lambda b: put(b.machine(), 77, np.nan), "NaN"),
    "infinity": (lambda b: put(b.machine(), 77, -np.inf), "infinite"),
    "stuck at first": (lambda b: held(b, 0, 0.4), "stuck"),
    "stuck for a moment": (lambda b: held(b, 0.5, 0.55), "stuck"),
    "stuck at last": (lambda b: held(b, 0.1, 1), "stuck"),
    "a coarse sensor stuck": (lambda b: 1 + quantised(held(b, 0.5, 1), 0.004), "stuck"),
    "clipped": (lambda b: b.machine().clip(-0.15, 0.15), "clipping"),
    "clipped on one side": (lambda b: (1 + 7 * b.machine()).clip(-2, 2), "clipping"),
    "clipped square": (lambda b: (300 * b.machine()).clip(-2, 2), "clipping"),
    "clipped, then noise": (lambda b: b.machine().clip(-0.1, 0.1) + b.noise(1e-4), "clipping"),
    "power-on decay": (lambda b: b.machine() + 20 * np.exp(-b.t / 0.8), "ski-slope"),
    "slow wander": (lambda b: b.machine() + b.tone(0.7, 0.5), "ski-slope"),
    "50 Hz": (lambda b: b.tone(50.02, 0.2) + b.tone(150.06, 0.06) + b.noise(0.003), "50 Hz mains"),
    "60 Hz": (lambda b: 1 + b.tone(60, 0.02) + b.noise(0.001), "60 Hz mains"),
    "a wrong sensitivity": (lambda b: 1000 * b.machine(), "implausible level"),
    "10 g of noise": (lambda b: b.noise(10), "implausible level"),
    "idle at 10 g": (lambda b: 10 + b.noise(0.01), "implausible offset"),
    "every tenth zero": (lambda b: put(b.machine(), np.s_[9::10], 0), "zeros"),
    "every tenth zero, at 1 g": (lambda b: put(1 + b.machine(), np.s_[9::10], 0), "zeros"),
    "every tenth repeated": (
        lambda b: put(b.machine(), np.s_[9::10], lambda x: x[8::10]),
        "repeats",
    ),
    "polled twice as fast": (
        lambda b: quantised(b.machine(), 0.004)[: len(b.t) // 2].repeat(2),
        "repeats",
    ),
}

SOUND = {
    "a machine": lambda b: b.machine(),
    "a violent machine": lambda b: 100 * b.machine(),
    "a stopped machine": lambda b: b.noise(2e-5),
    "a stopped machine with faint hum": lambda b: b.tone(50, 0.002) + b.noise(1e-4),
    "a noisy MEMS": lambda b: quantised(1 + b.machine() + b.noise(0.1), 0.004),
    "an 8-bit MEMS": lambda b: quantised(1 + b.machine(), 0.125),
    "a coarse MEMS at rest": lambda b: quantised(1 + b.noise(0.015), 0.031),
    "a coarse MEMS that starts": lambda b: quantised(1 + b.machine() * (b.t / b.t[-1]) ** 6, 0.031),
    "a blow on a coarse MEMS at rest": lambda b: quantised(1 + b.blow(10), 0.031),
    "a blow": lambda b: b.machine() + b.blow(200),
    "a blow that clips": lambda b: (b.machine() + b.blow(100)).clip(-16, 16),
    "a few clipped peaks": lambda b: b.noise(0.7).clip(-2, 2),
    "unbalance at 2,985 rpm": lambda b: b.tone(49.75, 2) + b.noise(0.01),
    "unbalance at 3,594 rpm": lambda b: b.tone(59.9, 2) + b.noise(0.01),
    "unbalance on a coarse MEMS": lambda b: quantised(
        1 + b.tone(49.5, 0.5) + b.noise(0.005), 0.031
    ),
    "unbalance at 240 rpm": lambda b: b.tone(4, 0.3) + b.noise(0.01),
    "a machine with hum": lambda b: b.machine() + b.tone(50, 0.3),
    "a calibration tone": lambda b: np.round(b.tone(100, 1.414), 5),
    "a rectifier in step with the clock": lambda b: b.noise(0.02) + np.arange(len(b.t)) % 64 / 800,
    "a mesh at a seventh of the clock": lambda b: (
        b.noise(0.02) + np.resize([0.0, 0.1, 0, 0.1, 0, 0.1, 0.2], len(b.t))
    ),
    "a faint one": lambda b: b.noise(0.1) + np.arange(len(b.t)) % 7 / 40,
    "impacts in step with the clock": lambda b: b.noise(0.02) + b.ringing(b.t % 0.02, 2, 0.002),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_named_and_spares_the_other_channel(name):
    make, reason = FAULTS[name]
    for bench in map(Bench, RATES):
        bad, good = bench.health(make(bench), bench.machine())
        assert bad.status != Status.OK and reason in bad.reason, bench.rate_hz
        assert good == Health(Status.OK, "")


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_sensor_is_believed(name):
    for rate_hz in RATES:
        for seconds in (0.1, 1, 2, 4):
            bench = Bench(rate_hz, seconds)
            assert bench.health(SOUND[name](bench)) == [Health()], (rate_hz, seconds)


def test_every_tenth_sample_left_out_is_seen():
    bench = Bench(12800.0)
    [health] = bench.health(np.delete(bench.machine(), np.s_[9::10]))
    assert health.status == Status.OUT_OF_SPEC and "one sample in 10" in health.reason


def test_a_known_range_shows_clipping_that_a_filter_has_rounded():
    bench = Bench(12800.0)
    rounded = (20 * bench.machine()).clip(-2, 2) + bench.noise(0.1)
    assert bench.health(rounded) == [Health()]
    assert "clipping" in bench.health(rounded, full_scale_g=2)[0].reason


def test_only_the_later_copy_is_flagged():
    bench = Bench(12800.0)
    first = bench.machine()
    found = bench.health(first, bench.machine(), first, 1 - 2 * first)
    assert ["duplicate" in health.reason for health in found] == [False, False, True, True]


def test_two_sensors_that_share_one_strong_tone_or_blow_are_not_copies():
    bench = Bench(12800.0)
    for shared in (bench.tone(49.6, 3), bench.blow(500)):
        assert (
            bench.health(shared + bench.noise(0.002), shared + bench.noise(0.002)) == [Health()] * 2
        )


@pytest.mark.filterwarnings("error")
@given(
    arrays(
        np.float32, st.tuples(st.integers(1, 3), st.integers(0, 600)), elements=st.floats(width=32)
    ),
    st.sampled_from(RATES),
)
def test_any_frame_gets_an_answer(frame, rate_hz):
    assert len(inspect(frame, rate_hz)) == len(frame)


def test_no_real_recording_is_flagged_but_for_true_copies(data):
    flagged = set()
    for entry in read_manifest(data / "recordings.csv"):
        signal = open_recording(entry.path, ReadOptions(entry.rate_hz, count=None)).signal()
        size = round(2 * signal.rate_hz)
        for at in range(0, signal.samples.shape[1] - size + 1, size):
            found = inspect(signal.samples[:, at : at + size], signal.rate_hz)
            flagged |= {(entry.path.stem, h.reason[:9]) for h in found if h.status}
    assert flagged == {(name, "duplicate") for name in ("189", "201", "213", "226", "238")}


def test_no_record_of_a_run_to_failure_is_flagged(data):
    records = np.load(next((data / "ims").glob("*.npz")))["milli_g"]
    assert {inspect(row[None] / np.float32(1000), 20480.0)[0] for row in records} == {Health()}
