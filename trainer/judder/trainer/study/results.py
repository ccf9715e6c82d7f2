"""What an evaluation measured, as it is stored between runs."""

from collections.abc import Iterable, Sequence
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, Field

from judder.trainer.windows import Indices


class Trial(BaseModel):
    """Names one row of a table, or with `x` one point of a curve."""

    protocol: str
    model: str
    seed: int = 0
    x: float | None = None
    training: str = ""
    """The steps that the model had."""
    shares_bearings: bool | None = None

    def but(self, **changes: object) -> Self:
        return self.model_copy(update=changes)


class Score(BaseModel):
    trial: Trial
    labels: tuple[str, ...]
    unit: Literal["episodes", "windows", "recordings"]
    accuracy: list[float]
    """One for each unit. Models that share a protocol and a seed met the same units, in order."""
    macro_f1: float
    confusion: list[list[int]]
    """True labels down, answers across. The last column is for any other answer."""

    @classmethod
    def of_episodes(cls, trial: Trial, labels: Sequence[str], answers: Iterable[Indices]) -> Self:
        """Each episode's answers are (labels, queries), so its accuracy is a balanced one."""
        matrices = [_confusion(len(labels), np.indices(a.shape)[0], a) for a in answers]
        return cls(
            trial=trial,
            labels=tuple(labels),
            unit="episodes",
            accuracy=[matrix.trace() / matrix.sum() for matrix in matrices],
            macro_f1=float(np.mean([macro_f1(matrix) for matrix in matrices])),
            confusion=np.sum(matrices, 0).tolist(),
        )

    @classmethod
    def of_answers(
        cls,
        trial: Trial,
        truth: Sequence[str],
        answers: Sequence[str],
        unit: Literal["windows", "recordings"],
    ) -> Self:
        labels = sorted(set(truth))
        found = np.array([labels.index(a) if a in labels else len(labels) for a in answers])
        matrix = _confusion(len(labels), np.searchsorted(labels, truth), found)
        return cls(
            trial=trial,
            labels=tuple(labels),
            unit=unit,
            accuracy=[float(t == a) for t, a in zip(truth, answers, strict=True)],
            macro_f1=macro_f1(matrix),
            confusion=matrix.tolist(),
        )


class Picture(BaseModel):
    """A scatter of (x, y) rows, or a heat map. Either way `labels` names the rows."""

    title: str
    kind: Literal["scatter", "heat"]
    values: list[list[float]]
    labels: list[str] = Field(default_factory=list)


class Result(BaseModel):
    """One cell of a study."""

    format_version: Literal[1] = 1
    name: str
    cpu_s: float = 0.0
    scores: list[Score] = Field(default_factory=list)
    curves: dict[str, list[float]] = Field(default_factory=dict)
    pictures: list[Picture] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)


def _confusion(count: int, truth: Indices, answers: Indices) -> Indices:
    matrix = np.zeros((count, count + 1), np.intp)
    np.add.at(matrix, (truth, answers), 1)
    return matrix


def macro_f1(confusion: Indices) -> float:
    asked, given = confusion.sum(1), confusion.sum(0)[: len(confusion)]
    return float(np.mean(2 * confusion.diagonal() / (asked + given)))
