"""The protocols for speeds that move and for short snapshots, as rows of the table."""

from collections.abc import Iterator
from pathlib import Path

from judder.core.model.file import Model
from judder.edge.analysis.findings import Basis
from judder.trainer.field import drives, snapshots
from judder.trainer.field.command import Protocol, Simulations
from judder.trainer.field.drive_duty import drive_shift
from judder.trainer.field.duty import seeds
from judder.trainer.field.life import run_to_failure
from judder.trainer.field.plan import Plan
from judder.trainer.field.protocols import Rigs
from judder.trainer.field.warping import ridge_pictures

PROTOCOLS = (
    Protocol.DRIVES,
    Protocol.DRIVE_DUTY,
    Protocol.RIDGES,
    Protocol.SNAPSHOTS,
    Protocol.STARTS,
)
_DRIVES = 12
_CUT_S = 0.25


def needs(
    data: Path | None, plan: Plan, rigs: Rigs, single: bool
) -> dict[Protocol, tuple[bool, str]]:
    """Whether each can run, and what it needs."""
    return {
        Protocol.DRIVES: (single, "a model of one sensor"),
        Protocol.DRIVE_DUTY: (single, "a model of one sensor"),
        Protocol.RIDGES: (bool(rigs), "--data"),
        Protocol.SNAPSHOTS: (bool(data and plan.lives and single), "--data, and [lives] in --plan"),
        Protocol.STARTS: (bool(data and plan.starts and single), "--data, and starts in --plan"),
    }


def rows(
    protocol: Protocol, model: Model, folder: Path, plan: Plan, rigs: Rigs, simulations: Simulations
) -> Iterator[tuple[str, str, str]]:
    """The figure, judder's value, and the rival's."""
    hours, first, learn_s = simulations.hours, simulations.first_seed, simulations.learn_s
    if protocol == Protocol.DRIVES:
        found = drives.figures(model, rigs, _DRIVES, learn_s)
        yield from ((name, value, "") for name, value in found)
    elif protocol == Protocol.DRIVE_DUTY:
        shifts = [drive_shift(*shift, model, learn_s) for shift in simulations.shifts]
        judged = sum(judged_hours for judged_hours, _ in shifts)
        yield "hours, and of them judged", f"{hours:g}, {judged:.1f}", ""
        alarms = [event.alarm.finding for _, events in shifts for event in events]
        inborn = sum(bool(finding and finding.basis == Basis.NONE) for finding in alarms)
        yield "false alarms", str(len(alarms)), ""
        yield "of them, with no baseline to go by", str(inborn), ""
        yield "seeds that had one", seeds([events for _, events in shifts], first), ""
    elif protocol == Protocol.RIDGES:
        ours, mswt = ridge_pictures(rigs)
        for name, figure in ours.items():
            yield f"tracked, {name}", "{}/{}".format(*figure), "MSWT: {}/{}".format(*mswt[name])
    elif protocol == Protocol.SNAPSHOTS and plan.lives:
        yield from snapshots.lives(plan.lives, folder, model)
        yield from snapshots.labels(rigs, model) if model.front_end.evidence else ()
        if plan.life:
            record, _ = run_to_failure(plan.life, folder, model, _CUT_S)["first event of any kind"]
            yield f"run to failure, cut to {_CUT_S} s: first event", record, ""
    elif plan.starts:
        yield from snapshots.starts(sorted(folder.glob(plan.starts)), model)
