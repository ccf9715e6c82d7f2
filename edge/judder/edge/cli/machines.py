"""`rename` and `retire`."""

from typing import Annotated

import typer

from judder.core.errors import JudderError
from judder.edge.cli.site import DEFAULT_CONFIG, ConfigOption, open_site


def rename(
    old: Annotated[str, typer.Argument(help="The name that the state folder knows.")],
    new: Annotated[str, typer.Argument(help="Its name in the config.")],
    config: ConfigOption = DEFAULT_CONFIG,
    force: Annotated[
        bool, typer.Option("--force", help="Join two histories that overlap in time.")
    ] = False,
) -> None:
    """Give a machine's baselines, labels, alarms and trends its new name."""
    from judder.edge.config.site import safe_name
    from judder.edge.store import machines
    from judder.edge.store.folder import daemon_lock

    try:
        safe_name(new)
    except ValueError as error:
        raise JudderError(str(error)) from None
    remedy = "it would save the baselines that it holds over these"
    with open_site(config) as (site, store), daemon_lock(store.folder, remedy):
        machines.rename(store, old, new, force)
    typer.echo(f"{old} is now {new}, with its baselines, labels, alarms and trends.")
    if new not in site.machines:
        typer.echo(f"Call it {new} in {config} too, before you start judder.")


def retire(
    machine: Annotated[str, typer.Argument(help="One that has left the config.")],
    config: ConfigOption = DEFAULT_CONFIG,
) -> None:
    """Clear the alarms of a machine that is gone. Its history stays."""
    from judder.edge.store import machines

    with open_site(config) as (site, store):
        if machine in site.machines:
            raise JudderError(f"{machine} is still in {config}; remove it there first")
        count = machines.retire(store, machine)
    typer.echo(f"Retired {machine}, and cleared {count} alarm{'s' * (count != 1)}.")
