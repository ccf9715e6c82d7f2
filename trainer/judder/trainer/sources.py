"""Where training data comes from: a CSV, a folder per label, or what a site has been taught."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from judder.core.errors import JudderError
from judder.core.recordings.manifest import Entry, read_manifest


def read_list(path: Path, rate_hz: float | None, labelled: bool = False) -> list[Entry]:
    """`rate_hz` is for the recordings whose rate the list does not give."""
    return [replace(e, rate_hz=e.rate_hz or rate_hz) for e in read_manifest(path, labelled)]


def own_model(site: Path | None, machine: str | None) -> Path:
    """The model file that a site's config gives a machine."""
    if site is None:
        raise JudderError("name the model with --model, or give a --site whose config names one")
    from judder.edge.cli.site import pick_machine
    from judder.edge.config.load import load_config

    config = load_config(site)
    name = pick_machine(config, machine)
    if (path := config.model_of(name)) is None:
        raise JudderError(
            f"{name} uses the built-in model, which learns its examples with no adapting; "
            "name a cgml model with --model"
        )
    return path


@contextmanager
def listed(
    data: Path | None, site: Path | None, machine: str | None, rate_hz: float | None
) -> Iterator[list[Entry]]:
    """The recordings, whose files last as long as the context."""
    if data is None and site is None:
        raise JudderError(
            "give the recordings: --data with a CSV or folder, or --site with a config"
        )
    entries = read_list(data, rate_hz) if data else []
    if site is None:
        yield entries
        return
    from judder.edge.cli.site import open_site, pick_machine
    from judder.edge.teaching.export import export_support

    with tempfile.TemporaryDirectory() as scratch, open_site(site) as (config, store):
        name = pick_machine(config, machine)
        export_support(store, name, config, Path(scratch), healthy=True)
        yield entries + read_manifest(Path(scratch, "support.csv"))
