"""Past spectra as one picture: frequency across, time upward, and level as colour."""

import base64
from collections.abc import Sequence

import numpy as np

from judder.core.machine.train import Train
from judder.edge.store.spectra import Curve, Kind, Past
from judder.edge.web.plots.cursors import cursors, families, own_shaft_hz
from judder.edge.web.plots.picture import PALETTE
from judder.edge.web.plots.plot import Plot, Rows

MOST_ROWS = 500
_LINES = 1000
_ONE_SPEED = 0.02  # within this, lines stay upright without being put in orders
_FROM_HZ = 5.0  # lower down, a drifting level would set the scale
_LEAST_RANGE_DB, _MOST_RANGE_DB = 12.0, 60.0
_UNITS: dict[Kind, str] = {
    "velocity": "dB re 1 mm/s",
    "envelope": "dB over the noise",
    "acceleration": "dB re 1 g",
}


def waterfall(past: Sequence[Past], kind: Kind, train: Train, point: str) -> Plot:
    """Where the speed has varied, in orders: each spectrum is stretched to the latest speed."""
    speeds, last = [one.rpm for one in past if one.rpm], past[-1]
    varied = len(speeds) == len(past) and max(speeds) > (1 + _ONE_SPEED) * min(speeds)
    in_orders = varied and kind != "acceleration"  # resonances stay where they are
    lines = min(_LINES, len(last.curve.db))
    line_hz = last.curve.line_hz * len(last.curve.db) / lines
    stretches = [speeds[-1] / rpm for rpm in speeds] if in_orders else [1.0] * len(past)
    db = np.array(
        [
            Curve(one.curve.db, one.curve.line_hz * stretch).coarser(line_hz, lines).db
            for one, stretch in zip(past, stretches, strict=True)
        ]
    )
    scaled_by = db[:, min(int(_FROM_HZ / line_hz), lines - 1) :]
    low_db = max(float(np.percentile(scaled_by, 30)), float(scaled_by.max()) - _MOST_RANGE_DB)
    high_db = max(float(scaled_by.max()), low_db + _LEAST_RANGE_DB)
    shades = np.clip(255 * (db - low_db) / (high_db - low_db), 0, 255).astype(np.uint8)
    shaft_hz = last.rpm / 60 if last.rpm else None
    found = families(train, point, shaft_hz)
    rows = Rows(
        np.array([one.ts for one in past]),
        lines,
        base64.b64encode(shades.tobytes()).decode(),
        low_db,
        high_db,
        PALETTE.ravel().tolist(),
    )
    stretched = (
        f" All are stretched to {last.rpm:,.0f} rpm, so that orders line up." if in_orders else ""
    )
    return Plot(
        "waterfall",
        f"{kind.capitalize()} spectra over time",
        "Hz",
        _UNITS[kind],
        [],
        line_hz,
        caption=f"{len(past)} spectra, the newest on top; a fault that grows is a line that "
        f"brightens upward. Black to yellow is {low_db:.0f} to {high_db:.0f} dB.{stretched}",
        cursors=cursors(found, shaft_hz, shaft_shown=False),
        shaft_hz=own_shaft_hz(found),
        rows=rows,
    )
