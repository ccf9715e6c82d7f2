"""Telling people of signal that was never analysed, without a notice for every gap."""

import logging
import time
from collections import defaultdict, deque
from collections.abc import Iterable
from weakref import WeakKeyDictionary, WeakSet

from judder.edge.daemon.announcer import Announcer
from judder.edge.daemon.housekeeping import Every
from judder.edge.daemon.intake import Intake

NEWS_S = 600.0
MAX_REFUSALS_TOLD = 20  # of one source within NEWS_S; a wrong config refuses every file

log = logging.getLogger(__name__)


def unscaled_advice(intake: Intake) -> str:
    keys = {
        "audio": "full_scale_g",
        "serial": "`unit`, or counts_per_g",
        "raw": "counts_per_g, or `unit`",
    }.get(intake.config.type, "`unit`; or for integer WAV files give full_scale_g, and relearn")
    return (
        f"sources.{intake.name} states no unit, so it has no zones and no level alarms; give {keys}"
    )


class Losses:
    def __init__(self, announcer: Announcer) -> None:
        self.gaps, self.shed_s = 0, 0.0
        self._announcer = announcer
        self._counted = WeakKeyDictionary[Intake, tuple[int, float]]()
        self._told_unscaled = WeakSet[Intake]()
        self._told_refusals: dict[str, deque[tuple[float, str]]] = defaultdict(deque)
        self._news_due: dict[str, Every] = defaultdict(lambda: Every(NEWS_S))

    def report(self, intakes: Iterable[Intake]) -> bool:
        """Bring the totals up to date. Returns whether there was news."""
        news = []
        for intake in intakes:
            old_gaps, old_shed_s = self._counted.get(intake, (0, 0.0))
            gaps, shed_s = self._counted[intake] = intake.gaps, intake.shed_s
            self.gaps += gaps - old_gaps
            self.shed_s += shed_s - old_shed_s
            self._tell_refusals(intake)
            if not intake.scaled and intake not in self._told_unscaled:
                self._told_unscaled.add(intake)
                news.append(unscaled_advice(intake))
            if gaps > old_gaps:
                news.append(
                    f"{intake.name} has lost samples; `gaps` in the status counts how often"
                )
            if shed_s > old_shed_s:
                news.append(
                    f"analysis has fallen behind {intake.name} and skips some of it; raise "
                    "`processes` if a core is idle, or use fewer channels or a faster computer"
                )
        news = [text for text in news if self._news_due[text]()]
        for text in news:
            self._announcer.notice(text, trouble=True)
        return bool(news)

    def _tell_refusals(self, intake: Intake) -> None:
        told, now_s = self._told_refusals[intake.name], time.monotonic()
        while told and now_s - told[0][0] > NEWS_S:
            told.popleft()
        while intake.refusals:
            text = f"sources.{intake.name}: passed over {intake.refusals.popleft()}"
            if len(told) == MAX_REFUSALS_TOLD or any(text == earlier for _, earlier in told):
                log.debug("%s", text)
                continue
            told.append((now_s, text))
            if len(told) == MAX_REFUSALS_TOLD:
                text += f". Further ones go untold for up to {NEWS_S / 60:g} minutes"
            self._announcer.notice(text, trouble=True)
