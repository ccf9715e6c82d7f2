"""A site's state folder: one SQLite file, and waveforms as float WAV.

The daemon, the page and the command line each open their own `Store`, at the same time if they
like. Only the daemon and `judder.edge.actions` write.
"""

import shutil
from pathlib import Path
from typing import Self

from judder.edge.store.baselines import Baselines
from judder.edge.store.captures import Captures
from judder.edge.store.clocks import Clocks
from judder.edge.store.database import Database
from judder.edge.store.folder import StoreError
from judder.edge.store.history import History
from judder.edge.store.journal import Journal
from judder.edge.store.lessons import Lessons
from judder.edge.store.outbox import Outbox
from judder.edge.store.overview import Notices, States
from judder.edge.store.votes import Votes

__all__ = ["Store", "StoreError"]


class Store:
    """Threads may share it."""

    def __init__(self, folder: Path, site: str, read_only: bool = False) -> None:
        """`read_only` takes a copy of all but the history, and leaves the folder as it is."""
        self.folder, self.site = folder, site
        self.db = Database(folder, read_only)
        self.outbox = Outbox(self.db)
        self.alarms = Journal(self.db, self.outbox, site)
        self.lessons = Lessons(self.db)
        self.captures = Captures(self.db, folder / "captures")
        self.baselines = Baselines(self.db)
        self.votes = Votes(self.db)
        self.clocks = Clocks(self.db)
        self.history = History(self.db)
        self.trends = self.history.trends
        self.states = States(self.db)
        self.notices = Notices(self.db)

    def used_bytes(self) -> int:
        return self.db.used_bytes() + self.captures.used_bytes()

    def free_bytes(self) -> int:
        return shutil.disk_usage(self.folder).free

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.db.close()
