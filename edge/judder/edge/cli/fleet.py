"""`judder fleet`."""

import logging
import signal
import threading
from pathlib import Path
from typing import Annotated

import typer

from judder.core.errors import JudderError

_USUAL_CONFIG = Path("fleet.yaml")


def fleet(
    config: Annotated[
        Path | None,
        typer.Option("--config", "-c", metavar="FILE", help="By default fleet.yaml, if it exists."),
    ] = None,
    broker: Annotated[
        str | None, typer.Option(metavar="HOST[:PORT]", help="By default this computer's.")
    ] = None,
    port: Annotated[int | None, typer.Option(help="The page's; by default 8473.")] = None,
) -> None:
    """Serve one page for every site that sends to a broker."""
    from pydantic import ValidationError

    from judder.edge.config.explain import explain
    from judder.edge.config.fleet import FleetConfig
    from judder.edge.config.load import load_as
    from judder.edge.web.fleet.server import run_fleet

    path = config or (_USUAL_CONFIG if _USUAL_CONFIG.exists() else None)
    start = "docs/fleet.md has an example"
    given = (load_as(path, FleetConfig, start) if path else FleetConfig()).model_dump()
    if broker:
        host, _, number = broker.partition(":")
        given["mqtt"] |= {"host": host, "port": number or None}
    if port is not None:
        given["page"]["port"] = port
    try:
        settings = FleetConfig.model_validate(given)
    except ValidationError as error:
        raise JudderError(explain(error)) from None
    logging.basicConfig(level=logging.INFO, format="%(levelname)s: %(message)s")
    stop = threading.Event()
    for signalled in (signal.SIGTERM, signal.SIGINT):
        signal.signal(signalled, lambda *_: stop.set())
    run_fleet(settings, stop)
