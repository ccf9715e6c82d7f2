"""What stands on each cursor, now and in the baseline, as a table."""

from dataclasses import dataclass

import numpy as np

from judder.edge.store.spectra import Curve, Kind
from judder.edge.web.plots.cursors import Family
from judder.edge.web.plots.figures import compare
from judder.edge.web.plots.study import Study

_MOST_ROWS = 10


@dataclass(frozen=True)
class Height:
    family: Family
    order: float
    """As expected, in turns of its own shaft; 0 for a line that follows the supply."""
    now_db: float
    """Over the envelope's floor for a bearing's line, and else over 1 mm/s."""
    before_db: float | None

    @property
    def rise_db(self) -> float:
        return self.now_db - self.before_db if self.before_db is not None else 0.0


def heights(study: Study) -> list[Height]:
    """Of a long train, the finding's line and those that have risen most."""
    if not study.now.has_spectra:
        return []
    shown, found = compare(study), []
    turns = {shaft.name: shaft.order for shaft in study.case.train.shafts}
    for family in shown.families:
        kind: Kind = "envelope" if family.in_envelope else "velocity"
        now_db = _height_db(shown.now.get(kind), family)
        if now_db is not None:
            order = family.forcing.order / turns.get(family.forcing.shaft, 1)
            found.append(Height(family, order, now_db, _height_db(shown.before.get(kind), family)))
    kept = sorted(found, key=lambda h: (not h.family.focus, -h.rise_db))[:_MOST_ROWS]
    return [height for height in found if height in kept]


def _height_db(curve: Curve | None, family: Family) -> float | None:
    if curve is None:
        return None
    reach_hz = 1.5 * curve.line_hz + (0 if family.focus else family.forcing.slack * family.hz)
    near = curve.db[np.abs(curve.hz - family.hz) <= reach_hz]
    return float(near.max()) if len(near) else None
