"""The report's pictures, as PNG data URLs."""

import base64
import io
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from judder.trainer.study.results import Picture
from judder.trainer.study.tables import Row, Table

_SMOOTHED_POINTS = 100
_MAX_LEGEND = 14


class Gallery:
    """Collects (description, URL) pairs."""

    def __init__(self) -> None:
        self.images: list[tuple[str, str]] = []

    @contextmanager
    def _axes(self, title: str, width: float = 5.4) -> Iterator[Axes]:
        # Labels are users' text: a dollar sign in one is no formula.
        with matplotlib.rc_context({"text.parse_math": False, "font.size": 8}):
            figure = Figure((width, 4), dpi=90, layout="constrained")
            axes = figure.subplots()
            axes.set_title(textwrap.fill(title, 60))
            yield axes
            if 0 < len(axes.get_legend_handles_labels()[1]) <= _MAX_LEGEND:
                figure.legend(loc="outside right center", frameon=False)
            png = io.BytesIO()
            figure.savefig(png, format="png")
        self.images.append(
            (title, f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}")
        )

    def sweep(self, table: Table) -> None:
        with self._axes(table.protocol, 8) as axes:
            for i, (model, curve) in enumerate(table.curves().items()):
                means, margins = np.array([(row.mean, row.margin) for row in curve.values()]).T
                style = "o-" if i < 10 else "s--"
                axes.errorbar(list(curve), 100 * means, 100 * margins, fmt=style, label=model)
            axes.set_ylabel("accuracy %")

    def confusion(self, row: Row) -> None:
        counts, first = np.sum([score.confusion for score in row.scores], 0), row.scores[0]
        counts = counts if counts[:, -1].any() else counts[:, :-1]
        shares = 100 * counts / counts.sum(1, keepdims=True)
        with self._axes(f"Answers in per cent, true labels down: {first.trial.model}") as axes:
            axes.imshow(shares, cmap="Blues", vmin=0, vmax=160)
            answers = [*first.labels, "other"][: counts.shape[1]]
            axes.set_xticks(range(len(answers)), answers, rotation=45, ha="right")
            axes.set_yticks(range(len(first.labels)), first.labels)
            for y, x in np.argwhere(shares >= 0.5):
                axes.text(x, y, f"{shares[y, x]:.0f}", ha="center", va="center")

    def training(self, title: str, curves: Mapping[str, Sequence[float]]) -> None:
        with self._axes(f"Training loss: {title}", 7) as axes:
            for name, losses in curves.items():
                parts = np.array_split(np.arange(len(losses)), min(len(losses), _SMOOTHED_POINTS))
                steps = [part.mean() for part in parts]
                axes.plot(steps, [np.take(losses, part).mean() for part in parts], label=name)
            axes.set_xlabel("step")

    def picture(self, picture: Picture) -> None:
        values, labels = np.array(picture.values), np.array(picture.labels)
        with self._axes(picture.title) as axes:
            axes.set_xticks([])
            axes.set_yticks([])
            if picture.kind == "scatter":
                for label in np.unique(labels):
                    x, y = values[labels == label].T
                    axes.scatter(x, y, s=8, label=label)
            else:
                axes.figure.colorbar(axes.imshow(values, aspect="auto"))
                axes.set_yticks(range(len(labels)), picture.labels)
