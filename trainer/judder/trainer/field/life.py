"""A run to failure, through the pipeline and the alarms as `judder run` has them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from judder.core.dsp.signal import Floats, Signal
from judder.core.model.file import Model
from judder.edge.alarms.alarm import AlarmEvent, Event
from judder.edge.analysis.findings import Priority
from judder.edge.config.machine import MachineConfig, PointConfig
from judder.edge.sources.base import Block
from judder.trainer.field.contenders import BAND_RISE_DB, bands_db
from judder.trainer.field.plan import Life
from judder.trainer.field.watcher import SOURCE, Watcher

DAY_S = 86_400  # judder's default learning, which band rise gets too


def run_to_failure(
    life: Life, folder: Path, model: Model, most_s: float = np.inf
) -> dict[str, tuple[str, str]]:
    """The first snapshot, counted from 0, at which each thing happens: judder's and band rise's.

    judder hears only the first `most_s` of each.
    """
    snapshots = _snapshots(life, folder)
    snapshots = snapshots[:, : round(min(most_s * life.rate_hz, snapshots.shape[1]))]
    point = PointConfig(source=SOURCE, orders=life.orders)
    watcher = Watcher(MachineConfig(points={"p": point}, rpm=life.rpm), model)
    for i, snapshot in enumerate(snapshots):
        watcher.feed(Block(snapshot[None], life.rate_hz, i * life.every_s, last=True))

    (plain_at,) = band_rise_alarms(life, folder, [BAND_RISE_DB])

    def first(events: list[AlarmEvent]) -> str:
        return str(int(events[0].t_s // life.every_s)) if events else "never"

    events = watcher.events
    named = [e for e in events if e.alarm.diagnosis != "unknown"]
    names = ", ".join(dict.fromkeys(e.alarm.diagnosis for e in named))
    return {
        "first event of any kind": (first(events), plain_at),
        **{
            f"first {p}": (first([e for e in events if e.alarm.priority == p]), "")
            for p in (Priority.PLAN, Priority.URGENT)
        },
        "alarms, and their events": (
            f"{len({e.alarm.alarm_id for e in events})}, {len(events)}",
            "",
        ),
        "first name": (f"{first(named)} {names}", "never"),
        "first cleared": (first([e for e in events if e.event == Event.CLEARED]), ""),
    }


def band_rise_alarms(life: Life, folder: Path, rises_db: Sequence[float]) -> Iterator[str]:
    """For each threshold, the first snapshot that is the third in a row over it."""
    signals = (Signal(snapshot[None], life.rate_hz) for snapshot in _snapshots(life, folder))
    bands = np.array([bands_db(signal, life.rate_hz) for signal in signals])
    rise_db = (bands - bands[: round(DAY_S / life.every_s)].mean(axis=0)).max(axis=1)
    for threshold_db in rises_db:
        third = np.flatnonzero(np.convolve(rise_db >= threshold_db, np.ones(3))[: len(bands)] == 3)
        yield str(third[0]) if len(third) else "never"


def _snapshots(life: Life, folder: Path) -> Floats:
    with np.load(folder / life.path) as archive:
        return np.asarray(archive[life.array] * life.g_per_unit, np.float32)
