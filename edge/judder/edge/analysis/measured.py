"""What is known of one frame of one point, before anything is named."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from judder.core.dsp.levels import Levels
from judder.core.features.observation import Frame, Pool
from judder.core.speed.harmonics import Speed
from judder.edge.analysis.baseline.comparison import Change
from judder.edge.analysis.baseline.reference import Baseline
from judder.edge.analysis.duty import Duty, Measurement
from judder.edge.analysis.framing import Cut
from judder.edge.analysis.gate import Motion
from judder.edge.analysis.policy import Policy
from judder.edge.analysis.readings import OpState
from judder.edge.instrument import Health, Status

LEAST_OBSERVED_S = 0.079  # 2,048 samples at 25.6 kHz; shorter spectra are too coarse to compare


@dataclass(frozen=True, eq=False)
class Measured:
    frame: Frame
    cut: Cut
    duty: Duty
    health: Health
    levels: Levels
    op_state: OpState
    since_s: float
    """Since the frame before."""
    motion: Motion = field(default=Motion())
    wary: bool = False
    """What has been learned so far may be only the hall, beside a machine that is yet to start."""
    pool: Pool | None = None
    measurement: Measurement | None = None
    """None where the frame is not to be judged."""
    change: Change | None = None
    """None also where no baseline is in force."""

    @property
    def speed(self) -> Speed | None:
        return self.measurement.observed.speed if self.measurement else None

    @property
    def steady(self) -> bool:
        return self.op_state in (OpState.STEADY, OpState.UNLEARNED)

    @property
    def usable(self) -> bool:
        """What the signal shows is really there, though there may be more."""
        health = self.health
        return health.status == Status.OK or health.under_reads or health.by_comparison

    def unjudged(self, op_state: OpState) -> Self:
        return replace(self, op_state=op_state, pool=None, measurement=None, change=None)

    def is_loud(self, baselines: Sequence[Baseline], policy: Policy, usual_g: float = 0.0) -> bool:
        """Starts and stops are quieter than running, so the gate cannot hide what is louder than
        the quietest state, and than the running that it has left, at `usual_g`."""
        least_g = 10 ** (min((baseline.rms_db for baseline in baselines), default=np.inf) / 20)
        loud_g = max(least_g, usual_g) * 10 ** (self.motion.loud_db(policy) / 20)
        return bool(self.levels.acc_rms_g > loud_g)
