"""What the name of a column or a variable says about its values."""

import re
import unicodedata
from dataclasses import dataclass, replace
from typing import Self

from judder.core import units
from judder.core.recordings.timing import rate_from_step
from judder.core.text import possible_values

SECONDS_PER = {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "msec": 1e-3, "millis": 1e-3}
SECONDS_PER |= {"us": 1e-6, "μs": 1e-6, "usec": 1e-6, "micros": 1e-6, "ns": 1e-9, "min": 60.0}
HZ_PER = {"hz": 1.0, "khz": 1e3, "cpm": 1 / 60}
_OTHER_UNITS = re.compile(
    r"[kmμu]?(pa|n|m)|ma|bar|psi|newtons?|lbf?|mils?|ips|°[cf]?|deg ?[cf]?|db|%|rpm|"
    + units.COUNTS
    + r"|\w+(\^?2|²)?/(s|sec|hz|min)"
)
_BRACKETED = re.compile(r"(.*?)\s*[(\[]([^()\[\]]*)[)\]]\s*")
_TRAILING = re.compile(
    r"(.*?)(?:^|[\s_/,]+)(?:in[\s_])?((?:[cm]?m|in|ft)[/_]s(?:ec)?(?:\^?2|²)?|milli_g|[^\W_]+)",
    re.IGNORECASE,
)
_RATE = re.compile(r"fs|sr|sfreq|sampl(e|es|ing)?(rate|freq|frequency|persecond)|rate|odr")
_STEP = re.compile(
    r"dt|delta[tx]|(time|sample|sampling)(step|interval|period|increment)|increment|interval"
)
_VIBRATION = re.compile(r"acc(?!ura)|vib|\ba_?[xyz]\b", re.IGNORECASE)
_SUMMARY = re.compile(r"total|abs|magn|norm|rms|peak|result", re.IGNORECASE)
_SPEED = re.compile(r".*rpm")
_UNIT = re.compile(r"y?units?")
_NUMBER_FACT = re.compile(
    r"""(?<!\w) ([^\W\d][\w\ ]{0,40}?(?:[(\[]\w+[)\]])?) [\s"]* [\s:=;,|] [\s:=;,|"]*
        (\d+(?:[.,]\d+)*(?:e[-+]?\d+)?) [\s;,"]* (k?hz|[mu]?s|rpm)? \b""",
    re.IGNORECASE | re.VERBOSE,
)
_UNIT_FACT = re.compile(r'\b(units?)[\s:=;,|"]+([^\s;,|"]+)', re.IGNORECASE)
# These may also mean the shaft's turns per second, or the time from one record to the next.
_BARE_WORDS = ("rate", "interval", "increment")
_MIN_BARE_RATE_HZ = 200


def is_unit(text: str) -> bool:
    text = text.strip("()[] ").casefold()
    known = units.is_known(text) or text in SECONDS_PER or text in HZ_PER
    return known or bool(_OTHER_UNITS.fullmatch(text))


def split_unit(name: str) -> tuple[str, str | None]:
    """`Accel X (m/s²)` gives `Accel X` and `m/s2`; `time_ms` gives `time` and `ms`."""
    name = unicodedata.normalize("NFKC", name)
    if match := _BRACKETED.fullmatch(name):
        unit = re.sub(r"[\s_-]*(rms|pk|peak)$", "", match[2].strip(), flags=re.IGNORECASE)
        return (match[1], unit) if is_unit(unit) or "/s" in unit else (name, None)
    stem, unit = match.groups() if (match := _TRAILING.fullmatch(name)) else (name, "")
    # After `acc_`, a lone letter is more often a direction (v for vertical) than a unit.
    sure = len(unit) > 1 or unit.casefold() in ("g", "s") or "volt" in stem.casefold()
    return (stem, unit) if sure and is_unit(unit) and unit.casefold() != "raw" else (name, None)


def says_vibration(name: str) -> bool:
    """Whether a name is that of one axis' acceleration, and not of a sum or a level."""
    return bool(_VIBRATION.search(name) and not _SUMMARY.search(name))


def letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


@dataclass(frozen=True)
class Facts:
    """What a file states beside its samples, in title rows, scalars or attributes."""

    rate_hz: float | None = None
    rpm: float | None = None
    unit: str | None = None

    def told(self, name: str, value: float | str) -> Self:
        """These facts and one more, if `name` is one that we know."""
        stem, unit = split_unit(name)
        key, unit = letters(stem), (unit or "").casefold()
        if isinstance(value, str):
            of_an_axis = value.casefold() in SECONDS_PER or value.casefold() in HZ_PER
            states_unit = _UNIT.fullmatch(key) and is_unit(value) and not of_an_axis
            return replace(self, unit=value) if states_unit else self
        if not 0 < value < float("inf"):
            return self
        if _SPEED.fullmatch(key) or unit == "rpm":
            return replace(self, rpm=value)
        if _STEP.fullmatch(key):
            rate_hz = rate_from_step(value * SECONDS_PER.get(unit, 1)) or 0
            sure = rate_hz >= _MIN_BARE_RATE_HZ or not (key in _BARE_WORDS or self.rate_hz)
            return replace(self, rate_hz=rate_hz or None) if sure else self
        rate_hz = value * HZ_PER.get(unit, 1)
        if _RATE.fullmatch(key) and (key not in _BARE_WORDS or rate_hz >= _MIN_BARE_RATE_HZ):
            return replace(self, rate_hz=rate_hz)
        return self

    def told_in(self, line: str) -> Self:
        """These facts and those of a line such as `Sample rate: 12.8 kHz` or `RPM;1797`."""
        facts = self
        for name, number, unit in _NUMBER_FACT.findall(line):
            if values := sorted(possible_values(number)):
                # `12,800 Hz` is no rate of 12.8 Hz; `12.800 kHz` and `500.000 Hz` are as they say.
                scaled = re.search(r"khz|\b[mu]s\b", f"{name} {unit}", re.IGNORECASE)
                value = values[0] if scaled or values[0] >= 100 else values[-1]
                words = name.split()
                for key in (" ".join(words[-count:]) for count in (1, 2, 3)):
                    facts = facts.told(f"{key} ({unit})" if unit else key, value)
        for name, unit in _UNIT_FACT.findall(line):
            facts = facts.told(name, unit)
        return facts
