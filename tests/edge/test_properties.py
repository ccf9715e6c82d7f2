"""Never green with a fault, and never silent as it worsens, on machines from three origins.

JUDDER_HISTORIES sets how many random histories each origin gets.
"""

import os
import tempfile
from functools import partial

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from tests.machines import FAULTS, RATE_HZ, Recorded, Simulated, Textbook
from tests.plant import Plant, judder
from tests.rig import Rig

HISTORIES = int(os.environ.get("JUDDER_HISTORIES", "3"))
QUICK = settings(
    max_examples=HISTORIES, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
)
PLAIN_DB = 12
NOTICED_S = 20  # by when a fault has filled a pool and gathered its votes
SPEEDS = st.sampled_from([1.0, 0.9, 0.8])


@pytest.fixture(params=["simulated", "textbook", "recorded"])
def origin(request):
    if request.param == "recorded":
        return partial(Recorded, request.getfixturevalue("data"))
    return {"simulated": Simulated, "textbook": Textbook}[request.param]


class History(RuleBasedStateMachine):
    """Whatever has gone before, a plain fault is told. Each word brings a restart."""

    def __init__(self, origin):
        super().__init__()
        self.origin, self.motor = origin, None

    @initialize(
        seed=st.integers(0, 999),
        last=st.tuples(st.sampled_from(FAULTS), SPEEDS),
        learn_s=st.sampled_from([12, 60, 86_400]),
    )
    def commission(self, seed, last, learn_s):
        self.scratch = tempfile.TemporaryDirectory()
        self.plant, self.motor, self.last = Plant(self.scratch.name), self.origin(seed), last
        self.point = {"source": "s", "bearing": "6205"}
        self.config = {"rpm": self.ways()[1], "learn_s": learn_s, "alarm": {"clear_after": 4}}
        self.parts, self.seen_db = [self.motor.run(16)], 0

    def ways(self):
        return [self.motor.rpm, {"min": 0.7 * self.motor.rpm, "max": 1.1 * self.motor.rpm}, None]

    @rule(seconds=st.sampled_from([6, 16]), speed=SPEEDS)
    def run_well(self, seconds, speed):
        self.parts.append(self.motor.run(seconds, speed=speed))

    @rule(
        fault=st.sampled_from(FAULTS),
        size_db=st.integers(-9, 12),
        grows=st.booleans(),
        speed=SPEEDS,
    )
    def run_badly(self, fault, size_db, grows, speed):
        self.parts.append(self.motor.run(16, fault, (size_db - 15 * grows, size_db), speed))
        self.seen_db = max(self.seen_db, size_db)

    @rule()
    def stop(self):
        self.parts.append(self.motor.stop(4))

    @rule()
    def restart(self):
        if self.parts:
            path = self.plant.wav("s.wav", *(part[None] for part in self.parts), rate_hz=RATE_HZ)
            pump = {"points": {"de": self.point}, **self.config}
            self.plant.configure(
                sources={"s": {"type": "file", "paths": path}}, machines={"pump": pump}
            )
            self.parts = []
            with self.plant.running(until_it_ends=True):
                pass

    @rule(
        word=st.sampled_from(
            [
                "alarms acknowledge pump",
                "alarms shelve pump",
                "alarms label pump healthy",
                "alarms label pump worn",
                "confirm",
                "undo",
            ]
        )
    )
    def say(self, word):
        self.restart()
        judder(*word.split(), "-c", self.plant.path)  # refused if there is nothing to say it of

    @rule(
        fault=st.sampled_from(FAULTS),
        size_db=st.integers(0, 12),
        word=st.sampled_from(
            ["acknowledge pump", "shelve pump", "label pump healthy", "label pump worn"]
        ),
    )
    def answer_an_alarm(self, fault, size_db, word):
        self.run_badly(fault, size_db, False, 1.0)
        self.say(f"alarms {word}")

    @rule()
    def relearn(self):
        self.say("relearn")
        self.run_well(16, 1.0)

    @rule(way=st.integers(0, 2), bearing=st.booleans(), learn_s=st.sampled_from([12, 86_400]))
    def edit_the_config(self, way, bearing, learn_s):
        self.restart()
        self.config |= {"rpm": self.ways()[way], "learn_s": learn_s}
        self.point = {"source": "s"} | ({"bearing": "6205"} if bearing else {})

    def teardown(self):
        if self.motor is None:
            return
        with self.scratch:
            self.restart()
            (fault, speed), size_db = self.last, self.seen_db + PLAIN_DB
            self.parts = [self.motor.run(NOTICED_S + 10, fault, size_db, speed)]
            self.restart()
            events = [
                m for m in self.plant.said("/alarm", kind="machine") if m["t_s"] and m["active"]
            ]
            assert any(not (m["acknowledged"] or m["shelved_until_ms"]) for m in events)
            late = [m["condition"] for m in self.plant.said("/telemetry") if m["t_s"] > NOTICED_S]
            assert late and set(late) <= {"warning", "alarm"}
            assert self.plant.said("/state")[-1]["condition"] in ("warning", "alarm")


def test_after_any_history_a_plain_fault_is_never_healthy_and_is_told(origin):
    run_state_machine_as_test(
        partial(History, origin), settings=settings(QUICK, stateful_step_count=8)
    )


def test_as_a_fault_grows_its_priority_never_falls_and_it_keeps_its_name(origin):
    @QUICK
    @given(
        st.integers(0, 999),
        st.sampled_from(["outer_race", "unbalance"]),
        st.floats(-24, -18),
        st.sampled_from([12, None]),
    )
    def check(seed, fault, first_db, learn_s):
        motor = origin(seed)
        rig = Rig(rate_hz=RATE_HZ, rpm=motor.rpm, learn_s=learn_s)
        rig.feed(motor.run(16))
        # Each size is judged afresh too, since an alarm would hide a verdict that went back.
        verdicts = []
        for size_db in np.arange(first_db, 45, 6):
            findings = rig.feed(motor.run(12, fault, size_db))[-1].findings
            verdicts.append(
                (findings[0].priority.rank, findings[0].diagnosis == fault)
                if findings
                else (0, False)
            )
        ranks, named = zip(*verdicts, strict=True)
        assert list(ranks) == sorted(ranks) and list(named) == sorted(named), verdicts
        [alarm] = rig.tracker.machine_alarms
        assert (alarm.diagnosis, alarm.priority.rank) == (fault, ranks[-1])
        assert named[-1] and ranks[-1] >= 2
        assert [e.event for e in rig.events if e.alarm.kind == "machine"].count("raised") == 1

    check()
