"""`evaluate`: a user's model on their data, the papers' protocols, and the field protocols."""

from pathlib import Path
from typing import Annotated

import typer

from judder.trainer.cli.arguments import Channels, ModelIn, Rate, Seed, finite
from judder.trainer.field.command import field

app = typer.Typer(help="Measure models beside the plain baselines.", rich_markup_mode=None)

app.command()(field)

Report = Annotated[Path, typer.Option("--out", "-o", metavar="HTML", help="The report to write.")]


@app.command()
def model(
    model: ModelIn,
    data: Annotated[Path, typer.Option(metavar="CSV|FOLDER", help="Labelled recordings to ask.")],
    support: Annotated[
        Path | None,
        typer.Option(metavar="CSV|FOLDER", help="By default, the first half of each recording."),
    ] = None,
    shots: Annotated[int, typer.Option(min=1, max=100, help="Windows of each label.")] = 5,
    episodes: Annotated[int, typer.Option(min=2, max=10_000)] = 600,
    rate: Rate = None,
    channels: Channels = None,
    seed: Seed = 0,
    out: Report = Path("report.html"),
) -> None:
    """Few-shot accuracy of a model on your recordings, beside the spectrum baseline."""
    from judder.trainer.study.report import present
    from judder.trainer.study.user_model import evaluate_model

    result = evaluate_model(model, data, support, rate, channels or (), shots, episodes, seed)
    present([result], out)


@app.command()
def papers(
    data: Annotated[Path, typer.Option(metavar="CSV", help="CWRU, as `index cwru` lists it.")],
    folder: Annotated[Path, typer.Option(help="Keeps the results, to resume.")] = Path("study"),
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="PATTERN", help="To run, such as 'cgml*'."),
    ] = None,
    scale: Annotated[
        float, typer.Option(min=0.001, callback=finite, help="Multiplies every training budget.")
    ] = 1.0,
    out: Report = Path("report.html"),
) -> None:
    """The three papers' protocols, baselines and ablations. It takes three hours of one core."""
    from judder.trainer.study.papers import run_study
    from judder.trainer.study.report import present

    present(run_study(data, folder, only or ["*"], scale), out)
