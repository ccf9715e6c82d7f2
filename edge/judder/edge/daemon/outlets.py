"""The daemon's ways out, the broker and the page, started and replaced as the config asks."""

import json
import time
from contextlib import ExitStack
from importlib.metadata import version
from typing import Any, Literal

from judder.edge.config.site import SiteConfig
from judder.edge.daemon.announcer import Announcer, packet_for
from judder.edge.daemon.inbox import Inbox
from judder.edge.daemon.plan import Plan
from judder.edge.messages import StatusMessage, now_ms
from judder.edge.outputs.homeassistant import discovery
from judder.edge.outputs.mqtt.connection import Packet
from judder.edge.outputs.mqtt.link import Link
from judder.edge.store import Store

SWITCH_PATIENCE_S = 2.0


class Outlets:
    def __init__(self, store: Store, announcer: Announcer, inbox: Inbox) -> None:
        self._store, self._announcer, self._inbox = store, announcer, inbox
        self._page = ExitStack()
        self._entities: set[str] = set()
        self.details: dict[str, Any] = {}
        """Further fields of the status."""
        self._version = version("judder")
        self._started_s = time.monotonic()

    def serve_page(self, config: SiteConfig) -> None:
        """Raises JudderError if the page cannot be served."""
        self._page.close()
        if config.page:
            from judder.edge.web.page.server import serving  # a site with no page never loads it

            self._page.enter_context(serving(config, config.page))

    def moves(self, plan: Plan) -> bool:
        """Whether the plan needs another connection than the one there is."""
        link = self._announcer.link
        if link is None or plan.endpoint is None:
            return link is not None or plan.endpoint is not None
        return link.endpoint.settings != plan.endpoint.settings

    def connect(self, plan: Plan) -> None:
        config, announcer = plan.config, self._announcer
        announcer.prefix = config.prefix
        topics = self._inbox.configure(config)
        if plan.endpoint and announcer.link is None:
            announcer.link = Link(
                plan.endpoint,
                plan.endpoint.config.client_id or f"judder-{self._store.db.uid}",
                self._store.outbox,
                lambda: packet_for(self.status("lost"), config.prefix),
                self._inbox.receive,
                announcer.notice,
            )
        if announcer.link:
            announcer.link.subscribe(topics)
            self._introduce(config, announcer.link)

    def _introduce(self, config: SiteConfig, link: Link) -> None:
        """To Home Assistant. An empty retained message removes an entity that has gone."""
        entities = discovery(config) if config.mqtt and config.mqtt.home_assistant else {}
        for topic in self._entities - entities.keys():
            link.send(Packet(topic, "", retain=True))
        for topic, entity in entities.items():
            link.send(Packet(topic, json.dumps(entity), retain=True))
        self._entities = set(entities)

    def disconnect(self, patience_s: float = SWITCH_PATIENCE_S) -> None:
        self._announcer.publish(self.status("stopped"))
        if self._announcer.link:
            self._announcer.link.close(patience_s)
            self._announcer.link = None

    def close(self, patience_s: float) -> None:
        self._page.close()
        self.disconnect(patience_s)

    def status(self, status: Literal["online", "stopped", "lost"]) -> StatusMessage:
        return StatusMessage(
            ts=now_ms(),
            site=self._store.site,
            status=status,
            version=self._version,
            uptime_s=time.monotonic() - self._started_s,
            outbox=self._store.outbox.cursor("mqtt").count() + self._announcer.unstored,
            **self.details,
        )
