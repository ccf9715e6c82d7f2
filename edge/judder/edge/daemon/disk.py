"""Writes that the daemon can live without, and whether the disk takes them."""

import threading
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field

from judder.edge.store import StoreError
from judder.edge.store.database import Database
from judder.edge.store.folder import FileRefusedError


@dataclass
class _Batch:
    thread: int = field(default_factory=threading.get_ident)
    transaction: ExitStack = field(default_factory=ExitStack)
    refusal: StoreError | None = None


class Disk:
    def __init__(self, db: Database) -> None:
        self.trouble = ""
        """Why the last write failed, until housekeeping has seen it."""
        self._db = db
        self._batch: _Batch | None = None

    @property
    def batching(self) -> bool:
        """This thread is within `keep_together`."""
        batch = self._batch
        return batch is not None and batch.thread == threading.get_ident()

    def keep(self, write: Callable[[], object]) -> bool:
        """Try a write to the state folder. Tells whether it was made."""
        batch = self._batch if self.batching else None
        if batch and batch.refusal:
            return False
        try:
            if batch:
                batch.transaction.enter_context(self._db.transaction())
            write()
        except StoreError as error:
            self.trouble = str(error)
            if batch and not isinstance(error, FileRefusedError):
                batch.refusal = error
            return False
        return True

    def keep_together(self, work: Callable[[], object]) -> bool:
        """Store all of `work`'s database writes or none. Returns whether they were stored.

        The transaction begins with the first write, so that until then nobody waits for the store.
        """

        def run() -> None:
            self._batch = batch = _Batch()
            try:
                with batch.transaction:
                    work()
                    if batch.refusal:
                        raise batch.refusal
            finally:
                self._batch = None

        return self.keep(run)
