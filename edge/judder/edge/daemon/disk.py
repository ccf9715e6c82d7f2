"""Writes that the daemon can live without, and whether the disk takes them."""

from collections.abc import Callable

from judder.edge.store import StoreError


class Disk:
    def __init__(self) -> None:
        self.trouble = ""
        """Why the last write failed, until housekeeping has seen it."""

    def keep(self, write: Callable[[], object]) -> bool:
        """Try a write to the state folder. Tells whether it was made."""
        try:
            write()
        except StoreError as error:
            self.trouble = str(error)
            return False
        return True
