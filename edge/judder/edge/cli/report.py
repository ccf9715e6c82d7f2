"""`judder report`."""

from pathlib import Path
from typing import Annotated

import typer

from judder.core.errors import JudderError
from judder.edge.cli.site import DEFAULT_CONFIG, ConfigOption, open_site


def report(
    target: Annotated[
        str | None,
        typer.Argument(
            metavar="[ALARM|MACHINE]", help="An alarm's id; by default the latest, or a machine's."
        ),
    ] = None,
    config: ConfigOption = DEFAULT_CONFIG,
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", metavar="FILE", help="By default judder-ALARM.html."),
    ] = None,
) -> None:
    """Write an alarm's evidence as one HTML file."""
    from judder.edge.web.report.alarm import alarm_report
    from judder.edge.web.report.html import save

    with open_site(config) as (site, store):
        if target is None or target in site.machines:
            records = store.alarms.recent(target)
        else:
            records = [store.alarms.get(target)]
        if not records:
            raise JudderError(
                f"{target or site.site} has had no alarm; for a recording, use "
                "`judder diagnose --report`"
            )
        record = next((r for r in records if r.alarm.kind == "machine"), records[0])
        out = out or Path(f"judder-{record.alarm_id}.html")
        save(out, alarm_report(store, site, record))
    typer.echo(f"Wrote {out}: alarm {record.alarm_id} of {record.machine}.")
