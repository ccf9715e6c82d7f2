"""A thread that reads one source into a backlog, and reopens the source when it fails."""

import logging
import threading
import time
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from judder.core.errors import JudderError
from judder.edge.broker.endpoint import Endpoint, own_client_id
from judder.edge.config.site import SiteConfig, inputs
from judder.edge.config.sources import SnapshotConfig
from judder.edge.daemon.backlog import Arrival, Backlog
from judder.edge.instrument.scale import GravityWatch
from judder.edge.outputs.retrying import FIRST_WAIT_S, keep_trying
from judder.edge.sources.base import (
    BLOCK_S,
    PROMPT_BLOCK_S,
    BadSnapshotError,
    Block,
    Receipt,
    SilenceError,
    SourceError,
)
from judder.edge.sources.factory import make_source
from judder.edge.sources.rhythm import Rhythm
from judder.edge.store import Store
from judder.edge.store.snapshots import SnapshotLedger

LONGEST_WAIT_S = 5.0
SOUND_AFTER_S = 2.0  # a snapshot source that stays open so long has mended, though nothing has come
MAX_REFUSALS = 1000  # that wait to be told of

log = logging.getLogger(__name__)


class Intake:
    def __init__(
        self, name: str, site: SiteConfig, wake: threading.Event, store: Store | None = None
    ) -> None:
        """Raises JudderError if it is a file that cannot be read. A device may come later.

        With no store, as for a trial, it knows nothing of earlier runs and leaves no trace.
        """
        self.name, self.config = name, site.sources[name]
        self.snapshots = isinstance(self.config, SnapshotConfig)
        self.failure = ""
        """Why no samples come, until they do again."""
        self.failed_at_s = 0.0
        self.fatal = False
        self.eager = False
        """An alarm may be a frame away: read short blocks, and wake the analysis for each."""
        self.concern = ""
        self.scaled = True
        self.refusals: deque[str] = deque(maxlen=MAX_REFUSALS)
        """Why snapshots were passed over, until someone has been told."""
        self.last_refusal = ""
        """Since the last sound snapshot."""
        self.rate_hz = store.clocks.rate_hz(self.config) if store else None
        self.gaps = 0
        """How often the source itself has lost samples."""
        self.expected_from_s = 0.0
        """When samples were first due, on the monotonic clock."""
        self.channel_count: int | None = None
        self._ledger = _ledger(name, site, store) if store else None
        self._rhythm = self._ledger.rhythm() if self._ledger else Rhythm()
        self._unsettled: list[Receipt] = []
        self._needs, broker = _needs(name, site)
        client_id = _client_id(name, site, store) if store else ""
        self._source = make_source(
            self.config, self.rate_hz, self._needs[0], self._ledger, broker, client_id
        )
        self.live = self._source.live
        self.replay = not (self.live or self.snapshots)
        """It reads recordings, and ends with the last."""
        self._wake, self._backlog, self._gravity = wake, Backlog(self.live), GravityWatch()
        self._latest: Arrival | None = None
        self._stopping, self._judged = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name=f"source {name}", daemon=True)
        self._ended = False
        if self.replay:
            self._source.open()
            with suppress(EOFError):
                if block := self._source.read(PROMPT_BLOCK_S):
                    self.channel_count = len(block.samples)
                    self._put(block)

    def suits(self, site: SiteConfig) -> bool:
        """Whether it can go on reading under another config."""
        same = site.sources[self.name] == self.config and not self.fatal
        return same and _needs(self.name, site)[0] == self._needs

    def start(self, replacing: bool = False) -> None:
        """`replacing`: the pipelines hold the end of another stream under this source's name."""
        self._backlog.after_gap = replacing
        self.expected_from_s = time.monotonic() + getattr(self.config, "settle_s", 0.0)
        self._thread.start()

    def stop(self) -> None:
        """Asks the thread to end; `join` waits for it."""
        self._stopping.set()
        self._judged.set()
        self._backlog.close()

    def join(self) -> None:
        if self._thread.is_alive():
            self._thread.join(3)

    @property
    def empty(self) -> bool:
        return not self._backlog

    @property
    def due(self) -> bool:
        """The backlog should not wait for the next tick."""
        prompt = self.eager or self.snapshots or self._ended
        return not self.empty and (prompt or self._backlog.due)

    @property
    def finished(self) -> bool:
        """No block is left, and none will come."""
        return self._ended and self.empty

    @property
    def shed_s(self) -> float:
        """How much was dropped because the analysis fell behind."""
        return self._backlog.shed_s

    @property
    def interval_s(self) -> float | None:
        """The usual time between snapshots, as the config states it or as it has been learned."""
        return getattr(self.config, "every_s", None) or self._rhythm.usual_s

    def take(self) -> list[Arrival]:
        return self._backlog.take()

    def add_receipts(self, arrivals: Iterable[Arrival]) -> None:
        """Of snapshots that go to be judged."""
        for arrival in arrivals:
            if receipt := arrival.block.receipt:
                self._unsettled.append(receipt)
                self._rhythm.add(receipt.came_ns / 1e9)

    @property
    def unsettled(self) -> bool:
        """Some snapshots have been judged, and their receipts are not yet stored."""
        return bool(self._unsettled)

    def store_receipts(self) -> None:
        if self._ledger:
            self._ledger.keep(self._unsettled, self._rhythm)

    def settled(self) -> None:
        """The transaction that holds the receipts has been committed."""
        self._unsettled = []

    def read_on(self) -> None:
        """The last snapshot has been judged, and stored if the disk allows."""
        self._judged.set()

    def _run(self) -> None:
        while not (self._stopping.is_set() or self._ended):
            keep_trying(self._stream, lambda _: None, self._stopping, LONGEST_WAIT_S)
            self._wake.set()
            self._stopping.wait(FIRST_WAIT_S)
        self._ended = True
        self._wake.set()

    def _stream(self) -> None:
        """From one opening of the source to its failure. Raises if that gave nothing."""
        before, over = self._latest, False
        try:
            self._source.open()
            sound_at_s = time.monotonic() + SOUND_AFTER_S
            while not self._stopping.is_set():
                self._read()
                if self.snapshots and time.monotonic() > sound_at_s:
                    self.failure = ""
        except EOFError:
            over = True
        except Exception as error:  # a driver's surprise must end in a retry, not in silence
            self._fail(error)
            over = self.fatal
            if self._latest is before and not over:
                raise
        finally:
            self._end_run()
            with suppress(Exception):
                self._source.close()
            self._ended = over

    def _read(self) -> None:
        try:
            block = self._source.read(PROMPT_BLOCK_S if self.eager else BLOCK_S)
        except BadSnapshotError as error:
            self.last_refusal = str(error).encode(errors="replace").decode()
            self.refusals.append(self.last_refusal)
        except SilenceError as error:
            self._fail(error)
            self._end_run()
        else:
            if block:
                self._judged.clear()
                self._put(block)
                self.failure = self.last_refusal = ""
                # The broker keeps a message, and those behind it, until its source reads on.
                if self._ledger and self.live and not self._stopping.is_set():
                    self._judged.wait()

    def _end_run(self) -> None:
        """Tell the pipelines that no more follows, so that they judge the unfinished frame."""
        if self._latest and not self._latest.block.last and self.live:
            block = self._latest.block
            end_s = block.start_s + block.duration_s
            self._put(
                replace(block, samples=block.samples[:, :0], start_s=end_s, gap=False, last=True)
            )

    def _fail(self, error: Exception) -> None:
        log.debug("source %s failed", self.name, exc_info=True)
        explained = isinstance(error, JudderError)
        if not self.failure:
            self.failed_at_s = time.monotonic()
        self.failure = f"sources.{self.name}: {error if explained else repr(error)}"
        self.fatal = self.replay or (explained and not isinstance(error, SourceError))

    def _put(self, block: Block) -> None:
        block = self._gravity.checked(block)
        self._latest = arrival = Arrival.now(block)
        self.gaps += block.gap
        self.rate_hz, self.concern, self.scaled = block.rate_hz, block.concern, block.scaled
        self._backlog.put(arrival)
        if self.due:
            self._wake.set()


