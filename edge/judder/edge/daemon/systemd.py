"""sd_notify(3): one datagram to the service manager, if there is one."""

import os
import socket
from contextlib import suppress


def notify(state: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sock:
            abstract = address.startswith("@")
            sock.sendto(
                state.encode(), socket.MSG_DONTWAIT, f"\0{address[1:]}" if abstract else address
            )
