"""A run to failure, through the pipeline and the alarms as `judder run` has them."""

from pathlib import Path

import numpy as np

from judder.core.dsp.signal import Signal
from judder.core.model.file import Model
from judder.edge.alarms.alarm import AlarmEvent, Event
from judder.edge.analysis.findings import Priority
from judder.edge.config.machine import MachineConfig, PointConfig
from judder.edge.sources.base import Block
from judder.trainer.field.contenders import BAND_RISE_DB, bands_db
from judder.trainer.field.plan import Life
from judder.trainer.field.watcher import SOURCE, Watcher

DAY_S = 86_400  # judder's default learning, which band rise gets too


def run_to_failure(life: Life, folder: Path, model: Model) -> dict[str, tuple[str, str]]:
    """The first snapshot, counted from 0, at which each thing happens: judder's and band rise's."""
    with np.load(folder / life.path) as archive:
        snapshots = (archive[life.array] * life.g_per_unit).astype(np.float32)
    point = PointConfig(source=SOURCE, orders=life.orders)
    watcher = Watcher(MachineConfig(points={"p": point}, rpm=life.rpm), model)
    for i, snapshot in enumerate(snapshots):
        watcher.feed(Block(snapshot[None], life.rate_hz, i * life.every_s, last=True))

    bands = np.array([bands_db(Signal(s[None], life.rate_hz), life.rate_hz) for s in snapshots])
    learned = round(DAY_S / life.every_s)
    risen = (bands - bands[:learned].mean(axis=0)).max(axis=1) >= BAND_RISE_DB
    plain = np.flatnonzero(np.convolve(risen, np.ones(3))[: len(risen)] == 3)
    plain_at = str(plain[0]) if len(plain) else "never"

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
