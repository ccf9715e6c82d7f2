"""Scores pooled over seeds into rows, with 95 % intervals and paired tests."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from judder.trainer.study.results import Score

COLUMNS = ("Model", "Accuracy %", "Macro F1", "Seeds", "Asked", "p", "Training")
_BEARINGS = {
    True: "Examples and queries share bearings.",
    False: "Examples and queries share no bearing.",
    None: "The list has no bearing_id to tell whether examples and queries share bearings.",
}


@dataclass(frozen=True)
class Row:
    """One model on one protocol, a score for each seed."""

    scores: Sequence[Score]

    @property
    def values(self) -> list[float]:
        return [value for score in self.scores for value in score.accuracy]

    @property
    def mean(self) -> float:
        return float(np.mean(self.values))

    @property
    def margin(self) -> float:
        """Half the 95 % interval, over the units asked."""
        values = self.values
        if len(values) < 2:
            return math.nan
        return float(stats.t.ppf(0.975, len(values) - 1) * stats.sem(values))

    def p_value(self, other: "Row") -> float:
        """Of a two-sided paired t-test, on the units that both met."""
        theirs = {score.trial.seed: score.accuracy for score in other.scores}
        differences = [
            a - b
            for score in self.scores
            for a, b in zip(score.accuracy, theirs.get(score.trial.seed, ()), strict=False)
        ]
        if len(differences) < 2:
            return math.nan
        if np.ptp(differences) < 1e-12:
            return float(abs(differences[0]) < 1e-12)
        return float(stats.ttest_1samp(differences, 0).pvalue)

    def cells(self, first: "Row") -> tuple[str, ...]:
        """In the order of COLUMNS. The test is against the table's `first` row."""
        means = [100 * np.mean(score.accuracy) for score in self.scores]
        spread = f" ({min(means):.1f} to {max(means):.1f})" if len(means) > 1 else ""
        p = math.nan if self is first else self.p_value(first)
        return (
            self.scores[0].trial.model,
            f"{100 * self.mean:.2f} ± {100 * self.margin:.2f}",
            f"{np.mean([score.macro_f1 for score in self.scores]):.3f}",
            f"{len(means)}{spread}",
            f"{len(self.values):,} {self.scores[0].unit}",
            "" if math.isnan(p) else "< 0.001" if p < 0.001 else f"{p:.3f}",
            self.scores[0].trial.training,
        )


@dataclass(frozen=True)
class Table:
    protocol: str
    rows: dict[tuple[str, float | None], Row]
    """By model and x."""

    @property
    def first(self) -> Row:
        return next(iter(self.rows.values()))

    @property
    def bearings(self) -> str:
        return _BEARINGS[self.first.scores[0].trial.shares_bearings]

    def curves(self) -> dict[str, dict[float, Row]]:
        """By model and x; empty unless the protocol sweeps something."""
        curves: dict[str, dict[float, Row]] = defaultdict(dict)
        for (model, x), row in self.rows.items():
            if x is not None:
                curves[model][x] = row
        return curves

    def grid(self) -> list[tuple[str, ...]]:
        """The header, and then the rows."""
        if not (curves := self.curves()):
            return [COLUMNS, *(row.cells(self.first) for row in self.rows.values())]
        xs = sorted({x for curve in curves.values() for x in curve})
        return [
            ("Model", *(f"{x:g}" for x in xs)),
            *(
                (model, *(curve[x].cells(curve[x])[1] if x in curve else "" for x in xs))
                for model, curve in curves.items()
            ),
        ]


def tables(scores: Iterable[Score]) -> list[Table]:
    grouped: dict[str, dict[tuple[str, float | None], list[Score]]] = defaultdict(dict)
    for score in scores:
        trial = score.trial
        grouped[trial.protocol].setdefault((trial.model, trial.x), []).append(score)
    return [
        Table(protocol, {key: Row(seeds) for key, seeds in rows.items()})
        for protocol, rows in sorted(grouped.items())
    ]
