"""`judder diagnose`."""

import json
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from judder.core.errors import JudderError

if TYPE_CHECKING:
    from judder.core.machine.bearings import Orders
    from judder.core.recordings import ReadOptions, Recording
    from judder.edge.analysis.findings import Finding
    from judder.edge.analysis.readings import Example
    from judder.edge.analysis.recording import Diagnosis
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
        return _line(recording, found)

    _give_verdicts(files, judge, as_json, document)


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


def _line(recording: "Recording", found: "Diagnosis") -> dict[str, object]:
    reading, verdict = found.reading, found.reading.verdict
    levels = {
        name: float(f"{value:.5g}") if isinstance(value, float) else value
        for name, value in asdict(found.levels).items()
    }
    advice = [] if recording.scaled or recording.concern else [recording.scale_advice]
    return {
        "channel": recording.channels[found.row],
        "rate_hz": recording.rate_hz,
        "samples": found.samples,
        **levels,
        "condition": verdict.condition,
        "diagnosis": verdict.diagnosis,
        "op_state": reading.op_state,
        "instrument": reading.instrument.status.name.lower(),
        "rpm": reading.rpm and round(reading.rpm, 1),
        "anomaly_score": round(verdict.anomaly_score, 2),
        "evidence": "; ".join([verdict.evidence, *found.notices, *advice]),
        **_ranked(found.findings[0] if found.findings else None),
        "findings": [
            {
                "diagnosis": f.diagnosis,
                "channel": recording.channels[found.rows[f.point]],
                **_worded(f),
            }
            for f in found.findings
        ],
    }


def _ranked(finding: "Finding | None") -> dict[str, object]:
    from judder.edge.analysis.findings import Priority
    from judder.edge.analysis.wording import action

    priority = finding.priority if finding else Priority.NONE
    return {
        "component": finding.component if finding else "",
        "priority": priority,
        "priority_code": priority.rank,
        "action": action(finding) if finding else "",
    }


def _worded(finding: "Finding") -> dict[str, object]:
    from judder.edge.analysis.wording import evidence

    line = finding.line
    return {
        **_ranked(finding),
        "point": finding.point,
        "order": line and round(line.order, 3),
        "hz": line and round(line.hz, 2),
        "evidence": evidence(finding),
    }


def _give_verdicts(
    files: list[str],
    judge: Callable[[str], dict[str, object]],
    as_json: bool,
    document: "RecordingsReport | None",
) -> None:
    """One bad file does not cost the others their verdicts, nor their places in the output."""
    lines, errors = [], []
    for file in files:
        try:
            line = {"file": file, **judge(file)}
        except JudderError as error:
            if len(files) == 1:
                raise
            errors.append(str(error))
            line = {
                "file": file,
                "condition": "unavailable",
                "diagnosis": "unknown",
                "error": errors[-1],
            }
        lines.append(line)
        if as_json:
            print(json.dumps(line), flush=True)
    if (judged := [line for line in lines if "error" not in line]) and not as_json:
        _print_table(judged)
    if document:
        document.write(lines)
    if errors:
        raise JudderError(" | ".join(dict.fromkeys(errors)))


def _print_table(lines: list[dict[str, object]]) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table("File", "RMS g", "mm/s", "Zone", "Condition", "Diagnosis", box=None)
    table.columns[0].overflow = table.columns[-1].overflow = "fold"
    for line in lines:
        levels = f"{line['acc_rms_g']:.3g}", f"{line['vel_rms_mm_s']:.2f}", line["iso_zone"]
        cells = (line["file"], *levels, line["condition"], line["diagnosis"])
        table.add_row(*(Text(str(cell)) for cell in cells))
    console = Console()
    console.print(table)
    for line in lines:
        console.print(Text(f"\n{line['file']}, channel {line['channel']}: {line['evidence']}"))
        findings = cast("list[dict[str, str]]", line["findings"])
        for i, one in enumerate(findings):
            reason = f" Evidence: {one['evidence']}." if i else ""
            console.print(
                Text(f"  {one['diagnosis']} at {one['component']}. {one['action']}{reason}")
            )
