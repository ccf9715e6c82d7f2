"""`judder report` and `judder csv`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from judder.core.errors import JudderError
from judder.edge.cli.site import DEFAULT_CONFIG, ConfigOption, open_site, pick_machine

DaysOption = Annotated[float | None, typer.Option(help="The period's length; by default 30.")]
UntilOption = Annotated[
    str | None, typer.Option(metavar="YYYY-MM-DD", help="Its last day; by default today.")
]


class Table(StrEnum):
    TRENDS = "trends"
    ALARMS = "alarms"


def report(
    target: Annotated[
        str | None,
        typer.Argument(
            metavar="[ALARM|MACHINE]", help="An alarm's id; by default the latest, or a machine's."
        ),
    ] = None,
    config: ConfigOption = DEFAULT_CONFIG,
    days: DaysOption = None,
    until: UntilOption = None,
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", metavar="FILE", help="By default judder-NAME.html."),
    ] = None,
) -> None:
    """Write one HTML file: an alarm's evidence or, with --days, a site or a machine over a period.

    Where there has been no alarm, it reports on the last 30 days.
    """
    from judder.edge.web.report.alarm import alarm_report
    from judder.edge.web.report.html import save
    from judder.edge.web.report.periods import machine_report, site_report
    from judder.edge.web.views.period import Period

    period = Period.of(days, until)
    with open_site(config) as (site, store):
        if days is not None or until:
            target, records = target and pick_machine(site, target), []
        elif target is None or target in site.machines:
            records = store.alarms.recent(target)
        else:
            records = [store.alarms.get(target)]
        if records:
            record = next((r for r in records if r.alarm.kind == "machine"), records[0])
            name, html = record.alarm_id, alarm_report(store, site, record)
            what = f"alarm {name} of {record.machine}"
        elif target:
            name, html = target, machine_report(store, site, target, period)
            what = f"a report on the machine {name}"
        else:
            name, html = site.site, site_report(store, site, period)
            what = f"a report on the site {name}"
    save(out := out or Path(f"judder-{name}.html"), html)
    typer.echo(f"Wrote {out}: {what}.")


def csv(
    table: Table,
    machine: Annotated[str | None, typer.Argument(help="By default all.")] = None,
    config: ConfigOption = DEFAULT_CONFIG,
    days: DaysOption = None,
    until: UntilOption = None,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", metavar="FILE", help="By default it is printed.")
    ] = None,
) -> None:
    """Write trends or alarms as CSV."""
    from judder.edge.web.report.tables import alarm_rows, as_csv, trend_rows
    from judder.edge.web.views.period import Period, alarms_in

    period = Period.of(days, until)
    if out and out.exists() and out.suffix.lower() != ".csv":
        raise JudderError(f"{out} exists and is no table; name a file that ends in .csv")
    with open_site(config) as (site, store):
        name = machine and pick_machine(site, machine)
        if table == Table.ALARMS:
            rows = alarm_rows(alarms_in(store, period, name))
        else:
            rows = trend_rows(store, {name: site.machines[name]} if name else site.machines, period)
        if out is None:
            sys.stdout.writelines(as_csv(rows, marked=False))
            return
        try:
            with out.open("w", encoding="utf-8", newline="") as file:
                file.writelines(as_csv(rows))
        except OSError as error:
            raise JudderError(f"cannot write {out}: {error.strerror}; name another file") from None
