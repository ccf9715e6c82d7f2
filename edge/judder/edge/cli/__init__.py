"""The `judder` command. Each command imports what it needs only when it runs."""

import os
from typing import Annotated

import typer

from judder.core.terminal import run_app
from judder.edge.cli import (
    alarms,
    backup,
    diagnose,
    fleet,
    machines,
    registers,
    report,
    running,
    setup,
    simulate,
    teaching,
)

app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    running.demo,
    setup.init,
    setup.check,
    running.run,
    diagnose.diagnose,
    running.status,
    report.report,
    report.csv,
    fleet.fleet,
    backup.backup,
    backup.restore,
    teaching.capture,
    teaching.relearn,
    teaching.confirm,
    teaching.lessons,
    teaching.undo,
    teaching.export,
    machines.rename,
    machines.retire,
    registers.registers,
    simulate.simulate,
):
    app.command()(command)
app.add_typer(alarms.app, name="alarms")


@app.callback(invoke_without_command=True)
def _judder(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    """A vibration monitor for rotating machines. `judder demo` shows it at work."""
    if version:
        from importlib import metadata

        typer.echo(f"judder {metadata.version('judder')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        typer.echo(context.get_help())


def main() -> None:
    # Before numpy loads: its threads spin, and our matrices are too small to share out.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    run_app(app, "judder")
