"""`judder simulate`."""

import signal
import sys
import threading
from pathlib import Path
from typing import Annotated

import typer

from judder.edge.config.starters import Starter


def simulate(
    port: Annotated[Path, typer.Argument(help="Where the sensor's serial port is to appear.")],
    speed: Annotated[float, typer.Option(min=1, max=50, help="A multiple of real time.")] = 1.0,
    machine: Annotated[Starter, typer.Option(help="As in `judder init`.")] = Starter.PLAIN,
) -> None:
    """Be a machine with a serial sensor, to practise on. Type a fault's name to cause it."""
    from judder.edge.cli import practice

    simulated = (
        practice.PracticePump() if machine == Starter.PLAIN else practice.PracticeTrain(machine)
    )

    def obey() -> None:
        # Unbuffered, since a thread that holds sys.stdin's lock would abort the exit.
        for line in open(sys.stdin.fileno(), "rb", 0, closefd=False):  # noqa: SIM115
            typer.echo(simulated.become(line.decode(errors="replace")))

    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    with practice.plugged_in(port) as board:
        typer.echo(
            f"{simulated.introduction} Its sensor sends {practice.RATE_HZ} lines a second, in g, "
            f"to {port}.\n{simulated.become('')}"
        )
        threading.Thread(target=obey, daemon=True).start()
        practice.stream(simulated, board, speed)
