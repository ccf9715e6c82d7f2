"""`alarms`, and its subcommands."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from judder.edge.cli.site import (
    DEFAULT_CONFIG,
    ConfigOption,
    JsonOption,
    MachineArgument,
    NoteOption,
    act,
    open_site,
    pick_machine,
    print_table,
    when,
)

if TYPE_CHECKING:
    from judder.edge.store.journal import AlarmRecord

app = typer.Typer(rich_markup_mode=None)

Target = Annotated[
    str | None,
    typer.Argument(metavar="[ALARM|MACHINE]", help="An alarm's id, or a machine for its alarms."),
]
AllOption = Annotated[bool, typer.Option("--all", help="Also those that are dealt with.")]


@app.callback(invoke_without_command=True)
def alarms(
    context: typer.Context,
    config: ConfigOption = DEFAULT_CONFIG,
    all_: AllOption = False,
    as_json: JsonOption = False,
) -> None:
    """List, acknowledge, shelve and label alarms."""
    if context.invoked_subcommand is None:
        list_(None, config, all_, as_json)
    else:  # so that -c may stand before the subcommand as well as after it
        context.default_map = {context.invoked_subcommand: {"config": config}}


@app.command("list")
def list_(
    machine: Annotated[str | None, typer.Argument(help="Only this machine's.")] = None,
    config: ConfigOption = DEFAULT_CONFIG,
    all_: AllOption = False,
    as_json: JsonOption = False,
) -> None:
    """List the alarms that are open or that nobody has acknowledged."""
    with open_site(config) as (site, store):
        machine = machine and pick_machine(site, machine)
        journal = store.alarms
        records = journal.recent(machine, -1) if all_ else journal.needing_attention(machine)
    if as_json:
        for record in records:
            typer.echo(json.dumps(_fields(record)))
    elif not records:
        typer.echo("No alarms." if all_ else "No alarm needs attention.")
    else:
        columns = ("alarm", "machine", "raised", "what", "state", "evidence")
        print_table(columns, map(_row, records))


def _fields(record: "AlarmRecord") -> dict[str, object]:
    alarm = record.alarm
    more = ("kind", "severity", "point", "rpm", "anomaly_score")
    own = {key: value for key, value in vars(record).items() if key not in ("alarm", "relearn")}
    shown = alarm.headline() | {key: getattr(alarm, key) for key in more} | own
    return shown | {"priority_code": alarm.priority.rank, "active": record.active}


def _row(record: "AlarmRecord") -> tuple[str, ...]:
    from judder.edge.messages import now_ms

    alarm = record.alarm
    state = ["open" if record.active else "cleared"]
    state += ["acknowledged" if record.acknowledged else "unacknowledged"]
    if record.shelved_until_ms > now_ms():
        state.append(f"shelved until {when(record.shelved_until_ms)}")
    if record.label:
        state.append(f"labelled {record.label}")
    name = alarm.diagnosis if alarm.kind == "machine" else "instrument"
    what = f"{alarm.severity}, {alarm.priority}: {name} at {alarm.component}"
    raised = when(record.raised_ms)
    return alarm.alarm_id, record.machine, raised, what, ", ".join(state), alarm.evidence


def _act_on(config: Path, target: str | None, **request: object) -> None:
    with open_site(config) as (site, store):
        if target is None or target in site.machines:
            act(store, pick_machine(site, target), **request)
        else:
            act(store, store.alarms.get(target).machine, alarm_id=target, **request)


@app.command()
@app.command("ack", hidden=True)
def acknowledge(
    target: Target = None, config: ConfigOption = DEFAULT_CONFIG, note: NoteOption = ""
) -> None:
    """Say that an alarm has been seen. It stays open until the machine is well."""
    _act_on(config, target, command="acknowledge", note=note)


@app.command()
def shelve(
    target: Target = None,
    config: ConfigOption = DEFAULT_CONFIG,
    hours: Annotated[float, typer.Option(help="For how long; 0 ends a shelf.")] = 8.0,
    note: NoteOption = "",
) -> None:
    """Quieten an alarm for a while, or until it gets worse."""
    _act_on(config, target, command="shelve", hours=hours, note=note)


@app.command()
def label(
    target: Annotated[
        str, typer.Argument(metavar="ALARM|MACHINE", help="An alarm, or a machine for its latest.")
    ],
    label: Annotated[str, typer.Argument(help="What was found; `healthy` for a false alarm.")],
    config: ConfigOption = DEFAULT_CONFIG,
    note: NoteOption = "",
) -> None:
    """Teach judder what an alarm turned out to be."""
    _act_on(config, target, command="label", label=label, note=note)


@app.command()
def resend(
    machine: MachineArgument = None,
    config: ConfigOption = DEFAULT_CONFIG,
    from_seq: Annotated[int, typer.Option(help="The first event to send.")] = 1,
    to_seq: Annotated[int | None, typer.Option(help="The last; by default the latest.")] = None,
) -> None:
    """Send a machine's alarm events to the broker again."""
    with open_site(config) as (site, store):
        act(store, pick_machine(site, machine), command="resend", from_seq=from_seq, to_seq=to_seq)
