"""A simulated machine with a sensor board on a pseudo-terminal, to practise commissioning on."""

import os
import time
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from ruamel.yaml import YAML

from judder.core.dsp.signal import Floats
from judder.core.errors import JudderError
from judder.core.machine.faults import ELEMENTS, HEALTHY, ROTOR_FAULTS
from judder.core.simulator import (
    Fault,
    PlantFault,
    PlantSimulator,
    Simulator,
    possible_faults,
    reference_fault,
    reference_machine,
    reference_plant,
    reference_plant_fault,
)
from judder.edge.config.machine import MachineConfig
from judder.edge.config.starters import Starter

RATE_HZ, RPM, BEARING = 12_800, 1797, "6205"
_WRITES_PER_S = 20  # of signal


class PracticePump:
    """One shaft and one sensor."""

    introduction = f"A healthy pump at {RPM} rpm on a {BEARING} bearing."

    def __init__(self) -> None:
        self._simulator = Simulator(reference_machine(), RATE_HZ)
        self._fault: Fault | None = None

    def become(self, typed: str) -> str:
        """Any thread may call it. Returns a sentence for whoever typed."""
        condition, conditions = "_".join(typed.lower().split()), (HEALTHY, *ELEMENTS, *ROTOR_FAULTS)
        if condition not in conditions:
            return f"Type one of: {', '.join(conditions)}. For the other faults, see --machine."
        self._fault = None if condition == HEALTHY else reference_fault(condition)
        return f"The pump's condition is now: {condition}."

    def second(self) -> Floats:
        return self._simulator.run(1, RPM, fault=self._fault)[None]


class PracticeTrain:
    """The machine that `judder init --machine` describes. Its faults add up until a repair."""

    def __init__(self, starter: Starter) -> None:
        (described,) = YAML(typ="safe").load(starter.machine).values()
        self._plant = reference_plant(
            MachineConfig.model_validate(described).train(), described["rpm"]
        )
        self._simulator = PlantSimulator(self._plant, RATE_HZ)
        self._possible = possible_faults(self._plant.train)
        self._faults: dict[tuple[str, str], PlantFault] = {}
        self.introduction = (
            f"A healthy {starter}, as `judder init --machine {starter}` describes it."
        )

    def become(self, typed: str) -> str:
        """Any thread may call it. Returns a sentence for whoever typed."""
        words, _, place = (part.strip() for part in typed.lower().partition(" at "))
        label = "_".join(words.split())
        if label == HEALTHY:
            self._faults = {}
        elif label not in self._possible:
            choices = ", ".join((HEALTHY, *self._possible))
            return f"Type one of: {choices}. To choose where, type `unbalance at motor`."
        elif (place := place or self._possible[label][-1]) not in self._possible[label]:
            return f"Type `{label} at` and one of: {', '.join(self._possible[label])}."
        else:
            fault = reference_plant_fault(self._plant, label, place)
            self._faults = self._faults | {(label, place): fault}
        faults = ", ".join(f"{label} at {place}" for label, place in self._faults)
        return f"The machine's condition is now: {faults or HEALTHY}."

    def second(self) -> Floats:
        return self._simulator.run(1, self._plant.rpm, faults=list(self._faults.values()))


def stream(machine: PracticePump | PracticeTrain, board: int, speed: float) -> None:
    """Write a line of text for each sample, for ever. As on a wire, what is unread is lost."""
    due_s, unsent = time.monotonic(), b""
    while True:
        for part in np.split(machine.second().T, _WRITES_PER_S):
            due_s = max(due_s + 1 / (_WRITES_PER_S * speed), time.monotonic() - 1)
            time.sleep(max(due_s - time.monotonic(), 0))
            # A second's worth is held for a reader that is late, as a board's buffer would.
            unsent = unsent if unsent.count(b"\n") < RATE_HZ * speed else b""
            line = ",".join(["%.4f"] * part.shape[1]) + "\n"
            unsent += (line * len(part) % tuple(part.ravel().tolist())).encode()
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
