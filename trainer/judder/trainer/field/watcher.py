"""A machine's pipeline and its alarms, as `judder run` joins them, with no store and no clock."""

from judder.core.model.file import Model
from judder.edge.alarms.alarm import AlarmEvent
from judder.edge.alarms.tracker import AlarmTracker
from judder.edge.analysis.pipeline import Pipeline
from judder.edge.analysis.policy import POLICY, Policy
from judder.edge.analysis.readings import Context, Controller, Reading
from judder.edge.config.machine import Limits, MachineConfig
from judder.edge.sources.base import Block

SOURCE = "source"
# Level alarms are true alarms, and a random machine may earn one: simulations are about the rest.
NO_LEVEL_LIMITS = Limits(zones=(1e3, 1e3, 1e3))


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
