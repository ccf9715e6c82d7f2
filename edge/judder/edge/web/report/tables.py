"""Trends and alarms as CSV, for a spreadsheet or a script."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from math import isnan

from judder.core.dsp.signal import Floats
from judder.edge.analysis.findings import TEMPERATURE
from judder.edge.config.machine import MachineConfig
from judder.edge.store import Store
from judder.edge.web.views.period import Period
from judder.edge.web.views.work import Job

_FORMULA_STARTS = tuple("=+-@\t\r\N{FULLWIDTH EQUALS SIGN}")
_TIMES = {"raised_ms": "raised", "cleared_ms": "cleared", "shelved_until_ms": "shelved_until"}

Row = Sequence[object]


def alarm_rows(jobs: Iterable[Job]) -> Iterator[Row]:
    yield [_TIMES.get(name, name) for name in Job.model_fields]
    for job in jobs:
        yield [_time(value) if name in _TIMES else value for name, value in job]


def trend_rows(
    store: Store, machines: Mapping[str, MachineConfig], period: Period
) -> Iterator[Row]:
    """A row for each value, since points differ in their indicators."""
    yield ["time", "step_s", "machine", "point", "component", "quantity", "value"]
    for machine, config in machines.items():
        levels = store.trends.read(period.from_ms, period.to_ms, machine)
        for point in config.points:
            if overall := levels.get((machine, point)):
                named = {("", name): values for name, values in overall.values.items()}
                yield from _values(overall.ts, (overall.step_s, machine, point), named)
            parts = store.history.indicators.read(machine, point, period.from_ms, period.to_ms)
            named = {
                (component, name if name == TEMPERATURE else f"{name} dB"): values
                for (component, name), values in parts.db.items()
            }
            yield from _values(parts.ts, (parts.step_s, machine, point), named)


def _values(ts: Floats, where: Row, series: Mapping[tuple[str, str], Floats]) -> Iterator[Row]:
    times = [_time(at) for at in ts]
    for names, values in series.items():
        for at, value in zip(times, values.tolist(), strict=True):
            if not isnan(value):
                yield [at, *where, *names, value]


def as_csv(rows: Iterable[Row], marked: bool = True) -> Iterator[str]:
    """In pieces. Excel needs the byte-order mark to read UTF-8."""
    text = io.StringIO()
    text.write("\ufeff" * marked)
    writer = csv.writer(text)
    for row in rows:
        writer.writerow(map(_cell, row))
        if text.tell() > 1 << 16:
            yield text.getvalue()
            text.seek(0)
            text.truncate()
    yield text.getvalue()


def _cell(value: object) -> object:
    """An apostrophe keeps a spreadsheet from running what a person typed."""
    if isinstance(value, str) and value.startswith(_FORMULA_STARTS):
        return f"'{value}"
    return f"{value:.6g}" if isinstance(value, float) else value


def _time(ts: float) -> str:
    return f"{datetime.fromtimestamp(ts / 1000, UTC):%Y-%m-%dT%H:%M:%SZ}" if ts else ""
