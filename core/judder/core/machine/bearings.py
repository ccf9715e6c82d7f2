"""Bearing defect frequencies, in multiples of shaft speed."""

import math
import re
from typing import NamedTuple

from judder.core.errors import JudderError

MAX_ORDER = 1000


class Orders(NamedTuple):
    bpfo: float
    bpfi: float
    bsf: float
    """Not doubled: a roller defect strikes both races, so it rings at twice this."""
    ftf: float

    @classmethod
    def from_geometry(
        cls, rollers: int, roller_mm: float, pitch_mm: float, contact_deg: float = 0.0
    ) -> "Orders":
        r = roller_mm / pitch_mm * math.cos(math.radians(contact_deg))
        return cls(
            bpfo=rollers * (1 - r) / 2,
            bpfi=rollers * (1 + r) / 2,
            bsf=pitch_mm / (2 * roller_mm) * (1 - r * r),
            ftf=(1 - r) / 2,
        )

    def checked(self) -> "Orders":
        """Itself, unless no bearing could have these multiples.

        Only their proportions are held to: a planet's bearing, or a slow shaft's given in a
        motor's orders, can lie anywhere.
        """
        if not all(0 < order < MAX_ORDER for order in self):
            raise JudderError(f"orders are multiples of shaft speed, between 0 and {MAX_ORDER}")
        if not self.ftf < self.bpfo <= self.bpfi:
            raise JudderError(
                "orders are BPFO, BPFI, BSF and FTF as multiples of shaft speed, in that order: "
                "FTF is below BPFO, and BPFO is below BPFI"
            )
        return self


CATALOGUE_SOURCE = "SKF's, per the Case Western Reserve University Bearing Data Center"
"""Makers differ, so only bearings with a cited source are built in."""
CATALOGUE = {
    "6205": Orders.from_geometry(9, 7.94, 39.04),
    "6203": Orders(3.053, 4.947, 1.994, 0.382),
}


def catalogue_orders(designation: str) -> Orders | None:
    """The orders of a built-in bearing, whatever its seals and clearance, as in `6205-2Z/C3`."""
    size = re.search(r"\d{3,}", designation)
    return CATALOGUE.get(size[0]) if size else None
