"""The protocols on labelled recordings. Each returns its figures by name, as (count, out of)."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import permutations

from judder.core.machine.faults import HEALTHY, UNKNOWN
from judder.edge.analysis.readings import Condition
from judder.trainer.field.contenders import Contender
from judder.trainer.field.plan import Record

Rigs = Mapping[str, list[Record]]
Figures = dict[str, tuple[int, int]]

TAUGHT_S = 4.0


def _count(trials: Iterable[tuple[str, bool]]) -> Figures:
    outcomes: dict[str, list[bool]] = defaultdict(list)
    for name, outcome in trials:
        outcomes[name].append(outcome)
    return {name: (sum(found), len(found)) for name, found in outcomes.items()}


def _by_condition(records: list[Record]) -> Iterator[tuple[list[Record], list[Record]]]:
    """The first seconds of each class at one condition, and of every record."""
    cut = [record.part(0, TAUGHT_S) for record in records]
    for condition in dict.fromkeys(record.condition for record in cut):
        yield [record for record in cut if record.condition == condition], cut


def other_condition(contender: Contender, rigs: Rigs) -> Figures:
    """Teach every class at one load or speed, and ask at every other: the same bearings."""
    return _count(
        (f"{name}: right label", contender.answer(taught, query).diagnosis == query.label)
        for name, records in rigs.items()
        for taught, queries in _by_condition(records)
        for query in queries
        if query not in taught
    )


def unknown_fault(contender: Contender, rigs: Rigs) -> Figures:
    """Leave one class out at a time; its records, at every condition, must get no taught label."""

    def trials() -> Iterator[tuple[str, bool]]:
        for name, records in rigs.items():
            for everything, queries in _by_condition(records):
                for query in sorted(queries, key=lambda record: record.label):
                    taught = [record for record in everything if record.label != query.label]
                    diagnosis = contender.answer(taught, query).diagnosis
                    rejected = diagnosis not in {record.label for record in taught}
                    yield "all rigs: no other label", rejected
                    yield f"{name}: no other label", rejected
                    if query in everything:
                        yield "at the taught condition: no other label", rejected

    return _count(trials())


def unseen_bearing(contender: Contender, rigs: Rigs) -> Figures:
    """Only the first half of the healthy record, the speed and the geometry are given."""

    def trials() -> Iterator[tuple[str, bool]]:
        for healthy, records in (
            (r, rs) for rs in rigs.values() for r in rs if r.healthy and r.orders
        ):
            half_s = healthy.signal.duration_s / 2
            taught = [healthy.part(0, half_s)]
            yield "healthy flagged", contender.answer(taught, healthy.part(half_s)).flagged
            for query in records:
                if query.condition == healthy.condition and not query.healthy:
                    answer = contender.answer(taught, query)
                    right = query.label.startswith(answer.diagnosis)
                    yield "faults flagged", answer.flagged
                    yield "races named" if "race" in query.label else "other faults named", right
                    yield "misnamed", not right and answer.diagnosis not in (UNKNOWN, HEALTHY)

    return _count(trials())


def no_baseline(contender: Contender, rigs: Rigs) -> Figures:
    """Only the speed and the geometry are given."""

    def trials() -> Iterator[tuple[str, bool]]:
        for query in (record for records in rigs.values() for record in records if record.orders):
            answer = contender.answer([], query)
            if query.healthy:
                yield "healthy flagged", answer.flagged
            else:
                right = query.label.startswith(answer.diagnosis)
                yield "faults named", right
                yield "misnamed", not right and answer.diagnosis != UNKNOWN

    return _count(trials())


def healthy_elsewhere(contender: Contender, rigs: Rigs) -> Figures:
    """A baseline at one load or speed, and the healthy machine at another; once with the
    baseline's speed stated, and once with it wrongly taken to be the query's."""

    def trials() -> Iterator[tuple[str, bool]]:
        for records in rigs.values():
            for baseline, query in permutations([r for r in records if r.healthy], 2):
                for how, rpm in (("speed stated", baseline.rpm), ("speed misstated", query.rpm)):
                    answer = contender.answer([replace(baseline, rpm=rpm)], query)
                    named = answer.diagnosis not in (HEALTHY, UNKNOWN)
                    yield f"{how}: alarm or a name", answer.condition == Condition.ALARM or named
                    yield f"{how}: warning", answer.condition == Condition.WARNING

    return _count(trials())
