"""Sensors' measured rates, so that a restart need not time them again."""

from judder.edge.config.sources import RawSourceConfig, SerialSourceConfig, SourceConfig
from judder.edge.store.database import Database

_Timed = SerialSourceConfig | RawSourceConfig


class Clocks:
    def __init__(self, db: Database) -> None:
        self._db = db

    def rate_hz(self, source: SourceConfig) -> float | None:
        if not isinstance(source, _Timed):
            return None
        stored = self._db.value("SELECT value FROM meta WHERE key = ?", _key(source))
        return float(stored or source.rate_hz)

    def save(self, source: SourceConfig, rate_hz: float) -> None:
        if isinstance(source, _Timed) and rate_hz != self.rate_hz(source):
            self._db.run("REPLACE INTO meta VALUES (?, ?)", _key(source), rate_hz)


def _key(source: _Timed) -> str:
    """Another port or nominal rate is another clock."""
    device = source.port if source.type == "serial" else source.path
    return f"clock {device} {source.rate_hz}"
