"""Episodes answered by an exported model, through the runtime that the device uses."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import nn

from judder.core.dsp.signal import Floats
from judder.core.model.file import MAIN_VIEW, Model
from judder.core.model.prototypes import enrol, weighted_centre
from judder.trainer.episodes import Episode, Split, nearest
from judder.trainer.study.results import Picture, Score, Trial
from judder.trainer.windows import Indices, evenly

EPISODES = 600
QUERIES = 15
_TSNE_POINTS = 300

Decision = Callable[[Floats, Floats, Floats], Indices]
"""(labels, K, D) support, its (labels, K) scores and (Q, D) queries, to (Q,) answers."""


def equal_weights(support: Floats, scores: Floats, queries: Floats) -> Indices:
    return nearest(support.mean(1), queries)


def attention_weights(support: Floats, scores: Floats, queries: Floats) -> Indices:
    return nearest(np.stack(list(map(weighted_centre, support, scores))), queries)


def device_enrolment(support: Floats, scores: Floats, queries: Floats) -> Indices:
    """Attention weights, less the examples that seem mislabelled. No query reads `unknown`."""
    labels = [str(label) for label in range(len(support)) for _ in support[label]]
    return nearest(enrol(np.concatenate(support), scores.ravel(), labels, 0).centres, queries)


def by_head(head: nn.Module, with_support: bool = False) -> Decision:
    """The paper's own classifier, on the exported embeddings."""

    def rule(support: Floats, scores: Floats, queries: Floats) -> Indices:
        inputs = (support, queries) if with_support else (queries,)
        with torch.no_grad():
            answers: Indices = head.cpu()(*map(torch.from_numpy, inputs)).argmax(1).numpy()
        return answers

    return rule


@dataclass(frozen=True, eq=False)
class Embedded:
    """Both sides of a split, through a model once."""

    split: Split
    support: Floats
    scores: Floats
    query: Floats

    @classmethod
    def of(cls, model: Model, split: Split) -> Self:
        part = model.card.views[MAIN_VIEW].part
        support, scores = model.embed(split.support.samples)
        return cls(split, support[:, part], scores, model.embed(split.query.samples)[0][:, part])

    def answer(self, episode: Episode, rule: Decision) -> Indices:
        rows, queries = episode.support, self.query[episode.query.ravel()]
        return rule(self.support[rows], self.scores[rows], queries).reshape(episode.query.shape)

    def score(
        self,
        trial: Trial,
        rule: Decision,
        shots: int,
        episodes: int = EPISODES,
        mislabel: bool = False,
    ) -> Score:
        drawn: Iterable[Episode] = self.split.episodes(episodes, shots, QUERIES, trial.seed)
        if mislabel:
            drawn = map(mislabelled, drawn)
        trial = trial.but(shares_bearings=self.split.shares_bearings)
        return Score.of_episodes(trial, self.split.names, (self.answer(e, rule) for e in drawn))

    def tsne(self, title: str) -> Picture:
        from sklearn.manifold import TSNE

        rows = evenly(np.arange(len(self.query)), _TSNE_POINTS)
        tsne = TSNE(perplexity=min(30, len(rows) / 3), random_state=0, init="random")
        points, labels = tsne.fit_transform(self.query[rows]), self.split.query.labels[rows]
        return Picture(title=f"t-SNE: {title}", kind="scatter", values=points, labels=labels)

    def attention(self, title: str, shots: int) -> Picture:
        (episode,) = self.split.episodes(1, shots, 1, seed=0)
        return Picture(
            title=f"Weight of each support window: {title}",
            kind="heat",
            values=torch.from_numpy(self.scores[episode.support]).softmax(1).tolist(),
            labels=list(self.split.names),
        )


def mislabelled(episode: Episode) -> Episode:
    """The first example of each label is really of the label before it."""
    support = episode.support.copy()
    support[:, 0] = np.roll(support[:, 0], 1)
    return Episode(support, episode.query)