def _needs(name: str, site: SiteConfig) -> tuple[tuple[int, object], Endpoint | None]:
    """What the rest of the config asks of a source: its channels, and its broker's settings."""
    kind = site.sources[name].type
    broker = Endpoint(site.mqtt) if site.mqtt and kind == "mqtt" else None
    used = [i for m in site.machines.values() for at, i in inputs(m).values() if at == name]
    channels = max(used, default=0) + 1 if kind in ("folder", "mqtt", "audio") else 1
    return (channels, broker and broker.settings), broker


def _client_id(name: str, site: SiteConfig, store: Store) -> str:
    """It goes by the topic too, since a session keeps its subscriptions."""
    config = site.sources[name]
    if config.type != "mqtt" or not site.mqtt:
        return ""
    own = own_client_id(store.db.uid, f"{site.site}/{name}/{config.topic}")
    return f"{site.mqtt.client_id}-{own[-8:]}" if site.mqtt.client_id else own


def _ledger(name: str, site: SiteConfig, store: Store) -> SnapshotLedger | None:
    config = site.sources[name]
    if config.type != "folder" and config.type != "mqtt":
        return None
    place = str(config.path) if config.type == "folder" else config.topic
    return SnapshotLedger(store.db, name, place, site.sources.keys() - {name})
