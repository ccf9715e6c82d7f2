"""Skipping frames of a stopped machine, so that a plant at rest costs next to nothing."""

from collections.abc import Sequence

import numpy as np

from judder.core.dsp.signal import Floats
from judder.edge.analysis.framing import Cut
from judder.edge.analysis.readings import Condition, OpState, Reading
from judder.edge.instrument import Status

_LONGEST_S = 6.5  # three frames in four
_SAME_RATIO = 1.4  # 3 dB


class Idling:
    """For one source of one machine. Any change of level ends it at once."""

    def __init__(self) -> None:
        self._resting: Floats | None = None
        self._skipped_s = 0.0

    def skips(self, cut: Cut) -> bool:
        """Whether this frame may go unread."""
        self._skipped_s += cut.fresh_s
        if self._resting is None or not cut.contiguous or self._skipped_s > _LONGEST_S:
            return False
        now = _sizes(cut)
        return bool(
            np.all((now <= _SAME_RATIO * self._resting) & (self._resting <= _SAME_RATIO * now))
        )

    def note(self, cut: Cut, readings: Sequence[Reading]) -> None:
        """What came of a frame that was read."""
        at_rest = all(
            (r.op_state, r.instrument.status, r.verdict.condition)
            == (OpState.STOPPED, Status.OK, Condition.UNAVAILABLE)
            for r in readings
        )
        self._resting, self._skipped_s = _sizes(cut) if at_rest else None, 0.0


def _sizes(cut: Cut) -> Floats:
    """Each channel's deviation and span."""
    with np.errstate(all="ignore"):  # what is not finite compares as different
        return np.stack([cut.signal.samples.std(axis=1), np.ptp(cut.signal.samples, axis=1)])
