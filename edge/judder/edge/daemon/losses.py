"""Telling people of signal that was never analysed, without a notice for every gap."""

from collections import defaultdict
from collections.abc import Iterable
from weakref import WeakKeyDictionary

from judder.edge.daemon.announcer import Announcer
from judder.edge.daemon.housekeeping import Every
from judder.edge.daemon.intake import Intake

NEWS_S = 600.0


class Losses:
    def __init__(self, announcer: Announcer) -> None:
        self.gaps, self.shed_s = 0, 0.0
        self._announcer = announcer
        self._counted = WeakKeyDictionary[Intake, tuple[int, float]]()
        self._news_due: dict[str, Every] = defaultdict(lambda: Every(NEWS_S))

    def report(self, intakes: Iterable[Intake]) -> bool:
        """Bring the totals up to date. Returns whether there was news."""
        news = []
        for intake in intakes:
            old_gaps, old_shed_s = self._counted.get(intake, (0, 0.0))
            gaps, shed_s = self._counted[intake] = intake.gaps, intake.shed_s
            self.gaps += gaps - old_gaps
            self.shed_s += shed_s - old_shed_s
            if gaps > old_gaps:
                news.append(
                    f"{intake.name} has lost samples; `gaps` in the status counts how often"
                )
            if shed_s > old_shed_s:
                news.append(
                    f"analysis has fallen behind {intake.name} and skips some of it; use fewer "
                    "channels, a smaller model or a faster computer"
                )
        news = [text for text in news if self._news_due[text]()]
        for text in news:
            self._announcer.notice(text, trouble=True)
        return bool(news)
