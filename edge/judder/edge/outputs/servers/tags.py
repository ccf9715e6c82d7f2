"""The values that both servers offer. Their order is the Modbus map's: only ever append."""

from judder.edge.messages import NO_TEMPERATURE_C
from judder.edge.outputs.servers.view import View

Value = int | float | str | None
"""None where nothing can be trusted."""

MACHINE_CODES = (
    "condition_code",
    "priority_code",
    "diagnosis_code",
    "instrument_code",
    "op_state_code",
    "watched",
    "open_alarms",
    "acknowledged",
    "shelved",
    "provisional",
)
MACHINE_MEASURES = {
    "rpm": "r/min",
    "anomaly_score": "",
    "learned_pct": "%",
    "growth_db_per_day": "dB/d",
    "urgent_in_h": "h",
    "urgent_in_low_h": "h",
    "urgent_in_high_h": "h",
}
"""With their units."""
MACHINE_WORDS = (
    "condition",
    "priority",
    "diagnosis",
    "component",
    "action",
    "evidence",
    "alarm_id",
    "instrument",
    "instrument_reason",
    "op_state",
)
POINT_CODES = ("watched", "iso_zone_code")
POINT_MEASURES = {
    "vel_rms_mm_s": "mm/s",
    "acc_rms_g": "g",
    "acc_peak_g": "g",
    "crest_factor": "",
    "kurtosis": "",
    "anomaly_score": "",
    "temperature_c": "°C",
}


def machine_values(view: View, name: str) -> dict[str, Value]:
    machine = view.machine(name)
    values = machine.state.model_dump(mode="json")
    values |= {"watched": machine.watched, "open_alarms": len(machine.alarms)}
    return values if machine.watched else values | dict.fromkeys(MACHINE_MEASURES)


def point_values(view: View, machine: str, point: str) -> dict[str, Value]:
    if frame := view.frame(machine, point):
        values = frame.model_dump(mode="json") | {"watched": True}
        if frame.temperature_c == NO_TEMPERATURE_C:
            values["temperature_c"] = None
        if not frame.iso_zone:  # nobody has stated the unit, so the levels are in none
            values |= {name: None for name, unit in POINT_MEASURES.items() if unit in ("mm/s", "g")}
        return values
    return dict.fromkeys((*POINT_CODES, *POINT_MEASURES)) | {"watched": False}
