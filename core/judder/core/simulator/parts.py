"""The kinds of vibration source that machines and faults are built from.

Levels are RMS in g at the machine's rated speed. A rhythm is in multiples of shaft speed.
"""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.random import Generator

from judder.core.dsp.signal import Floats


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def gain(db: float) -> float:
    return float(10 ** (db / 20))


@dataclass(frozen=True, eq=False)
class Path:
    """The structure between a force and the sensor: a sum of damped modes."""

    modes_hz: Floats
    damping: Floats
    weights: Floats

    @classmethod
    def random(cls, rng: Generator, top_hz: float) -> Self:
        count = int(rng.integers(6, 22))
        modes_hz = top_hz * rng.uniform(0.12, 1.1, count) ** 2
        damping = np.exp(rng.uniform(np.log(0.008), np.log(0.1), count))
        return cls(modes_hz, damping, rng.normal(size=count) * rng.lognormal(0, 0.5, count))

    def elsewhere(self, rng: Generator, spread: float) -> "Path":
        """The same modes excited at another place, which weights them differently."""
        tilt = (self.modes_hz / self.modes_hz.mean()) ** (spread * rng.uniform(-0.4, 1.0))
        weights = self.weights * tilt * rng.lognormal(0, spread, len(tilt))
        return Path(self.modes_hz * rng.normal(1, 0.02 * spread, len(tilt)), self.damping, weights)

    def response(self, frequencies_hz: Floats) -> np.ndarray:
        """Complex acceleration per force, with each mode's peak equal to its weight."""
        u = frequencies_hz[:, None] / self.modes_hz
        modes = 2j * self.damping * u / (1 - u * u + 2j * self.damping * u)
        return np.asarray(modes @ self.weights)


@dataclass(frozen=True)
class Swell:
    """A periodic rise and fall, as when a defect passes through the load zone."""

    order: float
    depth: float
    """0 is none; at 1 the source falls silent once a cycle; above 1, for part of each cycle."""
    phase: float = 0.0
    sharpness: int = 1
    """Above 1, the rise is briefer, as in the narrow load zone of a bearing with clearance."""


@dataclass(frozen=True, eq=False)
class Impacts:
    """Blows that ring the structure."""

    rms_g: float
    path: Path
    order: float = 0.0
    hz: float = 0.0
    """The rhythm of blows that do not follow the shaft."""
    jitter: float = 0.0
    """Scatter of each interval, as a fraction of it. It accumulates, as slip does."""
    scatter: float = 0.1
    """Log-normal scatter of the blows' strength."""
    pattern: tuple[float, ...] = (1.0,)
    """Strengths that repeat: rollers differ, and a ball strikes the two races differently."""
    swells: tuple[Swell, ...] = ()
    fading: float = 0.0
    """Log-normal scatter of a slow drift in strength, as a ball's defect turns out of the track."""
    width: float = 0.0
    """A wide defect strikes on entry and again this fraction of an interval later."""
    rough: bool = False
    """A worn patch gives a burst of noise as long as its width, not two clean blows."""


@dataclass(frozen=True, eq=False)
class Noise:
    """Friction and flow."""

    rms_g: float
    path: Path
    swells: tuple[Swell, ...] = ()


@dataclass(frozen=True)
class Tone:
    """A line at `hz` plus `order` times shaft speed."""

    rms_g: float
    order: float = 0.0
    hz: float = 0.0
    swells: tuple[Swell, ...] = ()


@dataclass(frozen=True, eq=False)
class Comb:
    """The lines of another shaft, which turns at `order` times the speed."""

    order: float
    half_orders_g: np.ndarray


@dataclass(frozen=True, eq=False)
class Sources:
    impacts: tuple[Impacts, ...] = ()
    noises: tuple[Noise, ...] = ()
    tones: tuple[Tone, ...] = ()
    half_orders_g: np.ndarray = field(default_factory=lambda: np.zeros(0, complex))
    """Complex RMS of the lines at 0, 0.5, 1, 1.5, ... times shaft speed."""
    combs: tuple[Comb, ...] = ()

    @property
    def every_comb(self) -> tuple[Comb, ...]:
        own = (Comb(1.0, self.half_orders_g),) if len(self.half_orders_g) else ()
        return own + self.combs

    def __add__(self, other: "Sources") -> "Sources":
        return Sources(
            self.impacts + other.impacts,
            self.noises + other.noises,
            self.tones + other.tones,
            combs=self.every_comb + other.every_comb,
        )

    def geared(self, order: float, level: float, line_levels: Floats | float) -> "Sources":
        """As those of a shaft that turns at `order` times the speed, heard from elsewhere."""

        def faster(swells: tuple[Swell, ...]) -> tuple[Swell, ...]:
            return tuple(replace(swell, order=swell.order * order) for swell in swells)

        return Sources(
            tuple(
                replace(i, rms_g=i.rms_g * level, order=i.order * order, swells=faster(i.swells))
                for i in self.impacts
            ),
            tuple(Noise(n.rms_g * level, n.path, faster(n.swells)) for n in self.noises),
            tuple(
                Tone(t.rms_g * level, t.order * order, t.hz, faster(t.swells)) for t in self.tones
            ),
            combs=tuple(
                Comb(c.order * order, c.half_orders_g * line_levels) for c in self.every_comb
            ),
        )
