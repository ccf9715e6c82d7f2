"""What an evaluation measured, as it is stored between runs."""

from collections.abc import Iterable, Sequence
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, Field
from sklearn.metrics import confusion_matrix, f1_score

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
        given = np.stack(list(answers))
        truth = np.indices(given.shape)[1]
        # With each episode's labels apart, one macro F1 is the mean of the episodes' own.
        offsets = len(labels) * np.arange(len(given))[:, None, None]
        return cls(
            trial=trial,
            labels=tuple(labels),
            unit="episodes",
            accuracy=(given == truth).mean(axis=(1, 2)).tolist(),
            macro_f1=_macro_f1(truth + offsets, given + offsets),
            confusion=_confusion(len(labels), truth, given),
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
        right = np.searchsorted(labels, truth)
        return cls(
            trial=trial,
            labels=tuple(labels),
            unit=unit,
            accuracy=[float(t == a) for t, a in zip(truth, answers, strict=True)],
            macro_f1=_macro_f1(right, found),
            confusion=_confusion(len(labels), right, found),
        )


class Picture(BaseModel):
    """A scatter of (x, y) rows, or a heat map. Either way `labels` names the rows."""

    title: str
    kind: Literal["scatter", "heat"]
    values: list[list[float]]
    labels: list[str] = Field(default_factory=list)


class Result(BaseModel):
    """One experiment of a study."""

    format_version: Literal[1] = 1
    name: str
    cpu_s: float = 0.0
    scores: list[Score] = Field(default_factory=list)
    curves: dict[str, list[float]] = Field(default_factory=dict)
    pictures: list[Picture] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)


def _confusion(count: int, truth: Indices, answers: Indices) -> list[list[int]]:
    matrix = confusion_matrix(truth.ravel(), answers.ravel(), labels=range(count + 1))
    return list(matrix[:count].tolist())


def _macro_f1(truth: Indices, answers: Indices) -> float:
    return float(f1_score(truth.ravel(), answers.ravel(), labels=np.unique(truth), average="macro"))
