"""The protocols on labelled recordings. Each returns its figures by name, as (count, out of)."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from fnmatch import fnmatch
from itertools import permutations

from judder.core.machine.faults import BEARING, HEALTHY
from judder.edge.analysis.readings import Condition
from judder.trainer.field.contenders import Answer, Contender
from judder.trainer.field.plan import Record, Trial

Rigs = Mapping[str, list[Record]]
Figures = dict[str, tuple[int, int]]

TAUGHT_S = 4.0


def count(trials: Iterable[tuple[str, bool]]) -> Figures:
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
    return count(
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

    return count(trials())


def _against_healthy_half(
    contender: Contender, rigs: Rigs, geometry: bool = True
) -> Iterator[tuple[Record, Answer]]:
    """Teach the first half of a healthy record; ask its other half, and each fault."""
    for records in rigs.values():
        known = [r if geometry else replace(r, orders=None) for r in records if r.orders]
        for healthy in (record for record in known if record.healthy):
            half_s = healthy.signal.duration_s / 2
            faults = [r for r in known if r.condition == healthy.condition and not r.healthy]
            taught = [healthy.part(0, half_s)]
            yield from ((q, contender.answer(taught, q)) for q in (healthy.part(half_s), *faults))


def _misnamed(query: Record, answer: Answer, allowed: Iterable[str] = ()) -> bool:
    """Any of its findings has another fault's name."""
    return any(not query.label.startswith(name) for name in answer.names.difference(allowed))


def unseen_bearing(contender: Contender, rigs: Rigs) -> Figures:
    """Only the first half of the healthy record, the speed and the geometry are given."""

    def trials() -> Iterator[tuple[str, bool]]:
        for query, answer in _against_healthy_half(contender, rigs):
            if query.healthy:
                yield "healthy flagged", answer.flagged
                continue
            yield "faults flagged", answer.flagged
            right = query.label.startswith(answer.diagnosis)
            yield "races named" if "race" in query.label else "other faults named", right
            yield "misnamed", _misnamed(query, answer)

    return count(trials())


def no_geometry(contender: Contender, rigs: Rigs) -> Figures:
    """The same, but nothing is known of the bearing."""

    def trials() -> Iterator[tuple[str, bool]]:
        for query, answer in _against_healthy_half(contender, rigs, geometry=False):
            if query.healthy:
                yield "healthy named", bool(answer.names)
                continue
            kind = "races" if "race" in query.label else "other faults"
            yield f"{kind} called bearing", answer.diagnosis == BEARING
            yield "misnamed", _misnamed(query, answer, [BEARING])

    return count(trials())


def trial(contender: Contender, plan: Trial, records: list[Record]) -> Figures:
    """The first healthy record at each condition is taught, and every other record is asked."""

    def trials() -> Iterator[tuple[str, bool]]:
        for query in records:
            healthy = next(r for r in records if r.healthy and r.condition == query.condition)
            if query is healthy:
                continue
            answer = contender.answer([healthy], query)
            if query.label.startswith(HEALTHY):
                yield "healthy named", bool(answer.names)
                continue
            yield "faults flagged", answer.flagged
            yield "misnamed", _misnamed(query, answer, plan.allowed)
            for figure, pattern in plan.figures.items():
                if fnmatch(query.label, pattern):
                    yield f"{figure} named", query.label.startswith(answer.diagnosis)

    return count(trials())


def no_baseline(contender: Contender, rigs: Rigs) -> Figures:
    """Only the speed and the geometry are given."""

    def trials() -> Iterator[tuple[str, bool]]:
        for query in (record for records in rigs.values() for record in records if record.orders):
            answer = contender.answer([], query)
            if query.healthy:
                yield "healthy flagged", answer.flagged
            else:
                yield "faults named", query.label.startswith(answer.diagnosis)
                yield "misnamed", _misnamed(query, answer)

    return count(trials())


def healthy_elsewhere(contender: Contender, rigs: Rigs) -> Figures:
    """A baseline at one load or speed, and the healthy machine at another; once with the
    baseline's speed stated, and once with it wrongly taken to be the query's."""

    def trials() -> Iterator[tuple[str, bool]]:
        for records in rigs.values():
            for baseline, query in permutations([r for r in records if r.healthy], 2):
                for how, rpm in (("speed stated", baseline.rpm), ("speed misstated", query.rpm)):
                    answer = contender.answer([replace(baseline, rpm=rpm)], query)
                    loud = answer.condition == Condition.ALARM or bool(answer.names)
                    yield f"{how}: flagged", answer.flagged
                    yield f"{how}: alarm or a name", loud

    return count(trials())
