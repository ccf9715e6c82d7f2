"""What a server shows: the latest word on each machine, for as long as that can be trusted."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from judder.edge.analysis.framing import LONGEST_FRAME_S
from judder.edge.config.site import SiteConfig
from judder.edge.messages import (
    AlarmMessage,
    Message,
    StateMessage,
    TelemetryMessage,
    now_ms,
)

STALLED_S = 15.0  # thirty ticks of the main loop; a reload that rebuilds prototypes takes fewer
RECENT_S = LONGEST_FRAME_S + 4


@dataclass(frozen=True)
class Machine:
    state: StateMessage
    watched: bool
    """The analysis runs, and its sensors are sound."""
    alarms: list[AlarmMessage]
    """Those that are open."""


class View:
    """The daemon's threads `add` to it, and a server's thread reads it."""

    def __init__(self, config: SiteConfig, ticks: Callable[[], int]) -> None:
        self.config, self.ticks = config, ticks
        self.open_alarms: list[AlarmMessage] = []
        self._states: dict[str, StateMessage] = {}
        self._frames: dict[tuple[str, str], tuple[TelemetryMessage, float]] = {}
        self._blind_from_s: dict[str, float] = {}
        self._last_tick = (ticks(), time.monotonic())

    def add(self, message: Message) -> None:
        if isinstance(message, TelemetryMessage):
            self._frames[message.machine, message.point] = (message, time.monotonic())
        elif isinstance(message, StateMessage):
            self._states[message.machine] = message
            if message.has_sensor_fault:
                self._blind_from_s.setdefault(message.machine, time.monotonic())
            else:
                self._blind_from_s.pop(message.machine, None)

    @property
    def running(self) -> bool:
        if (ticks := self.ticks()) != self._last_tick[0]:
            self._last_tick = (ticks, time.monotonic())
        return time.monotonic() - self._last_tick[1] < STALLED_S

    def machine(self, name: str) -> Machine:
        """Any name will do. One that nobody watches is `unavailable`."""
        alarms = [alarm for alarm in self.open_alarms if alarm.machine == name]
        if state := self._current(name):
            return Machine(state, not state.has_sensor_fault, alarms)
        reason = "judder is not watching this machine"
        last = self._states.get(name) or StateMessage.before_any_verdict(self.config.site, name, 0)
        failed = {"instrument": "failure", "instrument_reason": reason}
        return Machine(last.unwatched(reason).model_copy(update=failed), False, alarms)

    def frame(self, machine: str, point: str) -> TelemetryMessage | None:
        """The point's latest, unless it or its sensor has failed since."""
        frame, at_s = self._frames.get((machine, point), (None, 0.0))
        if not frame or frame.has_sensor_fault or not self._current(machine):
            return None
        # A silent point sends no frame to say so. Of a blind machine, trust those that still send.
        blind_from_s = self._blind_from_s.get(machine)
        if blind_from_s and at_s < max(blind_from_s, time.monotonic() - RECENT_S):
            return None
        return frame if point in self.config.machines[machine].points else None

    def _current(self, name: str) -> StateMessage | None:
        state = self._states.get(name)
        fresh = state and state.valid_until_ms > now_ms() and self.running
        return state if fresh and name in self.config.machines else None
