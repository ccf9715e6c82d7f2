"""What judder publishes: flat JSON objects with fixed keys and types, and never null or NaN.

`python -m judder.edge.messages` prints the JSON Schema that is kept as docs/messages.schema.json.
"""

import json
import time
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, computed_field
from pydantic.json_schema import models_json_schema

from judder.core.machine.faults import DIAGNOSES, UNKNOWN
from judder.edge.alarms.alarm import Event, Kind
from judder.edge.analysis.findings import Priority
from judder.edge.analysis.readings import Condition, OpState

MAX_TEXT_CHARS = 1000  # keeps every message far below any broker's limit
REFRESH_S = 30
VALID_S = 3 * REFRESH_S  # two refreshes may go missing

Instrument = Literal["ok", "failure", "function_check", "out_of_spec", "maintenance"]
INSTRUMENT_WORDS: tuple[Instrument, ...] = (
    "ok",
    "failure",
    "function_check",
    "out_of_spec",
    "maintenance",
)
"""By NE 107 code."""
SITE_LABEL_CODE = 100
NO_TEMPERATURE_C = -273.0

Text = Annotated[str, AfterValidator(lambda text: text[:MAX_TEXT_CHARS])]
Measured = Annotated[float, AfterValidator(lambda value: float(f"{value:.5g}"))]
Seconds = Annotated[float, AfterValidator(lambda value: round(value, 3))]
Severity = Literal["warning", "alarm"]


def now_ms() -> int:
    return time.time_ns() // 1_000_000


class Message(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        json_schema_serialization_defaults_required=True,
    )
    TOPIC: ClassVar[str]
    """Under `<prefix>/<site>/`."""

    ts: int
    """Time of measurement, in Unix milliseconds."""
    site: str

    def topic(self, prefix: str) -> str:
        return f"{prefix}/{self.site}/{self.TOPIC.format_map(self.__dict__)}"


class _Diagnosed(Message):
    machine: str
    diagnosis: str
    """A built-in name, a site's label, `healthy` or `unknown`."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def diagnosis_code(self) -> int:
        """0 healthy, 1 unknown, 2 outer_race, 3 inner_race, 4 ball, 5 cage, 6 unbalance,
        7 misalignment, 8 looseness, 9 bearing, 10 gear_tooth, 11 gear_wear, 12 belt,
        13 vane_pass, 14 cavitation, 15 electrical, 16 overheating, 100 a site's label."""
        return DIAGNOSES.index(self.diagnosis) if self.diagnosis in DIAGNOSES else SITE_LABEL_CODE


class _Judged(_Diagnosed):
    condition: Condition
    op_state: OpState
    instrument: Instrument
    instrument_reason: Text = ""
    evidence: Text = ""
    """Why the condition is what it is, in words."""
    rpm: Measured = 0.0
    """0 where the speed is not known."""
    anomaly_score: Measured = 0.0
    """Distance from the baseline; over 1 is a change."""
    learned_pct: Measured = 0.0
    """How much of this operating state's baseline is learned."""
    provisional: bool = False
    """This operating state's baseline awaits a person's confirmation."""

    @property
    def has_sensor_fault(self) -> bool:
        return self.instrument not in ("ok", "maintenance")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def condition_code(self) -> int:
        """0 healthy, 1 learning, 2 unavailable, 3 warning, 4 alarm."""
        return self.condition.rank

    @computed_field  # type: ignore[prop-decorator]
    @property
    def op_state_code(self) -> int:
        """0 stopped, 1 transient, 2 steady, 3 unlearned."""
        return list(OpState).index(self.op_state)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def instrument_code(self) -> int:
        """Per NAMUR NE 107: 0 ok, 1 failure, 2 function_check, 3 out_of_spec, 4 maintenance."""
        return INSTRUMENT_WORDS.index(self.instrument)


