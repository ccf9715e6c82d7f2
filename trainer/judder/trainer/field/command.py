"""`judder-train evaluate field`."""

from dataclasses import dataclass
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
    MASKED_TRAINS = "masked-trains"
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


@dataclass(frozen=True)
class Simulations:
    """How much is simulated, and the one setting that may differ from the default."""

    hours: float
    trains: int
    first_seed: int
    learn_s: float

    @property
    def shifts(self) -> list[tuple[int, float]]:
        """The seed and the hours of each machine: about an hour."""
        count = max(round(self.hours), 1)
        return [(self.first_seed + n, self.hours / count) for n in range(count)]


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
    learn_s: Annotated[
        float | None,
        typer.Option(min=1, help="Of simulated machines. Default: a day, which none finishes."),
    ] = None,
) -> None:
    """Run the field protocols beside the plain baselines, and print a Markdown table."""
    from judder.trainer.field.table import rows
    from judder.trainer.field.watcher import DEFAULT_LEARN_S

    typer.echo("| Protocol | Figure | judder | Plain baseline |\n|---|---|---|---|")
    simulations = Simulations(duty_hours, trains, first_seed, learn_s or DEFAULT_LEARN_S)
    for row in rows(data, plan, model, protocol, simulations):
        typer.echo("| " + " | ".join(row) + " |")
