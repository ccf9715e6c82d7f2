"""Real bearings run to failure in short snapshots, and real starts and stops."""

from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

import numpy as np
from scipy.ndimage import median_filter

from judder.core.dsp.signal import Floats, Signal
from judder.core.machine.faults import HEALTHY, UNKNOWN
from judder.core.model.file import Model
from judder.edge.analysis.findings import Priority
from judder.edge.analysis.readings import Example
from judder.edge.config.machine import MachineConfig, PointConfig, SpeedRange
from judder.edge.sources.base import Block
from judder.trainer.field.ablation import without
from judder.trainer.field.contenders import Judder
from judder.trainer.field.plan import Lives
from judder.trainer.field.protocols import Rigs, other_condition
from judder.trainer.field.watcher import SOURCE, Watcher

_NOTICE_S = 300.0
_LABEL_S = 0.1
_RISES_DB = (3, 6, 9, 12, 15)
_STARTS_LEARN_S = 10.0


def lives(plan: Lives, folder: Path, model: Model) -> Iterator[tuple[str, str, str]]:
    """Beside a threshold on the RMS of either channel, at whichever level serves it best."""
    ours, plain = [], []
    for pattern, rpm in plan.rpms.items():
        for path in sorted(folder.glob(pattern)):
            with np.load(path) as archive:
                records = (archive[plan.array] * plan.g_per_unit).astype(np.float32)
            first, urgent = _events(records, rpm, plan, model)
            yield (
                f"{path.stem}: first event, urgent, last record",
                f"{first}, {urgent}, {len(records) - 1}",
                "",
            )
            ours.append(_in_time(first, urgent, len(records), plan))
            plain.append([_in_time(at, at, len(records), plan) for at in _rms_rises(records, plan)])
    for i, name in enumerate(("an event 5 minutes before the end", "urgent late in life, in time")):
        by_level = np.sum(plain, axis=0)[:, i]
        best = f"{by_level.max()}/{len(ours)}, at {_RISES_DB[by_level.argmax()]} dB"
        yield name, f"{np.sum(ours, axis=0)[i]}/{len(ours)}", best


def labels(rigs: Rigs, model: Model) -> Iterator[tuple[str, str, str]]:
    """A site's labels at another load or speed, taught and asked from one short snapshot each."""
    cut = {name: [record.part(0, _LABEL_S) for record in records] for name, records in rigs.items()}
    for name, used in (("", model), (", without the MSWT", without(model, "MSWT"))):
        right, asked = np.sum([*other_condition(Judder(used), cut).values()], axis=0)
        yield f"labels from {_LABEL_S} s{name}", f"{right}/{asked}", ""


def starts(paths: Sequence[Path], model: Model) -> Iterator[tuple[str, str, str]]:
    """With the speed stated, searched for, and not given."""
    archives = [dict(np.load(path)) for path in paths]
    runs = [Signal(archive["acc_g"].T, float(archive["rate_hz"])) for archive in archives]
    rpm = float(archives[0]["rpm"])
    points = {
        f"axis{i}": PointConfig(source=SOURCE, channel=i) for i in range(len(runs[0].samples))
    }
    joined = Signal(np.hstack([run.samples for run in runs]), runs[0].rate_hz)
    trials: dict[str, list[tuple[Signal | None, list[Signal]]]] = {
        "each run alone": [(None, [run]) for run in runs],
        "another run as healthy": [(runs[i - 1], [run]) for i, run in enumerate(runs)],
        "all as one stream": [(None, [joined])],
        "all as files": [(None, runs)],
    }
    for name, cases in trials.items():
        names, alarms = [], []
        for way, (healthy, heard) in product(
            (rpm, SpeedRange(min=0.6 * rpm, max=1.1 * rpm), None), cases
        ):
            watcher = Watcher(MachineConfig(points=points, rpm=way, learn_s=_STARTS_LEARN_S), model)
            if healthy:
                axes = {
                    p: Signal(row[None], healthy.rate_hz)
                    for p, row in zip(points, healthy.samples, strict=True)
                }
                watcher.pipeline.teach([Example(HEALTHY, axes)])
            for run in heard:
                readings = watcher.feed(Block(run.samples, run.rate_hz, 0.0, last=True))
                names += [reading.verdict.diagnosis for reading in readings]
            alarms += [event.alarm.diagnosis for event in watcher.events]
        frames, events = (sum(n not in (HEALTHY, UNKNOWN) for n in ns) for ns in (names, alarms))
        yield (
            f"{name}: verdicts and events that name a fault",
            f"{frames}/{len(names)}, {events}",
            "",
        )


def _events(
    records: Floats, rpm: float, plan: Lives, model: Model
) -> tuple[int | None, int | None]:
    """The records at which the first event comes, and the first that is urgent."""
    points = {
        f"channel{i}": PointConfig(source=SOURCE, channel=i, orders=plan.orders)
        for i in range(records.shape[2])
    }
    watcher = Watcher(MachineConfig(points=points, rpm=rpm, learn_s=plan.learn_s), model)
    for i, record in enumerate(records):
        watcher.feed(Block(record.T.copy(), plan.rate_hz, i * plan.every_s, last=True))
    events = [(int(e.t_s // plan.every_s), e.alarm.priority) for e in watcher.events]
    urgent = (at for at, priority in events if priority == Priority.URGENT)
    return events[0][0] if events else None, next(urgent, None)


def _rms_rises(records: Floats, plan: Lives) -> list[int | None]:
    """For each level, the first record at which the median of three is over it."""
    levels_db = 20 * np.log10(records.std(axis=1))
    learned = round(plan.learn_s * plan.rate_hz / records.shape[1])
    rise_db = median_filter(levels_db, (3, 1), origin=(1, 0)) - levels_db[:learned].mean(axis=0)
    over = (np.flatnonzero(rise_db.max(axis=1) >= db) for db in _RISES_DB)
    return [int(at[0]) if len(at) else None for at in over]


def _in_time(first: int | None, urgent: int | None, count: int, plan: Lives) -> tuple[bool, bool]:
    return (
        first is not None and (count - 1 - first) * plan.every_s >= _NOTICE_S,
        urgent is not None and count / 2 <= urgent < count - 1,
    )
