"""The commands that change what judder knows about a machine."""

import time
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from judder.core.errors import JudderError
from judder.edge.cli.running import started_daemon
from judder.edge.cli.site import (
    DEFAULT_CONFIG,
    ConfigOption,
    MachineArgument,
    NoteOption,
    act,
    open_site,
    pick_machine,
    print_table,
    when,
)


def capture(
    label: Annotated[str, typer.Option(help="The machine's present condition, such as healthy.")],
    machine: MachineArgument = None,
    config: ConfigOption = DEFAULT_CONFIG,
    seconds: Annotated[float, typer.Option(help="How much steady running to record.")] = 60.0,
    wait: Annotated[bool, typer.Option(help="Stay until it is recorded.")] = True,
    note: NoteOption = "",
) -> None:
    """Record a machine in a known condition, and enrol the recording.

    A running daemon does the recording; otherwise this command opens the sensors itself.
    """
    from judder.edge.store.folder import daemon_running

    with open_site(config) as (site, store), ExitStack() as stack:
        name = pick_machine(site, machine)
        alone = wait and not daemon_running(store.folder)
        daemon = stack.enter_context(started_daemon(config)) if alone else None
        act(store, name, command="capture", label=label, seconds=seconds, note=note)
        if not wait:
            return
        number = max(one.id for one in store.lessons.of(name) if one.origin == "capture")

        def state() -> str:
            return next(one.state for one in store.lessons.of(name) if one.id == number)

        try:
            if daemon:
                daemon.run(until=lambda: state() != "waiting")
            while state() == "waiting" and not daemon and daemon_running(store.folder):
                time.sleep(0.2)
        finally:
            # Left waiting, it would put this label on whatever the machine does days from now.
            if state() == "waiting":
                act(store, name, command="undo", lesson_id=number)
        if state() != "active":
            raise JudderError(
                f"stopped before {seconds:g} s of steady running were recorded; try again while "
                "the machine runs, or with fewer --seconds"
            )
        typer.echo(f"{name}: Recorded and enrolled {label}")


def relearn(
    machine: MachineArgument = None, config: ConfigOption = DEFAULT_CONFIG, note: NoteOption = ""
) -> None:
    """Learn a new baseline, after a repair or a remounted sensor. The old one is kept."""
    with open_site(config) as (site, store):
        act(store, pick_machine(site, machine), command="relearn", note=note)


def confirm(
    machine: MachineArgument = None, config: ConfigOption = DEFAULT_CONFIG, note: NoteOption = ""
) -> None:
    """Accept the baselines that were learned at new speeds or loads."""
    with open_site(config) as (site, store):
        act(store, pick_machine(site, machine), command="confirm", note=note)


def lessons(machine: MachineArgument = None, config: ConfigOption = DEFAULT_CONFIG) -> None:
    """List the labels, captures and relearns that a machine has been given."""
    with open_site(config) as (site, store):
        rows = []
        for name in [pick_machine(site, machine)] if machine else site.machines:
            generation = store.lessons.generation(name)
            for one in store.lessons.of(name):
                origin = f"{one.origin} {one.alarm_id}".strip()
                state = one.standing(generation)
                rows.append((one.id, name, when(one.ts), origin, one.label, state, one.note))
    if rows:
        print_table(("lesson", "machine", "when", "from", "label", "state", "note"), rows)
    else:
        typer.echo("Nothing has been taught yet.")


def undo(
    machine: MachineArgument = None,
    config: ConfigOption = DEFAULT_CONFIG,
    lesson: Annotated[int | None, typer.Option(help="Its number; by default the latest.")] = None,
) -> None:
    """Take back a label, a capture or a relearn."""
    with open_site(config) as (site, store):
        act(store, pick_machine(site, machine), command="undo", lesson_id=lesson)


def export(
    out: Annotated[Path, typer.Option("--out", "-o", metavar="FOLDER", help="A new folder.")],
    machine: MachineArgument = None,
    config: ConfigOption = DEFAULT_CONFIG,
    healthy: Annotated[
        bool, typer.Option("--healthy", help="Add the healthy recordings, as training needs.")
    ] = False,
) -> None:
    """Write what a machine has been taught as a support set, for a sister machine."""
    from judder.core.model.file import Model
    from judder.edge.teaching.export import export_support

    with open_site(config) as (site, store):
        name = pick_machine(site, machine)
        paired = Model.load(site.model_of(name)).front_end.sensors > 1
        block = export_support(store, name, site, out, healthy, paired)
    typer.echo(f"Wrote {out / 'support.csv'}. To teach a sister machine, add to its config:\n")
    typer.echo(block)
