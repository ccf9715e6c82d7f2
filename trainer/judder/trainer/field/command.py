"""`judder-train evaluate field`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class Protocol(StrEnum):
    UNSEEN_BEARING = "unseen-bearing"
    NO_BASELINE = "no-baseline"
    OTHER_CONDITION = "other-condition"
    HEALTHY_ELSEWHERE = "healthy-elsewhere"
    UNKNOWN_FAULT = "unknown-fault"
    RUN_TO_FAILURE = "run-to-failure"
    DUTY = "duty"
    ABLATION = "ablation"


def field(
    data: Annotated[
        Path | None, typer.Option(metavar="CSV", help="Labelled recordings, a folder for each rig.")
    ] = None,
    plan: Annotated[
        Path | None, typer.Option(metavar="TOML", help="The rigs' bearings, and a run to failure.")
    ] = None,
    model: Annotated[Path | None, typer.Option(help="Default: the built-in model.")] = None,
    protocol: Annotated[
        list[Protocol] | None, typer.Option(help="Repeatable. Default: all that the data allows.")
    ] = None,
    duty_hours: Annotated[float, typer.Option(min=0.01, help="Simulated machine-hours.")] = 24.0,
) -> None:
    """Run the field protocols beside the plain baselines, and print a Markdown table."""
    from judder.trainer.field.table import rows

    typer.echo("| Protocol | Figure | judder | Plain baseline |\n|---|---|---|---|")
    for row in rows(data, plan, model, protocol, duty_hours):
        typer.echo("| " + " | ".join(row) + " |")
