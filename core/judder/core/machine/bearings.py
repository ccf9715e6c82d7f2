"""Bearing defect frequencies, in multiples of shaft speed."""

import math
from typing import NamedTuple

from judder.core.errors import JudderError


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
        """Itself, unless no bearing could have these multiples."""
        if not (0 < self.ftf < 1 < self.bpfo < self.bpfi < 100 and 0 < self.bsf < 100):
            raise JudderError(
                "orders are BPFO, BPFI, BSF and FTF as multiples of shaft speed, in that order: "
                "FTF is below 1, and BPFO is below BPFI"
            )
        return self


# Source: the Case Western Reserve University Bearing Data Center, for SKF bearings. Makers differ,
# so only bearings with a cited source are built in.
CATALOGUE = {
    "6205": Orders.from_geometry(9, 7.94, 39.04),
    "6203": Orders(3.053, 4.947, 1.994, 0.382),
}


def catalogue_orders(name: str) -> Orders:
    if name not in CATALOGUE:
        raise JudderError(
            f"bearing {name!r} is not built in (only {', '.join(CATALOGUE)}); give its orders "
            "BPFO, BPFI, BSF and FTF from the maker's catalogue"
        )
    return CATALOGUE[name]
