"""`judder diagnose`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from judder.core.errors import JudderError

if TYPE_CHECKING:
    from judder.core.machine.bearings import Orders
    from judder.core.recordings import ReadOptions
    from judder.edge.analysis.readings import Example
    from judder.edge.config.machine import MachineConfig
    from judder.edge.web.report.recordings import RecordingsReport


def diagnose(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Recordings to judge.")],
    as_json: Annotated[bool, typer.Option("--json", help="One JSON line for each file.")] = False,
    rpm: Annotated[
        float | None, typer.Option(help="Shaft speed, within 6 %. Default: the file's, if any.")
    ] = None,
    bearing: Annotated[str | None, typer.Option(help="The bearing's designation.")] = None,
    orders: Annotated[
        str | None,
        typer.Option(
            metavar="BPFO,BPFI,BSF,FTF", help="Multiples of shaft speed; BSF not doubled."
        ),
    ] = None,
    config: Annotated[
        Path | None,
        typer.Option(
            "--config", "-c", metavar="FILE", help="A site config that describes the machine."
        ),
    ] = None,
    machine: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which of the config's machines.")
    ] = None,
    point: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Repeatable: the points whose channels the files hold."),
    ] = None,
    healthy: Annotated[
        list[Path] | None,
        typer.Option(help="A healthy recording at the same speed; 2 s is enough."),
    ] = None,
    support: Annotated[
        Path | None, typer.Option(metavar="CSV|FOLDER", help="Labelled examples from this machine.")
    ] = None,
    model: Annotated[Path | None, typer.Option(help="Default: the built-in model.")] = None,
    rate: Annotated[float | None, typer.Option(metavar="HZ", help="Overrides the file's.")] = None,
    unit: Annotated[
        str | None, typer.Option(help="g, m/s2, V, ... Overrides the file's. Zones need one.")
    ] = None,
    sensitivity: Annotated[
        float | None, typer.Option(metavar="MV_PER_G", help="For a recording in volts.")
    ] = None,
    counts_per_g: Annotated[float | None, typer.Option(help="For raw counts.")] = None,
    full_scale: Annotated[
        float | None, typer.Option(metavar="G", help="The sensor's range, for integer WAV.")
    ] = None,
    channel: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME|INDEX", help="Repeatable; the worst channel is reported."),
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also write the evidence, with plots.")
    ] = None,
) -> None:
    """Give one verdict for each recording."""
    from judder.core.model.file import Model
    from judder.core.recordings import ReadOptions, open_recording
    from judder.edge.analysis.recording import Diagnoser
    from judder.edge.cli.described import Described
    from judder.edge.cli.verdicts import give_verdicts, verdict_line
    from judder.edge.config.machine import RPM_RANGE

    if (bearing or orders) and (config or machine):
        raise JudderError("the config describes the bearings; leave out --bearing and --orders")
    defect_orders = _orders(bearing, orders)
    if rpm is not None and not _plausible(rpm):
        raise JudderError("--rpm must be from {} to {:,} turns a minute".format(*RPM_RANGE))
    described = Described.load(config, machine, point or [])
    document = _document(report, len(files)) if report else None
    loaded = Model.load(model or described.model)
    options = ReadOptions(rate, unit, sensitivity, tuple(channel or ()), loaded.front_end.sensors)
    options = described.options(
        replace(options, counts_per_g=counts_per_g, full_scale_g=full_scale)
    )
    examples = described.examples() + _examples(
        healthy or [], support, options, rpm, described.machine
    )
    diagnoser = Diagnoser(loaded, examples, defect_orders, described.machine)

    def judge(path: str) -> dict[str, object]:
        recording = open_recording(path, options)
        speed = rpm or _plausible(recording.rpm)
        found = diagnoser.diagnose(
            recording.blocks(),
            recording.rate_hz,
            len(recording.channels),
            speed,
            recording.scaled,
            recording.concern,
        )
        if document:
            document.add(path, recording, found, found.train, examples)
        return verdict_line(recording, found)

    give_verdicts(files, judge, as_json, document)


def _document(path: Path, files: int) -> "RecordingsReport":
    from judder.edge.web.report.recordings import RecordingsReport

    return RecordingsReport(path, files)


def _orders(bearing: str | None, orders: str | None) -> "Orders | None":
    from judder.core.machine.bearings import Orders, catalogue_orders

    if bearing and orders:
        raise JudderError("give --bearing or --orders, not both")
    if orders is None:
        return catalogue_orders(bearing) if bearing else None
    try:
        parsed = Orders(*map(float, orders.split(",")))
    except (TypeError, ValueError) as error:
        raise JudderError("--orders takes four numbers, such as 3.053,4.947,1.994,0.382") from error
    return parsed.checked()


def _plausible(rpm: float | None) -> float | None:
    from judder.edge.config.machine import RPM_RANGE

    return rpm if rpm and RPM_RANGE[0] <= rpm <= RPM_RANGE[1] else None


def _examples(
    healthy: list[Path],
    support: Path | None,
    options: "ReadOptions",
    rpm: float | None,
    machine: "MachineConfig | None",
) -> list["Example"]:
    from judder.core.machine.faults import HEALTHY
    from judder.core.recordings import open_recording
    from judder.core.recordings.manifest import Entry, read_manifest
    from judder.edge.analysis.recording import example

    entries = [Entry(path, HEALTHY, rpm=rpm) for path in healthy]
    entries += read_manifest(support, labelled=True) if support else []
    examples = []
    for entry in entries:
        rate_hz = entry.rate_hz or options.rate_hz
        recording = open_recording(entry.path, replace(options, rate_hz=rate_hz))
        speed = _plausible(entry.rpm or recording.rpm)
        examples.append(example(entry.label, recording.signal(), speed, recording.scaled, machine))
    return examples
