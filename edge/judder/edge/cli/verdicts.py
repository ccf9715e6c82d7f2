"""What `judder diagnose` prints: a line of JSON for each recording, or a table."""

import json
from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, cast

from judder.core.errors import JudderError
from judder.core.recordings import Recording
from judder.edge.analysis.findings import Finding, Priority
from judder.edge.analysis.recording import Diagnosis
from judder.edge.analysis.wording import action, evidence

if TYPE_CHECKING:
    from judder.edge.web.report.recordings import RecordingsReport


def verdict_line(recording: Recording, found: Diagnosis) -> dict[str, object]:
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


def _ranked(finding: Finding | None) -> dict[str, object]:
    priority = finding.priority if finding else Priority.NONE
    return {
        "component": finding.component if finding else "",
        "priority": priority,
        "priority_code": priority.rank,
        "action": action(finding) if finding else "",
    }


def _worded(finding: Finding) -> dict[str, object]:
    line = finding.line
    return {
        **_ranked(finding),
        "point": finding.point,
        "order": line and round(line.order, 3),
        "hz": line and round(line.hz, 2),
        "evidence": evidence(finding),
    }


def give_verdicts(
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
