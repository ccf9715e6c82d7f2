"""Which alarm events a person hears of, and how often."""

import hashlib
import threading
import time
from collections import deque
from contextlib import suppress

from judder.edge.analysis.findings import Priority
from judder.edge.config.network import NotifyConfig
from judder.edge.config.site import SiteConfig
from judder.edge.messages import AlarmMessage, Message, now_ms
from judder.edge.outputs.base import Services, Troubles
from judder.edge.outputs.notify.service import Service
from judder.edge.outputs.retrying import keep_trying
from judder.edge.outputs.wording import Note, digest, single, urgency
from judder.edge.store import StoreError

BURST, BURST_S = 6, 600.0  # one machine's bad ten minutes; more is a flood
DIGEST_S = 60.0  # between the digests of a flood
URGENT_DIGEST_S = 10.0
GATHER_S = 0.5  # what one cause raises, such as a board that is unplugged, comes within this
LONGEST_WAIT_S = 30.0  # between two attempts; mail servers ban those who knock much faster
MAX_EVENTS = 2000  # in one digest
MAX_CLOSING_S = 30.0


class Recipient:
    def __init__(self, key: str, config: NotifyConfig) -> None:
        url = config.read_url(key)
        self.service = Service(key, url)
        self.name = f"notify {hashlib.sha256(url.encode()).hexdigest()[:8]}"
        self.settings = config

    def check(self, config: SiteConfig, daemon_runs: bool) -> str:
        self.service.send(Note(f"{config.site}: a test", "`judder check` has sent this."))
        return f"{self.service}: sent a test message"

    def open(self, config: SiteConfig, services: Services) -> "Notifier":
        return Notifier(self, config, services)


class Notifier:
    def __init__(self, recipient: Recipient, config: SiteConfig, services: Services) -> None:
        self._config, self._service = recipient.settings, recipient.service
        self._outbox, self._troubles = services.store.outbox, Troubles(services.report)
        self._cursor = self._outbox.cursor(recipient.name)
        self._unstored: deque[AlarmMessage] = deque(maxlen=MAX_EVENTS)
        self._done: dict[str, None] = {}
        """The ids of the latest events dealt with, since the disk may not have kept that."""
        self._sent_s: deque[float] = deque(maxlen=BURST)
        self._failing = False
        self._news, self._closing = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="notify", daemon=True)
        self.configure(config)
        self._thread.start()

    def configure(self, config: SiteConfig) -> None:
        self._page_url = self._config.link or (config.page.url if config.page else "")

    def publish(self, message: Message) -> None:
        if isinstance(message, AlarmMessage):
            self._unstored.append(message)
            self._news.set()

    def deliver(self) -> None:
        self._news.set()

    def close(self, patience_s: float) -> None:
        """A service that has been answering gets the time that a slow mail server takes."""
        self._closing.set()
        self._news.set()
        self._thread.join(patience_s if self._failing else MAX_CLOSING_S)

    def _run(self) -> None:
        wait_s: float | None = 0.0

        def send() -> None:
            nonlocal wait_s
            wait_s = self._send_due()

        while not self._closing.is_set():
            self._news.wait(wait_s)
            self._closing.wait(GATHER_S)
            self._news.clear()
            keep_trying(send, self._failed, self._closing, LONGEST_WAIT_S)
        with suppress(Exception):  # what is left stays in the outbox
            self._send_due()

    def _failed(self, problem: str) -> None:
        self._failing = True
        self._troubles.add(f"{problem}; its messages wait in the outbox")

    def _send_due(self) -> float | None:
        """Returns how long it is until more may be due, if any is waiting."""
        stored = self._cursor.pending(limit=MAX_EVENTS)
        known = {e.id: e for e in (*self._unstored.copy(), *(event for _, event in stored))}
        events = [event for event in known.values() if event.id not in self._done]
        wanted = self._wanted(events)
        if wanted and (wait_s := self._hold_s(wanted)) > 0:
            return wait_s
        # After a failure too, or a message that the service will never take would block the rest.
        if len(wanted) > max(1, 0 if self._failing else self._allowance()):
            self._send(digest(wanted, self._page_url), wanted)
        else:
            for event in wanted:
                self._send(single(event, self._page_url), [event])
        self._finish(events)
        with suppress(StoreError):
            self._cursor.delivered([number for number, _ in stored])
        return 0.0 if len(stored) == MAX_EVENTS else None

    def _wanted(self, events: list[AlarmMessage]) -> list[AlarmMessage]:
        """A shelf that has come since an event covers it too."""
        shelved_until_ms = {event.alarm_id: event.shelved_until_ms for event in events}
        awake = [e for e in events if shelved_until_ms[e.alarm_id] <= now_ms()]
        return [e for e in awake if self._is_news(e) or self._ends_news(e)]

    def _is_news(self, event: AlarmMessage) -> bool:
        return (
            event.calls_for_attention
            and urgency(event).rank >= Priority(self._config.priority).rank
        )

    def _ends_news(self, event: AlarmMessage) -> bool:
        if event.event != "cleared":
            return False
        earlier = [e for e in self._unstored.copy() if e.alarm_id == event.alarm_id]
        return any(map(self._is_news, earlier + self._outbox.of_alarm(event.alarm_id)))

    def _allowance(self) -> int:
        return BURST - sum(time.monotonic() - sent_s < BURST_S for sent_s in self._sent_s)

    def _hold_s(self, events: list[AlarmMessage]) -> float:
        if self._allowance() or self._closing.is_set():
            return 0.0
        urgent = any(event.active and urgency(event) == Priority.URGENT for event in events)
        return self._sent_s[-1] + (URGENT_DIGEST_S if urgent else DIGEST_S) - time.monotonic()

    def _send(self, note: Note, events: list[AlarmMessage]) -> None:
        self._service.send(note)
        self._sent_s.append(time.monotonic())
        self._failing = False
        self._troubles.clear()
        self._finish(events)

    def _finish(self, events: list[AlarmMessage]) -> None:
        self._done |= dict.fromkeys(event.id for event in events)
        self._done = dict.fromkeys(list(self._done)[-2 * MAX_EVENTS :])
