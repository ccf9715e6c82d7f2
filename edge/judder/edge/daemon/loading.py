"""Everything that a config calls for, made ready while the old config still runs."""

import threading
from dataclasses import dataclass
from functools import cache

from judder.core.errors import JudderError
from judder.core.model.file import Model
from judder.edge.analysis.pipeline import builtin_model
from judder.edge.config.site import SiteConfig, check_channels
from judder.edge.daemon.announcer import Announcer
from judder.edge.daemon.disk import Disk
from judder.edge.daemon.intake import Intake
from judder.edge.daemon.monitor import Monitor
from judder.edge.daemon.workers.sharing import Workers
from judder.edge.outputs.base import Destination
from judder.edge.outputs.destinations import destinations
from judder.edge.store import Store


@dataclass(frozen=True, eq=False)
class LoadedSite:
    config: SiteConfig
    models: str
    """Their digests."""
    destinations: list[Destination]
    intakes: dict[str, Intake]
    """Those whose config is unchanged are the earlier config's, and go on reading."""
    monitors: dict[str, Monitor]


@dataclass(frozen=True)
class Loader:
    store: Store
    disk: Disk
    announcer: Announcer
    workers: Workers
    wake: threading.Event
    """Set when a source has blocks for the analysis."""

    def load(self, config: SiteConfig, old: LoadedSite | None) -> LoadedSite:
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
            intakes[name] = (
                kept if kept and kept.suits(config) else Intake(name, config, self.wake, self.store)
            )
        check_channels(config, {name: intake.channel_count for name, intake in intakes.items()})
        models, shares = load_models(config), self.workers.assign(config)
        services = self.store, self.disk, self.announcer
        monitors = {
            name: Monitor(name, config, model, shares[name], *services)
            for name, model in models.items()
        }
        digests = dict.fromkeys(model.digest for model in models.values())
        return LoadedSite(config, " ".join(digests), wanted, intakes, monitors)


def load_models(config: SiteConfig) -> dict[str, Model]:
    """By machine. A file that several use is loaded once."""
    load = cache(lambda path: Model.load(path) if path else builtin_model())
    return {name: load(config.model_of(name)) for name in config.machines}
