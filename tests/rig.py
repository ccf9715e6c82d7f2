"""One machine's pipeline and alarms on the simulated reference machine, with no daemon."""

import numpy as np

from judder.core.dsp.signal import Signal
from judder.core.model.file import Model
from judder.core.simulator import Simulator, reference_fault, reference_machine
from judder.edge.alarms.tracker import AlarmTracker
from judder.edge.analysis.pipeline import Pipeline
from judder.edge.analysis.readings import Context, Controller, Example
from judder.edge.config.machine import MachineConfig
from judder.edge.sources.base import Block

RATE_HZ = 12_800
RPM = 1797
MODEL = Model.load()


class Rig:
    def __init__(self, point=None, rate_hz=RATE_HZ, **settings):
        point = {"source": "s", **({"bearing": "6205"} if point is None else point)}
        config = {"points": {"de": point}, "rpm": RPM, "learn_s": 10, **settings}
        self.config = MachineConfig.model_validate({k: v for k, v in config.items() if v})
        self.pipeline, self.tracker = Pipeline(self.config, MODEL), AlarmTracker(self.config.alarm)
        self.simulator, self.rate_hz = Simulator(reference_machine(), rate_hz), rate_hz
        self.controller, self.changed, self.may_idle = Controller(), False, False
        self.events = []

    def feed(self, samples, start_s=0.0, **block):
        def context():
            return Context(self.controller, self.changed or self.tracker.changed, self.may_idle)

        block = Block(np.atleast_2d(samples).astype(np.float32), self.rate_hz, start_s, **block)
        readings = []
        for frame in self.pipeline.feed("s", block, context):
            self.events += self.tracker.observe(frame)
            readings += frame
        return readings

    def sound(self, seconds, rpm=RPM, *to_rpm, fault=None, **more):
        fault = reference_fault(fault) if isinstance(fault, str) else fault
        return self.simulator.run(seconds, rpm, *to_rpm, fault=fault, **more)

    def run(self, *args, **more):
        return self.feed(self.sound(*args, **more))

    def learned(self):
        assert self.run(10)[-1].learned == 1
        return self

    def example(self, label, fault=None):
        return Example(label, {"de": Signal(self.sound(4, fault=fault)[None], self.rate_hz)}, RPM)

    def story(self, kind="machine"):
        own = [e for e in self.events if e.alarm.kind == kind]
        return [f"{e.event} {e.alarm.priority} {e.alarm.diagnosis}" for e in own]


def said(reading):
    return reading.verdict.condition, reading.verdict.diagnosis


def conditions(readings):
    return {reading.verdict.condition for reading in readings}
