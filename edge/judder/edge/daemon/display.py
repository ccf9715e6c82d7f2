"""From each point's latest reading to what is said about its machine."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from judder.edge.alarms.alarm import Alarm
from judder.edge.analysis.readings import Condition, OpState, Reading, Verdict
from judder.edge.config.machine import PointConfig
from judder.edge.instrument import Health, Status
from judder.edge.messages import (
    INSTRUMENT_WORDS,
    NO_TEMPERATURE_C,
    VALID_S,
    StateMessage,
    TelemetryMessage,
    now_ms,
)

_WORST_FIRST = (
    Status.FAILURE,
    Status.OUT_OF_SPEC,
    Status.FUNCTION_CHECK,
    Status.MAINTENANCE,
    Status.OK,
)
_DISK_LOW = Health(Status.MAINTENANCE, "the disk is low or refuses writes; free some space")
_NO_TEMPERATURE = Health(Status.MAINTENANCE, "no plausible temperature; check the probe or topic")


@dataclass
class _Point:
    verdict: Verdict = field(default=Verdict(Condition.UNAVAILABLE, evidence="no verdict yet"))
    """The latest that was not bad: bad ones show only once they have raised an alarm."""
    health: Health = field(default=Health())
    telemetry: TelemetryMessage | None = None


class Display:
    def __init__(self, site: str, machine: str) -> None:
        self._names = {"site": site, "machine": machine}
        self._points: dict[str, _Point] = {}
        self._thermometers: list[str] = []

    def keep_points(self, points: Mapping[str, PointConfig]) -> None:
        self._points = {name: self._points.get(name) or _Point() for name in points}
        self._thermometers = [name for name, point in points.items() if point.temperature]

    @property
    def telemetry(self) -> list[TelemetryMessage]:
        """Each point's last frame, with what is now known of its instrument."""
        return [
            point.telemetry.model_copy(update=_instrument(point.health))
            for point in self._points.values()
            if point.telemetry
        ]

    def show(self, reading: Reading, ts: int, current: bool = True) -> TelemetryMessage:
        """A frame that is not `current` was left over when its source failed or lost samples."""
        point, verdict, health = self._points[reading.point], reading.verdict, reading.instrument
        if health.status != Status.OK:
            self.blind(reading.point, health)
        elif current:
            point.health = health
            point.verdict = point.verdict if reading.findings else verdict
        point.telemetry = TelemetryMessage(
            **self._names,
            **vars(reading.levels),
            **_instrument(health),
            ts=ts,
            point=reading.point,
            t_s=reading.t_s,
            rate_hz=reading.signal.rate_hz,
            condition=verdict.condition,
            diagnosis=verdict.diagnosis,
            evidence=verdict.evidence,
            anomaly_score=verdict.anomaly_score,
            op_state=reading.op_state,
            rpm=reading.rpm or 0.0,
            temperature_c=NO_TEMPERATURE_C
            if reading.temperature_c is None
            else reading.temperature_c,
            analysed_s=reading.analysed_s,
            learned_pct=100 * reading.learned,
            provisional=reading.provisional,
        )
        return point.telemetry

    def blind(self, name: str, health: Health) -> None:
        """This point cannot be judged. A file that has ended is no fault of a sensor."""
        point = self._points[name]
        point.verdict = Verdict(Condition.UNAVAILABLE, evidence=health.reason)
        if health.status != Status.OK:
            point.health = health

    def signature(self) -> tuple[object, ...]:
        """Changes when the state is worth publishing before its next refresh."""
        return tuple(self._lacking_temperature()) + tuple(
            (
                point.verdict.condition,
                point.verdict.diagnosis,
                point.health.status,
                (t := point.telemetry) and (t.op_state, t.provisional, t.learned_pct // 10),
            )
            for point in self._points.values()
        )

    def _lacking_temperature(self) -> list[str]:
        frames = {name: self._points[name].telemetry for name in self._thermometers}
        return [name for name, t in frames.items() if t and t.temperature_c == NO_TEMPERATURE_C]

    def state(self, alarm: Alarm | None, disk_low: bool) -> StateMessage:
        points = self._points.values()
        worst = max(points, key=lambda p: (p.verdict.condition.rank, p.verdict.anomaly_score))
        sick, health = min(
            [(f"{name}: ", point.health) for name, point in self._points.items()]
            + [(f"{name}: ", _NO_TEMPERATURE) for name in self._lacking_temperature()]
            + [("", _DISK_LOW)] * disk_low,
            key=lambda pair: _WORST_FIRST.index(pair[1].status),
        )
        fields: dict[str, Any] = {
            "condition": worst.verdict.condition,
            "diagnosis": worst.verdict.diagnosis,
            "evidence": worst.verdict.evidence,
            "op_state": OpState.TRANSIENT,
            "ts": now_ms(),
        }
        if alarm:
            worst = self._points.get(alarm.point, worst)
            fields |= {"condition": alarm.severity, **alarm.headline()}
        if frames := [point.telemetry for point in points if point.telemetry]:
            shown = worst.telemetry or frames[0]
            fields |= {"op_state": shown.op_state, "rpm": shown.rpm}
            fields["anomaly_score"] = max(frame.anomaly_score for frame in frames)
            fields["learned_pct"] = min(frame.learned_pct for frame in frames)
            fields["provisional"] = any(frame.provisional for frame in frames)
        return StateMessage(
            **self._names,
            **fields,
            instrument=INSTRUMENT_WORDS[health.status],
            instrument_reason=health.reason and sick + health.reason,
            valid_until_ms=fields["ts"] + VALID_S * 1000,
        )


def _instrument(health: Health) -> dict[str, Any]:
    return {"instrument": INSTRUMENT_WORDS[health.status], "instrument_reason": health.reason}
