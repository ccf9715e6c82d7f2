"""`run`, `demo` and `status`."""

import logging
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from judder.core.terminal import DEBUG_VARIABLE
from judder.edge.cli.site import DEFAULT_CONFIG, ConfigOption, JsonOption, open_site, print_table

if TYPE_CHECKING:
    from judder.edge.daemon.loop import Daemon
    from judder.edge.messages import StateMessage


def run(
    config: ConfigOption = DEFAULT_CONFIG,
    print_: Annotated[
        bool, typer.Option("--print", help="Also write each message as a line of JSON.")
    ] = False,
) -> None:
    """Watch the machines, until stopped or until every recording has ended."""

    def write(line: str) -> None:
        try:
            sys.stdout.buffer.write(f"{line}\n".encode())
            sys.stdout.buffer.flush()
        except OSError as error:  # the reader has gone, or its disk is full
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            daemon.stopping |= isinstance(error, BrokenPipeError)
            logging.getLogger("judder").warning("--print has ended: %s", error.strerror)

    with started_daemon(config, write if print_ else None) as daemon:
        daemon.run()


@contextmanager
def started_daemon(path: Path, write: Callable[[str], None] | None = None) -> Iterator["Daemon"]:
    """A daemon, ready to run, that logs to standard error and obeys signals."""
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # a reload while starting is no reason to die

    from judder.edge.config.load import load_config
    from judder.edge.daemon.loop import Daemon
    from judder.edge.store import Store
    from judder.edge.store.folder import daemon_lock

    stamp = "" if "JOURNAL_STREAM" in os.environ else "%(asctime)s "
    logging.basicConfig(format=f"{stamp}%(levelname)s %(message)s", datefmt="%H:%M:%S")
    debug = os.environ.get(DEBUG_VARIABLE)
    logging.getLogger("judder").setLevel(logging.DEBUG if debug else logging.INFO)
    config = load_config(path)
    with daemon_lock(config.state_dir), Store(config.state_dir, config.site) as store:
        daemon = Daemon(path, config, store, write)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: setattr(daemon, "stopping", True))
        signal.signal(signal.SIGHUP, lambda *_: setattr(daemon, "reloading", True))
        yield daemon


def demo(
    speed: Annotated[float, typer.Option(min=2, help="A multiple of real time.")] = 5.0,
) -> None:
    """See a simulated geared pump start, run and fail. Needs no sensor and no broker."""
    from judder.edge.cli.demo import run_demo

    run_demo(speed, typer.echo)


def status(config: ConfigOption = DEFAULT_CONFIG, as_json: JsonOption = False) -> None:
    """Show each machine's condition, worst first."""
    from judder.edge.store.folder import daemon_running

    with open_site(config) as (site, store):
        states = [found.state for found in store.states.read(site.machines)]
        if not daemon_running(store.folder):
            states = [state.unwatched("judder is not running") for state in states]
    if as_json:
        for state in states:
            typer.echo(state.model_dump_json())
    elif not states:
        typer.echo("Nothing is known yet; start `judder run`.")
    else:
        columns = (
            "machine",
            "condition",
            "priority",
            "diagnosis",
            "running",
            "learned",
            "instrument",
            "why",
        )
        print_table(columns, map(_row, states))


def _row(s: "StateMessage") -> tuple[str, ...]:
    learned = f"{s.learned_pct:.0f} %{' (provisional)' if s.provisional else ''}"
    why = s.evidence or s.instrument_reason
    return s.machine, s.condition, s.priority, s.diagnosis, s.op_state, learned, s.instrument, why
