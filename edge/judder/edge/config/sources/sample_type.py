"""The type of one binary value, as NumPy or Linux's IIO spells it."""

import re
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import AfterValidator

from judder.core.errors import JudderError

_NUMPY = re.compile(r"[<>=|]?([iu][1248]|f[48])|u?int(8|16|32|64)|float(32|64)")
_IIO = re.compile(r"([lb])e:([su])(\d+)/(8|16|32)(?:>>(\d+))?", re.IGNORECASE)


@dataclass(frozen=True)
class SampleType:
    dtype: np.dtype
    above: int = 0
    """How many bits above the value are not part of it."""
    below: int = 0

    @classmethod
    def parse(cls, text: str) -> Self:
        if _NUMPY.fullmatch(text):
            return cls(np.dtype(text))
        if match := _IIO.fullmatch(text.lower()):
            bits, stored, shift = (int(number or 0) for number in match.group(3, 4, 5))
            order, kind = {"l": "<", "b": ">"}[match[1]], {"s": "i", "u": "u"}[match[2]]
            if 0 < bits <= stored - shift:
                return cls(np.dtype(f"{order}{kind}{stored // 8}"), stored - bits - shift, shift)
        raise JudderError("give a type such as '<i2', '>i4', '<f4' or 'le:s13/16>>0', in quotes")

    def values(self, data: bytes) -> np.ndarray:
        values = np.frombuffer(data, self.dtype)
        if self.above or self.below:
            values = (values << self.above) >> (self.above + self.below)
        return values


SampleText = Annotated[str, AfterValidator(lambda text: SampleType.parse(text) and text)]
