"""A site's page, with its own connection to the store."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from judder.edge.config.network import PageConfig
from judder.edge.config.site import SiteConfig
from judder.edge.store import Store
from judder.edge.store.history import Live
from judder.edge.web.listener import listening
from judder.edge.web.page.api import Api
from judder.edge.web.page.downloads import Downloads
from judder.edge.web.page.lookup import Lookup
from judder.edge.web.page.pages import TEMPLATES, Pages


@contextmanager
def serving(
    config: SiteConfig, page: PageConfig, live: Mapping[tuple[str, str], Live]
) -> Iterator[None]:
    """`live` is the daemon's, which goes on changing it."""
    with Store(config.state_dir, config.site) as store:
        lookup = Lookup(config, store, live)
        routes = [*Pages(lookup).routes, *Api(lookup).routes, *Downloads(lookup).routes]
        with listening(routes, page, TEMPLATES.policy):
            yield
