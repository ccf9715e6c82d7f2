"""From a machine's sources to the samples that its sensor gives."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np
from scipy import fft

from judder.core.dsp.signal import Floats
from judder.core.simulator.faults import Fault
from judder.core.simulator.machine import Machine
from judder.core.simulator.parts import Impacts, Path, Sources, Swell, Tone

_RING_S = 0.08  # longer than any mode rings
_TABLE = 2**15  # points in two shaft turns of the synchronous waveform
_CHUNK_S = 4.0
_KNOCK_G_PER_BACKGROUND = 150.0


class Simulator:
    """One machine heard through its sensor. Each run carries on from the one before."""

    def __init__(self, machine: Machine, rate_hz: float, seed: int = 0) -> None:
        self.machine = machine
        self.rate_hz = rate_hz
        self._rng = np.random.default_rng(seed)
        self._turns = self._rng.uniform(0, 100)
        self._time_s = 0.0
        self._tail: Floats = np.zeros(int(_RING_S * rate_hz), np.float32)

    def run(
        self,
        seconds: float,
        rpm: float,
        to_rpm: float | None = None,
        *,
        fault: Fault | None = None,
        strength: float = 1.0,
        knocks_s: Sequence[float] = (),
    ) -> Floats:
        """(n,) samples in g at `rpm`, or while speed moves from there to `to_rpm`.

        `strength` scales the fault's amplitude, for wear that grows. A hammer falls at each of
        `knocks_s`, counted from the start of this run.
        """
        n = round(seconds * self.rate_hz)
        shaft_hz = np.linspace(rpm, rpm if to_rpm is None else to_rpm, n) / 60
        return self.follow(shaft_hz, fault=fault, strength=strength, knocks_s=knocks_s)

    def follow(
        self,
        shaft_hz: Floats,
        *,
        fault: Fault | None = None,
        strength: float = 1.0,
        knocks_s: Sequence[float] = (),
    ) -> Floats:
        """As `run`, but with the speed given for each sample."""
        n = len(shaft_hz)
        knocks = (np.asarray(knocks_s) * self.rate_hz).astype(int)
        edges = np.linspace(0, n, int(np.ceil((n - 0.5) / self.rate_hz / _CHUNK_S)) + 1).astype(int)
        return np.concatenate(
            [
                self._chunk(
                    shaft_hz[a:b], fault, strength, knocks[(a <= knocks) & (knocks < b)] - a
                )
                for a, b in pairwise(edges)
            ]
        )

    def _chunk(
        self, shaft_hz: Floats, fault: Fault | None, strength: float, knocks: np.ndarray
    ) -> Floats:
        machine, n = self.machine, len(shaft_hz)
        shaft_hz = shaft_hz * (1 + machine.wander * self._drift(n, per_s=2))
        turns = self._turns + np.cumsum(shaft_hz) / self.rate_hz
        time_s = self._time_s + np.arange(1, n + 1) / self.rate_hz
        self._turns, self._time_s = turns[-1], time_s[-1]
        speed = (shaft_hz * 60 / machine.rpm).astype(np.float32)
        loudness = speed**machine.speed_power

        size = fft.next_fast_len(n + len(self._tail), real=True)
        spectrum = np.zeros(size // 2 + 1, np.complex64)
        parts = [(machine.sources, 1.0), *([(fault.sources, strength)] if fault else [])]
        for sources, scale in parts:
            for force, path in self._forces(sources, turns, time_s):
                spectrum += scale * fft.rfft(force * loudness, size) * self._response(path, size)
        if len(knocks):
            hammer = np.zeros(n, np.float32)
            hammer[knocks] = _KNOCK_G_PER_BACKGROUND * machine.background_g
            spectrum += fft.rfft(hammer, size) * self._response(machine.path, size)
        rung = fft.irfft(spectrum, size)[: n + len(self._tail)]
        rung[: len(self._tail)] += self._tail
        samples, self._tail = rung[:n], rung[n:]
        for sources, scale in parts:
            samples += scale * self._lines(sources, turns, time_s, shaft_hz.max()) * speed**2
        return self._sense(samples)

    def _response(self, path: Path, size: int) -> np.ndarray:
        return _response(path, self.rate_hz, self.machine.sensor.bandwidth_hz, size)

    def _forces(self, sources: Sources, turns: Floats, time_s: Floats) -> list[tuple[Floats, Path]]:
        noises = [
            (noise.rms_g * self._white(len(turns)) * _swelling(noise.swells, turns), noise.path)
            for noise in sources.noises
        ]
        return noises + [(self._blows(i, turns, time_s), i.path) for i in sources.impacts]

    def _blows(self, impacts: Impacts, turns: Floats, time_s: Floats) -> Floats:
        rng, n = self._rng, len(turns)
        cycles = impacts.order * turns + impacts.hz * time_s
        index = np.arange(np.ceil(cycles[0]), cycles[-1])
        if not len(index) or cycles[0] == cycles[-1]:
            return np.zeros(n, np.float32)
        when = index + np.cumsum(rng.normal(0, impacts.jitter, len(index)))
        when = cycles[0] + (when - cycles[0]) % (cycles[-1] - cycles[0])
        at = np.interp(when, cycles, np.arange(n))
        strength = (
            np.take(impacts.pattern, index.astype(int) % len(impacts.pattern))
            * rng.lognormal(0, impacts.scatter, len(at))
            * np.exp(impacts.fading * self._drift(n, per_s=6)[at.astype(int)])
            * _swelling(impacts.swells, turns[at.astype(int)])
        )
        width = impacts.width * min(n, n / (cycles[-1] - cycles[0]))
        if impacts.rough and width > 2:
            lags = np.arange(int(width))
            shape = np.sin(np.pi * (lags + 0.5) / len(lags)) * rng.normal(size=(len(at), len(lags)))
        else:
            lags, shape = np.array([0, width]), np.array([[0.5 if width else 0.0, -1.0]])
        where = (np.rint(at[:, None] + lags).astype(int) % n).ravel()
        force = np.bincount(where, (strength[:, None] * shape).ravel(), n).astype(np.float32)
        return np.asarray(force * np.float32(impacts.rms_g / (force.std() + 1e-12)))

    def _lines(self, sources: Sources, turns: Floats, time_s: Floats, shaft_hz: float) -> Floats:
        total = np.zeros(len(turns), np.float32)
        for comb in sources.every_comb:
            hz = np.arange(len(comb.half_orders_g)) / 2 * comb.order * shaft_hz
            heard = comb.half_orders_g * self._audible(hz) * (_TABLE / np.sqrt(2))
            table = fft.irfft(heard.astype(np.complex64), _TABLE)
            total += table[(turns * (comb.order * _TABLE / 2)).astype(int) % _TABLE]
        for tone in sources.tones:
            total += self._tone(tone, turns, time_s, shaft_hz)
        return total

    def _tone(self, tone: Tone, turns: Floats, time_s: Floats, shaft_hz: float) -> Floats:
        peak_g = np.sqrt(2) * tone.rms_g * self._audible(np.array(tone.hz + tone.order * shaft_hz))
        wave = _cosine(tone.order * turns + tone.hz * time_s) * _swelling(tone.swells, turns)
        return np.asarray(np.float32(peak_g) * wave)

    def _audible(self, hz: Floats) -> Floats:
        passed = np.abs(_low_pass(hz, self.machine.sensor.bandwidth_hz))
        return np.asarray(passed * (hz < 0.48 * self.rate_hz))

    def _sense(self, samples: Floats) -> Floats:
        sensor = self.machine.sensor
        samples = samples + sensor.noise_g * self._white(len(samples))
        if sensor.step_g:
            samples = np.rint(samples / sensor.step_g) * sensor.step_g
        return np.clip(samples, -sensor.range_g, sensor.range_g).astype(np.float32)

    def _white(self, n: int) -> Floats:
        return self._rng.standard_normal(n, np.float32)

    def _drift(self, n: int, per_s: float) -> Floats:
        """(n,) slow Gaussian wander of unit scatter, which changes `per_s` times a second."""
        knots = self._rng.normal(size=int(per_s * n / self.rate_hz) + 2)
        return np.interp(np.arange(n), np.linspace(0, n, len(knots)), knots)


def _cosine(cycles: Floats) -> Floats:
    return np.asarray(
        np.cos((cycles - np.floor(cycles)).astype(np.float32) * np.float32(2 * np.pi))
    )


def _swelling(swells: Sequence[Swell], turns: Floats) -> Floats:
    level = np.ones(len(turns), np.float32)
    for swell in swells:
        wave = _cosine(swell.order * turns + swell.phase / (2 * np.pi))
        rise = np.maximum(1 + swell.depth * wave, 0) / np.float32(np.hypot(1, swell.depth / 2))
        level *= rise**swell.sharpness
    return level


def _low_pass(hz: Floats, corner_hz: float) -> np.ndarray:
    u = hz / corner_hz
    return np.asarray(1 / (1 - u * u + 1j * np.sqrt(2) * u))


@lru_cache(maxsize=32)
def _response(path: Path, rate_hz: float, bandwidth_hz: float, size: int) -> np.ndarray:
    """The path and the sensor as a filter of unit power gain, on the bins of an FFT of `size`."""
    taps = int(_RING_S * rate_hz)
    hz = fft.rfftfreq(taps, 1 / rate_hz)
    ringing = fft.irfft(path.response(hz) * _low_pass(hz, bandwidth_hz), taps)
    ringing = np.roll(ringing, 8)  # band-limiting rings a few samples ahead of the blow
    return np.asarray(fft.rfft((ringing / np.linalg.norm(ringing)).astype(np.float32), size))
