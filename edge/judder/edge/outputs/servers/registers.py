"""The Modbus map. Every value is big-endian, and one of two registers has its high word first."""

import math
import struct
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

from judder.core.errors import JudderError
from judder.edge.config.site import SiteConfig
from judder.edge.outputs.servers.tags import (
    MACHINE_CODES,
    MACHINE_MEASURES,
    POINT_CODES,
    POINT_MEASURES,
    Value,
)
from judder.edge.store import Store, StoreError

_FORMATS = {"int16": "h", "uint16": "H", "uint32": "I", "float32": "f", "text": "32s"}
_UNKNOWN: dict[str, Value] = {"int16": -1, "float32": math.nan}


@dataclass(frozen=True)
class Area:
    """`count` blocks of `size` registers, each laid out alike."""

    start: int
    size: int
    count: int
    fields: Mapping[str, str]
    """Their types, in order."""

    @property
    def addresses(self) -> range:
        return range(self.start, self.start + self.size * self.count, self.size)

    def offsets(self) -> Iterator[tuple[int, str, str]]:
        """Each field's place in a block, its name and its type."""
        offset = 0
        for name, kind in self.fields.items():
            yield offset, name, kind
            offset += struct.calcsize(_FORMATS[kind]) // 2

    def encode(self, values: Mapping[str, Value]) -> list[int]:
        data = b"".join(_packed(kind, values[name]) for name, kind in self.fields.items())
        return list(struct.unpack(f">{self.size}H", data.ljust(2 * self.size, b"\0")))


def _packed(kind: str, value: Value) -> bytes:
    value = _UNKNOWN.get(kind, 0) if value is None else value
    if isinstance(value, float) and abs(value) > 3e38:
        value = math.copysign(math.inf, value)
    return struct.pack(f">{_FORMATS[kind]}", value.encode() if isinstance(value, str) else value)


def _typed(kind: str, names: Iterable[str]) -> dict[str, str]:
    return dict.fromkeys(names, kind)


SITE = Area(
    0,
    100,
    1,
    _typed("uint16", ("heartbeat", "running", "condition_code", "priority_code", "open_alarms"))
    | _typed("uint16", ["unavailable_machines"])
    | _typed("uint32", ["latest_event"]),
)
EVENTS = Area(
    100,
    12,
    75,
    _typed("uint32", ("number", "seq", "time_s"))
    | _typed("uint16", ["machine_address"])
    | _typed("int16", ("event_code", "kind_code", "priority_code", "diagnosis_code")),
)
MACHINES = Area(
    1000,
    50,
    480,
    _typed("int16", MACHINE_CODES) | _typed("float32", MACHINE_MEASURES) | {"machine": "text"},
)
POINTS = Area(25_000, 20, 2000, _typed("int16", POINT_CODES) | _typed("float32", POINT_MEASURES))
AREAS = (SITE, EVENTS, MACHINES, POINTS)
END = POINTS.addresses.stop

Owner = tuple[str, str]
"""A machine and one of its points, or "" for the machine itself."""


def assign(store: Store, config: SiteConfig) -> dict[Owner, int]:
    """Where each block starts. A new one takes the first that has never been used."""
    stored = {
        (m, p): at for m, p, at in store.db.run("SELECT machine, point, address FROM registers")
    }
    owners = [(name, point) for name, m in config.machines.items() for point in ("", *m.points)]
    used = set(stored.values())
    machines, points = ((at for at in a.addresses if at not in used) for a in (MACHINES, POINTS))
    new = {o: next(points if o[1] else machines, 0) for o in owners if o not in stored}
    if 0 in new.values():
        raise JudderError(
            f"modbus: the map has room for {MACHINES.count} machines and {POINTS.count} points, "
            "past ones included; split the site"
        )
    if new:
        rows = [(at, *owner) for owner, at in new.items()]
        with suppress(StoreError):  # the same config gives the same blocks next time
            store.db.run_many("INSERT OR IGNORE INTO registers VALUES (?, ?, ?)", rows)
    return stored | new
