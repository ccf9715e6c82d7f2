"""A machine's pipeline and its alarms, as `judder run` joins them, with no store and no clock."""

from collections.abc import Iterable

from judder.core.dsp.levels import measure_levels
from judder.core.dsp.signal import Floats
from judder.core.dsp.spectra import Spectrum
from judder.core.model.file import Model
from judder.edge.alarms.alarm import AlarmEvent
from judder.edge.alarms.tracker import AlarmTracker
from judder.edge.analysis.pipeline import Pipeline
from judder.edge.analysis.policy import POLICY, Policy
from judder.edge.analysis.readings import Context, Controller, Reading
from judder.edge.config.machine import Limits, MachineConfig
from judder.edge.sources.base import Block

SOURCE = "source"
DEFAULT_LEARN_S: float = MachineConfig.model_fields["learn_s"].default


def sound_gain(records: Iterable[tuple[Floats, float | None]], rate_hz: float) -> float:
    """What brings a random machine within zone A, as a new one is. A rougher one would earn a
    level alarm, and that would be a true one. Each record comes with its rpm."""
    zones = Limits().zones_mm_s
    levels = (measure_levels(r, Spectrum.of(r, rate_hz), rpm, zones) for r, rpm in records)
    return min(zones[0] / max(level.vel_rms_mm_s for level in levels), 1.0)


class Watcher:
    def __init__(
        self, machine: MachineConfig, model: Model, policy: Policy = POLICY, learns: bool = True
    ) -> None:
        self.pipeline = Pipeline(machine, model, learns=learns, policy=policy)
        self.tracker = AlarmTracker(machine.alarm, policy=policy)
        self.events: list[AlarmEvent] = []
        self.judged_s = 0.0

    def feed(self, block: Block, controller: Controller = Controller()) -> list[Reading]:  # noqa: B008
        def context() -> Context:
            return Context(controller, self.tracker.changed, may_idle=True)

        readings = []
        for frame in filter(None, self.pipeline.feed(SOURCE, block, context)):
            self.events += self.tracker.observe(frame)
            self.judged_s = frame[0].analysed_s
            readings += frame
        return readings
