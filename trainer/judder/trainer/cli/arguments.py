"""The options that several commands take."""

import math
from pathlib import Path
from typing import Annotated

import typer


def finite(value: float | None) -> float | None:
    if value is not None and not math.isfinite(value):
        raise typer.BadParameter("it must be a number")
    return value


Data = Annotated[
    Path | None,
    typer.Option(metavar="CSV|FOLDER", help="A CSV with path and label, or a folder per label."),
]
Site = Annotated[
    Path | None, typer.Option(metavar="CONFIG", help="Use what this site has captured.")
]
Machine = Annotated[str | None, typer.Option(help="Whose captures, if the site has several.")]
Rate = Annotated[
    float | None, typer.Option(metavar="HZ", help="The sample rate, where the CSV gives none.")
]
Channels = Annotated[
    list[str] | None,
    typer.Option("--channel", metavar="NAME|INDEX", help="By default, the first that are needed."),
]
Seed = Annotated[int, typer.Option(min=0, max=2**32, help="Seeds weights, batches and noise.")]
ModelIn = Annotated[Path, typer.Option("--model", metavar="MODEL.onnx", help="A fitted model.")]
ModelOut = Annotated[Path, typer.Option("--out", "-o", metavar="MODEL.onnx", help="What to write.")]
GammaN = Annotated[
    float | None,
    typer.Option(min=0, max=10, callback=finite, help="CGML++: how far to go towards the experts."),
]
