"""A simulated pump with a sensor board on a pseudo-terminal, to practise commissioning on."""

import os
import time
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from judder.core.errors import JudderError
from judder.core.machine.faults import ELEMENTS, HEALTHY, ROTOR_FAULTS
from judder.core.simulator import Fault, Simulator, reference_fault, reference_machine

RATE_HZ, RPM, BEARING = 12_800, 1797, "6205"
CONDITIONS = (HEALTHY, *ELEMENTS, *ROTOR_FAULTS)
_WRITES_PER_S = 20  # of signal


class PracticePump:
    def __init__(self) -> None:
        self._simulator = Simulator(reference_machine(), RATE_HZ)
        self._fault: Fault | None = None

    def become(self, typed: str) -> str:
        """Any thread may call it. Returns a sentence for whoever typed."""
        condition = "_".join(typed.lower().split())
        if condition not in CONDITIONS:
            return f"Type one of: {', '.join(CONDITIONS)}."
        self._fault = None if condition == HEALTHY else reference_fault(condition)
        return f"The pump's condition is now: {condition}."

    def stream(self, board: int, speed: float) -> None:
        """Write a line of text for each sample, for ever. As on a wire, what is unread is lost."""
        due_s, unsent = time.monotonic(), b""
        while True:
            for part in self._simulator.run(1, RPM, fault=self._fault).reshape(_WRITES_PER_S, -1):
                due_s = max(due_s + 1 / (_WRITES_PER_S * speed), time.monotonic() - 1)
                time.sleep(max(due_s - time.monotonic(), 0))
                # A second's worth is held for a reader that is late, as a board's buffer would.
                unsent = unsent if unsent.count(b"\n") < RATE_HZ * speed else b""
                unsent += "".join(f"{g:.4f}\n" for g in part.tolist()).encode()
                with suppress(BlockingIOError):
                    while unsent:
                        unsent = unsent[os.write(board, unsent) :]


@contextmanager
def plugged_in(link: Path) -> Iterator[int]:
    """The board's end of a new pseudo-terminal, whose other end is found at `link`."""
    if link.is_symlink() and not link.exists():  # left by a run that was killed
        link.unlink()
    board, port = os.openpty()
    try:
        tty.setraw(port)
        os.set_blocking(board, False)
        try:
            link.symlink_to(os.ttyname(port))
        except OSError as error:
            raise JudderError(f"cannot make {link}: {error.strerror}; name another port") from None
        try:
            yield board
        finally:
            link.unlink(missing_ok=True)
    finally:
        os.close(board)
        os.close(port)
