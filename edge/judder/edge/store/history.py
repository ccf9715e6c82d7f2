"""What is kept of every frame: its levels, its indicators, its spectra, and briefly its samples."""

from dataclasses import dataclass, replace
from functools import partial

from judder.core.dsp.signal import Signal
from judder.edge.analysis import readings
from judder.edge.analysis.findings import TEMPERATURE
from judder.edge.analysis.readings import OpState, Reading
from judder.edge.instrument import Status
from judder.edge.store.database import Database
from judder.edge.store.indicators import HEADROOM, Indicators, Name
from judder.edge.store.spectra import Curve, Kind, Spectra
from judder.edge.store.trends import Trends

LIVE_FRAMES = 5  # as many as a verdict pools
_SPECTRA_SHARE = 0.5  # of the quota; the rest is for trends and for the waveforms of alarms


@dataclass(frozen=True, eq=False)
class Live:
    """A point as it last ran."""

    ts: int
    reading: Reading
    signals: tuple[Signal, ...]
    """The latest frames that follow one another, ending with the reading's."""


class History:
    def __init__(self, db: Database) -> None:
        self.trends = Trends(db)
        self.indicators = Indicators(db)
        self.spectra = Spectra(db)
        self.live: dict[tuple[str, str], Live] = {}
        """By (machine, point). Only the daemon's own store has any."""

    def add(self, machine: str, reading: Reading, ts: int) -> None:
        if reading.temperature_c is not None:
            heat = {(reading.point, TEMPERATURE): reading.temperature_c}
            self.indicators.add(machine, reading.point, ts, heat)
        if reading.op_state == OpState.STOPPED:
            return
        self._keep_live(machine, reading, ts)
        if reading.instrument.status == Status.OK:
            self.trends.add(machine, reading, ts)
            if reading.indicators:
                self.indicators.add(machine, reading.point, ts, _indicators(reading))
            if spectra := reading.spectra:
                curves = partial(_curves, spectra, reading.rpm)
                self.spectra.add(machine, reading.point, ts, reading.rpm, curves)

    def flush(self, discard: bool = False) -> None:
        for part in (self.trends, self.indicators, self.spectra):
            part.flush(discard)

    def thin(self, days: int, quota_bytes: float) -> None:
        for part in (self.trends, self.indicators, self.spectra):
            part.thin(days)
        if (excess := self.spectra.used_bytes() - _SPECTRA_SHARE * quota_bytes) > 0:
            self.spectra.make_room(excess)

    def _keep_live(self, machine: str, reading: Reading, ts: int) -> None:
        new = Live(ts, replace(reading, spectra=None), (reading.signal,))  # they are large
        old = self.live.get((machine, reading.point))
        if old and _continues(old.reading, reading):
            new = replace(new, signals=(*old.signals, reading.signal)[-LIVE_FRAMES:])
        self.live[machine, reading.point] = new


def _indicators(reading: Reading) -> dict[Name, float]:
    headrooms = {
        (finding.component, HEADROOM): finding.headroom_db
        for finding in reversed(reading.findings)
        if finding.headroom_db is not None and finding.point == reading.point
    }
    return {**reading.indicators, **headrooms}


def _curves(spectra: readings.Spectra, rpm: float | None) -> dict[Kind, Curve]:
    return {
        "envelope": Curve.envelope(spectra.envelope, spectra.spectrum.bin_hz),
        "velocity": Curve.velocity(spectra.spectrum, rpm),
        "acceleration": Curve.acceleration(spectra.spectrum),
    }


def _continues(old: Reading, new: Reading) -> bool:
    return (
        new.contiguous
        and OpState.TRANSIENT not in (old.op_state, new.op_state)
        and old.signal.samples.shape == new.signal.samples.shape
        and new.t_s - old.t_s < 1.5 * new.signal.duration_s
    )
