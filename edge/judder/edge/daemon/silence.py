"""Noticing that a source gives one machine no readings, and saying why."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from judder.edge.analysis.framing import LONGEST_FRAME_S
from judder.edge.analysis.readings import Reading
from judder.edge.daemon.intake import Intake
from judder.edge.instrument import Health, Status
from judder.edge.sources.rhythm import patience_s

STALE_S = 8.0  # how overdue a frame may be
LOST_S = 3.0  # a USB device that resets is back within this
SNAPSHOTS_LOST_S = 15.0  # a broker that restarts is back within this, and seldom costs a snapshot


@dataclass(frozen=True)
class Silence:
    health: Health
    lasting: bool
    """It has gone on for long enough to raise an alarm."""


class SilenceWatch:
    """Of one source, for one machine. Its times are on the monotonic clock."""

    def __init__(self) -> None:
        self.error = ""
        """Why the analysis has failed, until it gives a frame again."""
        self.heard_s = time.monotonic()
        self._frame_s = LONGEST_FRAME_S
        """Of the frame that is awaited; at first the longest, since a device is slow to open."""

    def resumed(self) -> Self:
        """Under a new config, which may have mended the error, or made the frames longer."""
        self.error, self._frame_s = "", LONGEST_FRAME_S
        return self

    def hear(self, frame: Sequence[Reading]) -> None:
        """A frame has come. One that went unread has no readings."""
        self.heard_s = time.monotonic()
        if frame:
            self.error, self._frame_s = "", frame[0].next_frame_s

    def silence(self, intake: Intake, now_s: float) -> Silence | None:
        overdue_s = now_s - max(self.heard_s + self._frame_s, intake.expected_from_s)
        if self.error:
            return Silence(Health(Status.FAILURE, self.error), not intake.live or overdue_s > 0)
        if intake.snapshots:
            return self._between_snapshots(intake, now_s) if intake.empty else None
        if (failure := intake.failure) and intake.empty:
            lasting = intake.fatal or now_s - intake.failed_at_s > LOST_S or overdue_s > STALE_S
            return Silence(Health(Status.FAILURE, failure), lasting)
        if intake.finished:
            return Silence(Health(reason="the recording has ended"), False)
        if not intake.live or overdue_s < STALE_S:
            return None
        if intake.concern:
            return Silence(Health(Status.OUT_OF_SPEC, intake.concern), True)
        reason = f"sources.{intake.name}: gives no unbroken frame; check the link"
        return Silence(Health(Status.FAILURE, reason), overdue_s > 2 * STALE_S)

    def _between_snapshots(self, intake: Intake, now_s: float) -> Silence | None:
        """The last verdict stands until the next snapshot is overdue, or cannot come."""
        failure, usual_s = intake.failure, intake.interval_s
        if failure and (intake.fatal or now_s - intake.failed_at_s > SNAPSHOTS_LOST_S):
            return Silence(Health(Status.FAILURE, failure), True)
        allowed_s = patience_s(usual_s) + getattr(intake.config, "quiet_s", 0.0)
        if now_s - max(self.heard_s, intake.expected_from_s) < allowed_s:
            return None
        usual = f", and one usually comes every {_span(usual_s)}" if usual_s else ""
        remedy = intake.last_refusal or "check the sensor, its battery and its gateway"
        reason = f"sources.{intake.name}: no sound snapshot for {_span(allowed_s)}{usual}; {remedy}"
        return Silence(Health(Status.FAILURE, reason), True)


def _span(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.3g} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.0f} h"
