"""What the commands that work on a site share: finding its config, store and machines."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from judder.core.errors import JudderError

if TYPE_CHECKING:
    from judder.edge.config.site import SiteConfig
    from judder.edge.store import Store

DEFAULT_CONFIG = Path("judder.yaml")
ConfigOption = Annotated[
    Path,
    typer.Option("--config", "-c", envvar="JUDDER_CONFIG", metavar="FILE", help="The site config."),
]
MachineArgument = Annotated[
    str | None, typer.Argument(help="The machine; not needed if the site has only one.")
]
NoteOption = Annotated[str, typer.Option(help="Words to keep with it.")]
JsonOption = Annotated[bool, typer.Option("--json", help="One line of JSON each.")]


@contextmanager
def open_site(path: Path) -> Iterator[tuple["SiteConfig", "Store"]]:
    from judder.edge.config.load import load_config
    from judder.edge.store import Store

    config = load_config(path)
    with Store(config.state_dir, config.site) as store:
        yield config, store
        for text in sorted(store.db.damage):
            typer.echo(f"judder: warning: {text}", err=True)


def pick_machine(config: "SiteConfig", name: str | None) -> str:
    if name is None and len(config.machines) == 1:
        return next(iter(config.machines))
    if name is None or name not in config.machines:
        problem = "name the machine" if name is None else f"no machine is called {name!r}"
        raise JudderError(f"{problem}; use {' or '.join(config.machines)}")
    return name


def act(store: "Store", machine: str, **request: object) -> None:
    from judder.edge.actions import perform

    given = {key: value for key, value in request.items() if value is not None}
    typer.echo(f"{machine}: {perform(store, machine, given, 'the command line')}")


def when(ts: int) -> str:
    return f"{datetime.fromtimestamp(ts / 1000):%Y-%m-%d %H:%M}"


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Cells are plain text, never markup. Only a terminal gets them folded."""
    from rich.console import Console
    from rich.table import Column, Table

    table = Table(*(Column(name, overflow="fold") for name in columns), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(str, row))
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 2000
    console.print(table)
