"""Everything that a config calls for, made ready while the old config still runs."""

import threading
from dataclasses import dataclass

from judder.core.errors import JudderError
from judder.core.model.file import Model
from judder.edge.config.site import SiteConfig, check_channels
from judder.edge.daemon.announcer import Announcer
from judder.edge.daemon.intake import Intake
from judder.edge.daemon.monitor import Monitor
from judder.edge.outputs.base import Destination
from judder.edge.outputs.destinations import destinations
from judder.edge.store import Store


@dataclass(frozen=True, eq=False)
class Plan:
    config: SiteConfig
    model: Model
    destinations: list[Destination]
    intakes: dict[str, Intake]
    """Those whose config is unchanged are the old plan's, and go on reading."""
    monitors: dict[str, Monitor]


def make_plan(
    config: SiteConfig, old: Plan | None, store: Store, announcer: Announcer, wake: threading.Event
) -> Plan:
    """Raises JudderError, with nothing changed, if any part is unfit."""
    for key in ("site", "state_dir"):
        if old and getattr(config, key) != getattr(old.config, key):
            raise JudderError(f"{key}: cannot change while judder runs; restart it")
    wanted = destinations(config)
    if config.page:
        config.page.read_token()
    intakes = {}
    for name in config.used_sources:
        kept = old.intakes.get(name) if old else None
        intakes[name] = kept if kept and kept.suits(config) else Intake(name, config, wake, store)
    check_channels(config, {name: intake.channel_count for name, intake in intakes.items()})
    model = Model.load(config.model)
    monitors = {name: Monitor(name, config, model, store, announcer) for name in config.machines}
    return Plan(config, model, wanted, intakes, monitors)
