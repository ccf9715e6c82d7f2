"""Machines from three origins that can each be given a fault of any size.

A size is in dB: the fault's RMS over the healthy machine's, in velocity for an unbalance and in
acceleration otherwise.
"""

import numpy as np
from scipy.signal import butter, iirpeak, lfilter, resample_poly, sosfilt

from judder.core.dsp.signal import resample
from judder.core.recordings import ReadOptions, open_recording
from judder.core.simulator import Simulator, reference_fault, reference_machine

RATE_HZ = 12_000
FAULTS = ("outer_race", "unbalance", "noise")
BPFO = 3.585  # of a 6205


def velocity_mm_s(samples):
    hz = np.fft.rfftfreq(len(samples), 1 / RATE_HZ)
    heard = (hz >= 10) & (hz <= 1000)
    lines = np.abs(np.fft.rfft(samples))[heard] * 2**0.5 / len(samples)
    return np.linalg.norm(lines * 9807 / (2 * np.pi * hz[heard]))


class Machine:
    def __init__(self, seed=0):
        self.rng, self._turns = np.random.default_rng(seed), 0.0
        healthy = self._healthy(4, 1.0, self._angle(4, 1.0))
        self.rms_g, self.mm_s = healthy.std(), velocity_mm_s(healthy)

    def run(self, seconds, fault=None, size_db=0.0, speed=1.0):
        """`size_db` may be a pair, for a fault that grows."""
        turns = self._angle(seconds, speed)
        samples = self._healthy(seconds, speed, turns)
        if fault:
            size = 10 ** (np.linspace(*np.broadcast_to(size_db, 2), len(turns)) / 20)
            samples = samples + size * self._fault(fault, speed, turns)
        return samples.astype(np.float32)

    def stop(self, seconds):
        fading = self.run(4) * np.linspace(1, 0, 4 * RATE_HZ) ** 2
        samples = np.concatenate([fading, np.zeros(seconds * RATE_HZ), fading[::-1]])
        return (samples + self.rng.normal(0, 3e-4, len(samples))).astype(np.float32)

    def _angle(self, seconds, speed):
        turns = self._turns + np.arange(1, seconds * RATE_HZ + 1) * speed * self.rpm / 60 / RATE_HZ
        self._turns = turns[-1]
        return turns

    def _fault(self, fault, speed, turns):
        if fault == "unbalance":
            return self._line(self.mm_s, 1, speed, turns)
        if fault == "noise":
            band = butter(2, (1500, 2500), "bandpass", fs=RATE_HZ, output="sos")
            shape = sosfilt(band, self.rng.normal(size=len(turns)))
        else:
            shape = self._race(speed, turns)
        return self.rms_g * shape / shape.std()

    def _line(self, mm_s, order, speed, turns):
        peak_g = 2**0.5 * mm_s * order * speed * self.rpm / 60 * 2 * np.pi / 9807
        return peak_g * np.sin(2 * np.pi * order * turns + order)


class Simulated(Machine):
    rpm = 1797

    def __init__(self, seed=0):
        self._simulator = Simulator(reference_machine(), RATE_HZ, seed)
        self._bearing = Simulator(reference_machine(), RATE_HZ, seed + 1)
        super().__init__(seed)

    def _healthy(self, seconds, speed, turns):
        return self._simulator.run(seconds, speed * self.rpm)

    def _race(self, speed, turns):
        fault = reference_fault("outer_race")
        return self._bearing.run(len(turns) / RATE_HZ, speed * self.rpm, fault=fault, strength=1e3)


class Textbook(Machine):
    """Filtered noise, a few sines, and clean impacts: nothing of the simulator."""

    rpm = 1470

    def _healthy(self, seconds, speed, turns):
        white = self.rng.normal(size=len(turns))
        modes = ((1.5, 900, 4), (2, 3200, 10), (1.5, 4700, 12))
        noise = 0.5 * white + sum(
            w * lfilter(*iirpeak(hz, q, RATE_HZ), white) for w, hz, q in modes
        )
        lines = {1: 1.2, 2: 0.4, 3: 0.15, 5: 0.7, 10: 0.15}
        tones = sum(self._line(mm_s * speed, k, speed, turns) for k, mm_s in lines.items())
        return 0.08 * speed * noise / noise.std() + tones

    def _race(self, speed, turns):
        each = RATE_HZ / (BPFO * speed * self.rpm / 60)
        at = np.cumsum(self.rng.normal(each, 0.008 * each, int(len(turns) / each) + 9)).astype(int)
        hits = np.zeros(len(turns))
        hits[at[at < len(hits)]] = self.rng.normal(1, 0.2, (at < len(hits)).sum())
        return lfilter(*iirpeak(3200, 10, RATE_HZ), hits)


class Recorded(Machine):
    """CWRU's motor at 1 hp, and its outer-race fault at the same load."""

    rpm = 1772

    def __init__(self, data, seed=0):
        self._well, self._faulty = cwru(data, "98.mat", 48_000), cwru(data, "131.mat", 12_000)
        super().__init__(seed)

    def _healthy(self, seconds, speed, turns):
        return speed * self._looped(self._well, speed, len(turns))

    def _race(self, speed, turns):
        return self._looped(self._faulty, speed, len(turns))

    def _looped(self, samples, speed, count):
        played = resample_poly(samples, 20, round(20 * speed))
        start = self.rng.integers(RATE_HZ)
        return np.resize(played[start : start + 8 * RATE_HZ], count)


def cwru(data, name, rate_hz):
    signal = open_recording(data / "cwru" / name, ReadOptions(rate_hz)).signal()
    return resample(signal.samples, rate_hz, RATE_HZ)[0]
