"""Which device node a serial board has now: USB boards come back under other names."""

import glob
import os
from pathlib import Path

from serial.tools import list_ports

from judder.edge.sources.base import SourceError

Identity = tuple[int, int, str, str]  # vendor, product, serial number, interface


class PortFinder:
    def __init__(self, pattern: str) -> None:
        self._pattern = pattern
        self._identity: Identity | None = None

    def find(self) -> str:
        """The board that was here before, known by its serial number, or else the named port."""
        boards = _usb_boards()
        known = [device for device, identity in boards.items() if identity == self._identity]
        if len(known) == 1 and not self._pattern.startswith("/dev/serial/"):  # udev knows better
            return known[0]
        device = self._named()
        identity = boards.get(os.path.realpath(device))
        # Cheap clones share one serial number, which then tells nothing.
        self._identity = identity if list(boards.values()).count(identity) == 1 else None
        return device

    def _named(self) -> str:
        if not glob.has_magic(self._pattern) or Path(self._pattern).exists():
            return self._pattern
        matches = sorted(glob.glob(self._pattern))  # noqa: PTH207 (Path.glob takes no root)
        if not matches:
            raise SourceError(f"no port matches {self._pattern}; check the cable and the port")
        if len(matches) > 1:
            raise SourceError(f"{self._pattern} matches {', '.join(matches)}; name one as the port")
        return matches[0]


def _usb_boards() -> dict[str, Identity | None]:
    try:
        ports = list_ports.comports()
    except (OSError, TypeError, ValueError):  # a device went away while sysfs was being read
        return {}
    return {
        port.device: (
            port.vid,
            port.pid,
            port.serial_number,
            (port.location or "").partition(":")[2],
        )
        for port in ports
        if port.serial_number
    }
