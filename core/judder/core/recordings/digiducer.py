"""The calibration of The Modal Shop's USB sensors and conditioners, such as the Digiducer 333D01.

It is one word of the device's name, and of the `CAL1` chunk of a WAV file: a format digit, a
serial number of six places, then each channel's 24-bit counts per unit.
"""

import re
from dataclasses import dataclass

MODELS = ("333D", "633A", "485B", "SDC0")

_FULL_SCALE_COUNTS = 1 << 23
_WORD = re.compile(
    f"(?:{'|'.join(MODELS)})"
    r".*?\b(?:1\w{6}(\d{5})(\d{5})|([23])\w{6}(\d{7})(\d{7}))"
)
_VOLTS = {"2": 1.0, "3": 0.05}  # the voltage that a conditioner's counts are stated for


@dataclass(frozen=True)
class Calibration:
    unit: str
    full_scale: tuple[float, ...]
    """Of each channel, in `unit`."""


def find_calibration(text: str) -> Calibration | None:
    if not (match := _WORD.search(text)):
        return None
    counts = [int(digits) for digits in match.group(1, 2, 4, 5) if digits]
    if not all(counts):
        return None
    unit, reference = ("V", _VOLTS[match[3]]) if match[3] else ("m/s2", 1.0)
    return Calibration(unit, tuple(reference * _FULL_SCALE_COUNTS / count for count in counts))
