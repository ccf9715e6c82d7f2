"""Numbers and names as a person reads them."""

from datetime import datetime

from judder.core.machine.faults import DIAGNOSES, UNKNOWN


def spoken(diagnosis: str) -> str:
    """judder's own names lose their underscores. A site's label stays as it was typed."""
    if diagnosis == UNKNOWN:
        return "unknown change"
    return diagnosis.replace("_", " ") if diagnosis in DIAGNOSES else diagnosis


def when(ts: float) -> str:
    return f"{datetime.fromtimestamp(ts / 1000).astimezone():%Y-%m-%d %H:%M %Z}"


def figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:#.3g}" if value else "0"


def duration(hours: float, like_h: float | None = None) -> str:
    """No more exact than a forecast is; in the unit that suits `like_h`."""
    like_h = hours if like_h is None else like_h
    size_h, unit = (
        (24, "day") if like_h >= 72 else (1, "hour") if like_h >= 2 else (1 / 60, "minute")
    )
    count = round(hours / size_h)
    return f"{count:,} {unit}{'s' * (count != 1)}"
