"""Runs the chosen protocols, and gives their figures as rows of a table."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from judder.core.errors import JudderError
from judder.core.model.file import Model
from judder.trainer.field import protocols
from judder.trainer.field.ablation import INPUTS, NAMER, without
from judder.trainer.field.command import Protocol
from judder.trainer.field.contenders import Contender, Judder, Plain
from judder.trainer.field.duty import simulated_duty
from judder.trainer.field.life import run_to_failure
from judder.trainer.field.plan import read_plan, read_rigs
from judder.trainer.field.protocols import Figures, Rigs

Row = tuple[str, str, str, str]

_ON_RECORDINGS: dict[Protocol, Callable[[Contender, Rigs], Figures]] = {
    Protocol.UNSEEN_BEARING: protocols.unseen_bearing,
    Protocol.NO_BASELINE: protocols.no_baseline,
    Protocol.OTHER_CONDITION: protocols.other_condition,
    Protocol.HEALTHY_ELSEWHERE: protocols.healthy_elsewhere,
    Protocol.UNKNOWN_FAULT: protocols.unknown_fault,
}
_HOURS_EACH = 1.0


def rows(
    data: Path | None,
    plan_path: Path | None,
    model_path: Path | None,
    chosen: Sequence[Protocol] | None,
    duty_hours: float,
) -> Iterator[Row]:
    model, plan = Model.load(model_path), read_plan(plan_path)
    rigs = read_rigs(data, plan, model.front_end.sensors) if data else {}
    single = model.front_end.sensors == 1
    needs = {
        **dict.fromkeys(_ON_RECORDINGS, (bool(rigs), "--data")),
        Protocol.RUN_TO_FAILURE: (
            bool(data and plan.life and single),
            "--data, and [life] in --plan",
        ),
        Protocol.DUTY: (single, "a model of one sensor"),
        Protocol.ABLATION: (bool(rigs) and model.front_end.evidence, "--data and a built-in model"),
    }
    for protocol in chosen or [p for p in Protocol if needs[p][0]]:
        if not needs[protocol][0]:
            raise JudderError(f"the protocol {protocol} needs {needs[protocol][1]}")
        if protocol in _ON_RECORDINGS:
            ours, plain = (_ON_RECORDINGS[protocol](c, rigs) for c in (Judder(model), Plain()))
            yield from ((protocol, k, _share(ours[k]), _share(plain[k])) for k in ours)
        elif protocol == Protocol.RUN_TO_FAILURE and data and plan.life:
            yield from (
                (protocol, k, *v) for k, v in run_to_failure(plan.life, data.parent, model).items()
            )
        elif protocol == Protocol.DUTY:
            yield from _duty(model, duty_hours)
        else:
            yield from _ablation(model, rigs)


def _share(figure: tuple[int, int]) -> str:
    return "{}/{}".format(*figure)


def _duty(model: Model, hours: float) -> Iterator[Row]:
    count = max(round(hours / _HOURS_EACH), 1)
    shifts = [simulated_duty(number, hours / count, model) for number in range(count)]
    for figure, value in {
        "hours, and of them steady": f"{hours:g}, {sum(s.judged_hours for s in shifts):.1f}",
        "false alarms": str(sum(len(s.false_alarms) for s in shifts)),
        "slow wear alarmed": _share((sum(s.wear_alarm is not None for s in shifts), count)),
        "slow wear named": _share((sum(s.wear_named for s in shifts), count)),
    }.items():
        yield Protocol.DUTY, figure, value, ""


def _ablation(model: Model, rigs: Rigs) -> Iterator[Row]:
    for what in (*INPUTS, NAMER):
        naming = what == NAMER
        run = protocols.unseen_bearing if naming else protocols.other_condition
        for figure, value in run(Judder(without(model, what)), rigs).items():
            yield f"without the {what}", figure, _share(value), ""
