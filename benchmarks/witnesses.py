"""What each output's witness has seen in the fault run, against what the store holds."""

import logging
import re
import threading
from collections import Counter
from contextlib import suppress
from typing import Self

from pymodbus import ModbusException

from benchmarks.harness import Figure
from judder.edge.messages import AlarmMessage
from tests.plant_systems import Plc

POLL_S = 1.0

logging.getLogger("pymodbus").setLevel(logging.CRITICAL)  # the server is often away, on purpose


class Poller:
    """A PLC that reads the latest events once a second, whenever the server is there."""

    def __init__(self, port: int) -> None:
        self.port, self.events = port, dict[int, tuple[int, int]]()
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._poll, daemon=True)

    def _poll(self) -> None:
        while not self._done.wait(POLL_S):
            plc = Plc(self.port)
            with suppress(ModbusException, OSError), plc.client:
                self.events = self.events | plc.events()

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()


def judge(stored: list[dict], received: list[dict]) -> list[Figure]:
    """A subscriber keeps the first copy of each `id`, as the docs tell it to."""
    first = list({event["id"]: event for event in received}.values())
    stored_ids, received_ids = [e["id"] for e in stored], [e["id"] for e in first]
    open_alarms: dict[str, tuple[str, ...]] = {}
    raised_twice = skips = 0
    last_seq = Counter[str]()
    for event in first:
        what = (event["machine"], event["kind"])  # a pump has one point, and one way to fail
        raised_twice += event["event"] == "raised" and what in open_alarms.values()
        open_alarms[event["alarm_id"]] = what
        if not event["active"]:
            del open_alarms[event["alarm_id"]]
        skips += event["seq"] != last_seq[event["machine"]] + 1
        last_seq[event["machine"]] = event["seq"]
    misplaced = sum(a != b for a, b in zip(stored_ids, received_ids, strict=False))
    return [
        Figure("events stored", len(stored), at_least=2),
        Figure("MQTT: events lost", len(set(stored_ids) - set(received_ids)), at_most=0),
        Figure("MQTT: events out of order", misplaced, at_most=0),
        Figure("MQTT: breaks in seq", skips, at_most=0),
        Figure("second `raised` for an open alarm", raised_twice, at_most=0),
        Figure("MQTT: copies, known by their id", len(received) - len(first)),
    ]


def judge_inbox(name: str, stored: list[dict], messages: list[str]) -> Figure:
    """A digest gives only an alarm's latest event, so the last word on each is what counts."""
    told = {}
    for text in messages:
        listed = re.findall(r"^(.*) \((\w+)\)\s*$", text, re.MULTILINE)
        alone = [(text.splitlines()[0], at) for at in re.findall(r"judder report (\w+)", text)]
        for headline, alarm_id in listed if "alarm events;" in text else alone:
            told[alarm_id] = "cleared:" not in headline
    active = {event["alarm_id"]: event["active"] for event in stored}
    missed = sum(told.get(alarm_id) != is_open for alarm_id, is_open in active.items())
    return Figure(f"{name}: alarms untold, or last told wrongly", missed, at_most=0)


def judge_served(
    stored: dict[int, AlarmMessage], polled: dict[int, tuple[int, int]], history: set[str]
) -> list[Figure]:
    unpolled = sum(polled.get(number, (0, 0))[1] != event.seq for number, event in stored.items())
    unknown = sum(event.id not in history for event in stored.values())
    return [
        Figure("Modbus: events that a polling client missed", unpolled, at_most=0),
        Figure("OPC UA: events missing from the history", unknown, at_most=0),
    ]
