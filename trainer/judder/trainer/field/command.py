"""`judder-train evaluate field`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class Protocol(StrEnum):
    UNSEEN_BEARING = "unseen-bearing"
    NO_BASELINE = "no-baseline"
    NO_GEOMETRY = "no-geometry"
    TRIALS = "trials"
    TRAINS = "trains"
    OTHER_CONDITION = "other-condition"
    HEALTHY_ELSEWHERE = "healthy-elsewhere"
    UNKNOWN_FAULT = "unknown-fault"
    RUN_TO_FAILURE = "run-to-failure"
    DUTY = "duty"
    DRIVES = "drives"
    DRIVE_DUTY = "drive-duty"
    RIDGES = "ridges"
    SNAPSHOTS = "snapshots"
    STARTS = "starts"
    LABELS_IN_NOISE = "labels-in-noise"
    ABLATION = "ablation"
    SWEEP = "sweep"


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
    trains: Annotated[
        int, typer.Option(min=1, help="Simulated trains, with six faults each.")
    ] = 40,
    first_seed: Annotated[int, typer.Option(min=0, help="Of the trains and the duty.")] = 0,
) -> None:
    """Run the field protocols beside the plain baselines, and print a Markdown table."""
    from judder.trainer.field.table import rows

    typer.echo("| Protocol | Figure | judder | Plain baseline |\n|---|---|---|---|")
    for row in rows(
        data, plan, model, protocol, duty_hours, range(first_seed, first_seed + trains)
    ):
        typer.echo("| " + " | ".join(row) + " |")
