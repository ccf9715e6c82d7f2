"""Whether a serial link loses samples again and again, or is too slow for the rate."""

from judder.edge.config.sources import SerialSourceConfig
from judder.edge.sources.decoder import Run

TALLY_S = 4.0  # of signal: two frames of analysis
MAX_GAPS = 4  # in a tally. One outage is a gap; more than this leaves nothing to analyse
MAX_DAMAGED_SHARE = 0.02  # defect lines move by this share, and a bearing slips as much


class LinkQuality:
    def __init__(self, config: SerialSourceConfig) -> None:
        self.concern = ""
        self._config = config
        self._samples = self._lost = self._damaged = self._gaps = self._bytes = 0

    def add(self, runs: list[Run], byte_count: int, damaged: int) -> None:
        """What a decoder made of `byte_count` bytes."""
        self._samples += sum(run.count for run in runs)
        self._lost += sum(run.lost or 0 for run in runs)
        self._gaps += sum(run.lost != 0 for run in runs)
        self._damaged += damaged
        self._bytes += byte_count
        if self._samples < TALLY_S * self._config.rate_hz and self._gaps <= 10 * MAX_GAPS:
            return
        total = self._samples + self._lost + self._damaged
        self.concern = self._config.baud_problem(self._bytes / (self._samples + self._damaged))
        if not self.concern and (
            self._gaps > MAX_GAPS or self._damaged > MAX_DAMAGED_SHARE * total
        ):
            self.concern = (
                f"samples keep going missing ({1 - self._samples / total:.0%}); "
                "check the cable and the board's buffers"
            )
        self._samples = self._lost = self._damaged = self._gaps = self._bytes = 0