class _Ranked(_Diagnosed):
    component: str = ""
    """`SHAFT` or `SHAFT/BEARING`; the point's name where nothing points to a part."""
    priority: Priority = Priority.NONE
    action: Text = ""
    """What to do, for the fitter."""
    growth_db_per_day: Measured = 0.0
    """How fast the fault grows; 0 where the trend shows no growth."""
    urgent_in_h: Measured = -1.0
    """Hours until `urgent` at the machine's recent duty; -1 where the trend supports none."""
    urgent_in_low_h: Measured = -1.0
    """The low end of its 80 % interval, or -1."""
    urgent_in_high_h: Measured = -1.0
    """The high end of its 80 % interval, or -1."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def priority_code(self) -> int:
        """0 none, 1 watch, 2 plan, 3 urgent."""
        return self.priority.rank


class StatusMessage(Message):
    """The daemon's heartbeat, and its will. Retained."""

    TOPIC = "status"
    status: Literal["online", "stopped", "lost"]
    version: str
    model: str = ""
    """The model file's digest; of several, each one's, with spaces between."""
    uptime_s: Seconds = 0.0
    outbox: int = 0
    """Alarm events that the broker has not accepted yet."""
    shed_s: Seconds = 0.0
    """Running total of the signal dropped because analysis fell behind."""
    gaps: int = 0
    """How often a source has lost samples, as in an overrun or a reconnection."""
    disk_low: bool = False
    """The state folder's disk is nearly full, or refuses writes."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def status_code(self) -> int:
        """0 online, 1 stopped, 2 lost."""
        return ("online", "stopped", "lost").index(self.status)


class StateMessage(_Ranked, _Judged):
    """A machine, as bad as its worst point. Retained."""

    TOPIC = "{machine}/state"
    valid_until_ms: int
    """Past this time, read the condition as `unavailable`."""
    alarm_id: str = ""
    """The worst open machine alarm; empty if there is none."""
    acknowledged: bool = False
    shelved: bool = False
    open_alarms: int = 0
    """How many machine alarms are open. Each but the worst has an `open` topic."""

    @classmethod
    def before_any_verdict(cls, site: str, machine: str, ts: int) -> "StateMessage":
        return cls(
            ts=ts,
            site=site,
            machine=machine,
            condition=Condition.UNAVAILABLE,
            diagnosis=UNKNOWN,
            evidence="no verdict yet",
            op_state=OpState.TRANSIENT,
            instrument="ok",
            valid_until_ms=0,
        )

    def unwatched(self, reason: str) -> "StateMessage":
        """What is left to say when nobody is watching. An open alarm outranks `unavailable`."""
        blind = {"condition": Condition.UNAVAILABLE, "diagnosis": UNKNOWN, "evidence": reason}
        return self if self.alarm_id else self.model_copy(update=blind)


class OpenAlarmMessage(_Ranked):
    """A machine alarm, as it stands, that is not the one in its machine's state. Retained."""

    TOPIC = "{machine}/{rank}/open"
    rank: int
    """From 2. The message holds only while the state's `open_alarms` is at least this."""
    alarm_id: str
    evidence: Text
    acknowledged: bool = False
    shelved: bool = False


class TelemetryMessage(_Judged):
    """One frame of one point. Its condition is that frame's alone, with no persistence."""

    TOPIC = "{machine}/{point}/telemetry"
    point: str
    t_s: Seconds
    """Seconds into the source's stream."""
    rate_hz: Seconds
    """The true sample rate."""
    acc_rms_g: Measured
    acc_peak_g: Measured
    crest_factor: Measured
    kurtosis: Measured
    vel_rms_mm_s: Measured
    iso_zone: str
    """A to D; empty where nobody has stated the unit."""
    temperature_c: Measured = NO_TEMPERATURE_C
    """-273 where the point has none."""
    analysed_s: Seconds
    """Running total of the signal that the model has seen."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def iso_zone_code(self) -> int:
        """0 A, 1 B, 2 C, 3 D; -1 none."""
        return "ABCD".index(self.iso_zone) if self.iso_zone else -1


class AlarmMessage(_Ranked):
    """One event in an alarm's life. Stored first, then sent until the broker accepts it."""

    TOPIC = "{machine}/alarm"
    id: str
    """Of this event, and the same on every resend."""
    seq: int
    """Counts this machine's events from 1. It is 0 while a failed disk cannot store the event."""
    alarm_id: str
    """Of the episode."""
    event: Event
    kind: Kind
    severity: Severity
    point: str
    t_s: Seconds
    """Seconds into the source's stream."""
    evidence: Text
    """Why, in an analyst's words."""
    note: Text = ""
    """What a person wrote, or why the alarm cleared."""
    active: bool
    """False once the alarm has cleared."""
    acknowledged: bool = False
    shelved_until_ms: int = 0
    """While this lies ahead, wake nobody. 0 if the alarm is not shelved."""

    @property
    def place(self) -> str:
        return self.component or self.point

    @property
    def calls_for_attention(self) -> bool:
        return self.event in (Event.RAISED, Event.UPDATED)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def event_code(self) -> int:
        """0 raised, 1 updated, 2 acknowledged, 3 shelved, 4 cleared."""
        return list(Event).index(self.event)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def kind_code(self) -> int:
        """0 machine, 1 instrument."""
        return list(Kind).index(self.kind)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def severity_code(self) -> int:
        """3 warning, 4 alarm, as in `condition_code`."""
        return Condition(self.severity).rank


class NoticeMessage(Message):
    """News for a person: a baseline learned, a reload refused, a disk nearly full."""

    TOPIC = "notice"
    machine: str = ""
    """Empty if it concerns the whole site."""
    text: Text
    trouble: bool = False
    """Somebody should act."""


class ReplyMessage(Message):
    """The answer to a command."""

    TOPIC = "{machine}/reply"
    machine: str
    request_id: str = ""
    ok: bool
    text: Text


MESSAGES: dict[str, type[Message]] = {
    "status": StatusMessage,
    "state": StateMessage,
    "open": OpenAlarmMessage,
    "telemetry": TelemetryMessage,
    "alarm": AlarmMessage,
    "notice": NoticeMessage,
    "reply": ReplyMessage,
}
"""By the last level of their topic."""


def json_schema() -> dict[str, Any]:
    """One schema for every payload; `$defs` holds each under its class's name."""
    refs, schema = models_json_schema(
        [(message, "serialization") for message in MESSAGES.values()], title="judder's messages"
    )
    dialect = "https://json-schema.org/draft/2020-12/schema"
    return {"$schema": dialect, "anyOf": list(refs.values()), **schema}


if __name__ == "__main__":
    print(json.dumps(json_schema(), indent=2))
