"""Runs the chosen protocols, and gives their figures as rows of a table."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from judder.core.errors import JudderError
from judder.core.model.file import Model
from judder.trainer.field import noise, protocols, speeds, trains
from judder.trainer.field.ablation import INPUTS, NAMER, without
from judder.trainer.field.command import Protocol, Simulations
from judder.trainer.field.contenders import Contender, Judder, Plain
from judder.trainer.field.duty import seeds, simulated_duty
from judder.trainer.field.life import band_rise_alarms, run_to_failure
from judder.trainer.field.plan import Plan, read_plan, read_rigs, read_trial
from judder.trainer.field.protocols import Figures, Rigs

Row = tuple[str, str, str, str]

_ON_RECORDINGS: dict[Protocol, Callable[[Contender, Rigs], Figures]] = {
    Protocol.UNSEEN_BEARING: protocols.unseen_bearing,
    Protocol.NO_BASELINE: protocols.no_baseline,
    Protocol.NO_GEOMETRY: protocols.no_geometry,
    Protocol.OTHER_CONDITION: protocols.other_condition,
    Protocol.HEALTHY_ELSEWHERE: protocols.healthy_elsewhere,
    Protocol.UNKNOWN_FAULT: protocols.unknown_fault,
}
_RISES_DB = (2.5, 4.0, 6.0, 9.0, 12.0)
_ENVELOPE_THRESHOLDS = (0.6, 1.0, 1.3, 1.6, 2.0, 2.5)


def rows(
    data: Path | None,
    plan_path: Path | None,
    model_path: Path | None,
    chosen: Sequence[Protocol] | None,
    simulations: Simulations,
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
        Protocol.TRIALS: (bool(data and plan.trials and single), "--data, and [trials] in --plan"),
        **speeds.needs(data, plan, rigs, single),
        Protocol.SWEEP: (bool(rigs), "--data"),
        **dict.fromkeys(
            (Protocol.TRAINS, Protocol.MASKED_TRAINS, Protocol.DUTY),
            (single, "a model of one sensor"),
        ),
        **dict.fromkeys(
            (Protocol.LABELS_IN_NOISE, Protocol.ABLATION),
            (bool(rigs) and model.front_end.evidence, "--data and a built-in model"),
        ),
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
        elif protocol == Protocol.TRIALS and data:
            yield from _trials(model, plan, data.parent)
        elif protocol == Protocol.SWEEP and data:
            yield from _sweep(rigs, plan, data.parent)
        elif protocol in speeds.PROTOCOLS:
            folder = data.parent if data else Path()
            found = speeds.rows(protocol, model, folder, plan, rigs, simulations)
            yield from ((protocol, *row) for row in found)
        elif protocol in (Protocol.TRAINS, Protocol.MASKED_TRAINS):
            yield from _trains(protocol, model, simulations)
        elif protocol == Protocol.DUTY:
            yield from _duty(model, simulations)
        elif protocol == Protocol.LABELS_IN_NOISE:
            yield from ((protocol, *row) for row in noise.labels_in_noise(model, rigs))
        else:
            yield from _ablation(model, rigs)


def _share(figure: tuple[int, int]) -> str:
    return "{}/{}".format(*figure)


def _trials(model: Model, plan: Plan, folder: Path) -> Iterator[Row]:
    for name, trial in plan.trials.items():
        records = read_trial(folder, trial)
        ours, plain = (protocols.trial(c, trial, records) for c in (Judder(model), Plain()))
        yield from ((name, k, _share(ours[k]), _share(plain[k])) for k in ours)


def _trains(protocol: Protocol, model: Model, simulations: Simulations) -> Iterator[Row]:
    masked, first = protocol == Protocol.MASKED_TRAINS, simulations.first_seed
    found = [
        outcome
        for seed in range(first, first + simulations.trains)
        for outcome in trains.outcomes(seed, model, masked, simulations.learn_s)
    ]
    yield from ((protocol, k, _share(figure), "") for k, figure in trains.figures(found).items())


def _sweep(rigs: Rigs, plan: Plan, folder: Path) -> Iterator[Row]:
    """The plain methods alone, at each of their thresholds."""
    plain = Plain()

    def row(name: str, contender: Plain, *chosen: Protocol) -> Iterator[Row]:
        for protocol in chosen:
            figures = _ON_RECORDINGS[protocol](contender, rigs)
            yield name, protocol, "", ", ".join(f"{k} {_share(v)}" for k, v in figures.items())

    lives = band_rise_alarms(plan.life, folder, _RISES_DB) if plan.life else iter(())
    for rise_db in _RISES_DB:
        name, contender = f"band rise of {rise_db:g} dB", replace(plain, rise_db=rise_db)
        yield from row(name, contender, Protocol.UNSEEN_BEARING, Protocol.HEALTHY_ELSEWHERE)
        if plan.life:
            yield name, Protocol.RUN_TO_FAILURE, "", f"first event {next(lives)}"
    for threshold in _ENVELOPE_THRESHOLDS:
        name, contender = f"envelope over {threshold:g}", replace(plain, threshold=threshold)
        yield from row(name, contender, Protocol.UNSEEN_BEARING, Protocol.NO_BASELINE)
        growth = replace(contender, discount=1.0)
        yield from row(f"envelope grown by {threshold:g}", growth, Protocol.UNSEEN_BEARING)


def _duty(model: Model, simulations: Simulations) -> Iterator[Row]:
    shifts = [simulated_duty(*shift, model, simulations.learn_s) for shift in simulations.shifts]
    hours, first, count = simulations.hours, simulations.first_seed, len(shifts)
    for figure, value in {
        "hours, and of them steady": f"{hours:g}, {sum(s.judged_hours for s in shifts):.1f}",
        "false alarms": str(sum(len(s.false_alarms) for s in shifts)),
        "seeds that had one": seeds([s.false_alarms for s in shifts], first),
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
