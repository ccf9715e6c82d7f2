"""A second generator of trains, which shares no code and no constants with judder's simulator.

It works from a machine's config as plain data, with sines, filtered clicks and filtered noise.
"""

import numpy as np
from scipy.signal import butter, iirpeak, lfilter, sosfilt

RATE_HZ = 12800
ELEMENT = {"outer_race": 0, "inner_race": 1, "ball": 2, "cage": 3}
UNLISTED = (4.09, 5.91, 2.66, 0.409)  # the true orders of a bearing given by its designation alone


def _points(**shafts):
    names = [(shaft, way) for shaft, ways in shafts.items() for way in ways]
    directions = {"h": "horizontal", "v": "vertical", "a": "axial"}
    return {
        f"{shaft}_{way}": {
            "source": "daq",
            "channel": i,
            "shaft": shaft,
            "direction": directions[way],
        }
        for i, (shaft, way) in enumerate(names)
    }


def _motor(poles):
    return {
        "kind": "motor",
        "poles": poles,
        "bearings": {"de": {"orders": [3.585, 5.415, 2.357, 0.398]}},
    }


MACHINES = {
    "pump": {
        "rpm": 2955,
        "line_hz": 50,
        "shafts": {
            "motor": _motor(2),
            "pump": {"driven_by": "motor", "kind": "pump", "vanes": 5, "bearings": {"de": "6309"}},
        },
        "points": _points(motor="ha", pump="v"),
    },
    "fan": {
        "rpm": 1760,
        "line_hz": 60,
        "shafts": {
            "motor": _motor(4),
            "fan": {
                "driven_by": "motor",
                "kind": "fan",
                "vanes": 9,
                "pulleys_mm": [140, 224],
                "belt_mm": 1900,
                "bearings": {"inboard": {"orders": [6.31, 8.69, 3.07, 0.421]}},
            },
        },
        "points": _points(motor="h", fan="ha"),
    },
    "gearbox": {
        "rpm": 1470,
        "line_hz": 50,
        "shafts": {
            "motor": _motor(4),
            "mid": {
                "driven_by": "motor",
                "teeth": [23, 58],
                "bearings": {"inboard": {"orders": [7.2, 9.8, 3.1, 0.42]}},
            },
            "out": {"driven_by": "mid", "teeth": [19, 33], "bearings": {"outboard": "22212 E"}},
        },
        "points": _points(motor="ha", mid="v", out="h"),
    },
}


class OtherTrain:
    def __init__(self, machine, seed, wander_s=0.0004):
        self.machine, self.rng = machine, np.random.default_rng(seed)
        self.wander_s, self.load = wander_s, 1.0
        self.shafts = machine["shafts"]
        self.hz, self.depth = {}, {}
        for name, shaft in self.shafts.items():
            driver = shaft.get("driven_by")
            driving, driven = shaft.get("teeth") or shaft.get("pulleys_mm") or (1, 1)
            creep = self.rng.uniform(0.982, 0.997) if "pulleys_mm" in shaft else 1
            first_hz = machine["rpm"] / 60 * self.rng.uniform(0.995, 1.005)
            self.hz[name] = self.hz[driver] * driving / driven * creep if driver else first_hz
            self.depth[name] = self.depth[driver] + 1 if driver else 0
        self.ring_hz = {name: self.rng.uniform(1800, 4800) for name in self.shafts}
        self.loss = self.rng.uniform(0.25, 0.55)

    def record(self, seconds, *faults):
        """(points, n) in g. Each fault is (label, shaft, size), where a size of 1 is plain."""
        self.t = np.arange(round(seconds * RATE_HZ)) / RATE_HZ
        self.t += self.wander_s * np.sin(2 * np.pi * 0.13 * self.t + self.rng.uniform(0, 6))
        parts = [(name, *self._healthy(name)) for name in self.shafts]
        parts += [(shaft, *self._fault(label, shaft, size)) for label, shaft, size in faults]
        rows = []
        for point in self.machine["points"].values():
            white = self.rng.normal(size=len(self.t))
            row = 0.03 * white + 0.12 * self._ring(white, self.ring_hz[point["shaft"]], 6)
            for shaft, radial, axial, ringing in parts:
                heard = ringing + (axial if point["direction"] == "axial" else radial)
                row = row + heard * self.loss ** abs(self.depth[shaft] - self.depth[point["shaft"]])
            rows.append(row)
        return np.array(rows, np.float32)

    def _healthy(self, name):
        shaft, hz = self.shafts[name], self.hz[name]
        lines = {hz: 1.0, 2 * hz: 0.3, 3 * hz: 0.1}
        if "vanes" in shaft:
            lines[shaft["vanes"] * hz] = 0.5
        if "belt_mm" in shaft:
            lines |= {self._belt_hz(name): 0.15, 2 * self._belt_hz(name): 0.2}
        if "poles" in shaft:
            lines[2 * self.machine["line_hz"]] = 0.15
        radial = self._sines(lines)
        load = self.load * self.rng.uniform(0.75, 1.3)
        mesh = self._mesh(name, name, 0.08 * load, 0.05) if "teeth" in shaft else 0
        return radial, 0.35 * radial, mesh

    def _fault(self, label, name, size):
        shaft, hz, silent = self.shafts[name], self.hz[name], 0 * self.t
        if label in ELEMENT:
            return silent, silent, 0.12 * size * self._defect(label, name)
        if label == "gear_tooth":
            return silent, silent, 0.1 * size * self._clicks(name, hz, 0, lambda t: 1)
        if label == "gear_wear":
            driven = name if "teeth" in shaft else self._driven_by(name)
            return silent, silent, self._mesh(driven, name, 0.2 * size, 0.7)
        if label == "cavitation":
            hiss = butter(4, [1200, 6000], "bandpass", fs=RATE_HZ, output="sos")
            return silent, silent, 0.2 * size * sosfilt(hiss, self.rng.normal(size=len(self.t)))
        if label == "angular":
            return self._sines({hz: 0.3 * size}), self._sines({hz: 3 * size, 2 * hz: size}), 0
        lines = {
            "unbalance": lambda: {hz: 4.5, 2 * hz: 0.3, 3 * hz: 0.15},
            "misalignment": lambda: {hz: 0.5, 2 * hz: 3, 3 * hz: 1},
            "looseness": lambda: {k * hz: 2 / k**0.7 for k in range(1, 11)},
            "belt": lambda: {k * self._belt_hz(name): v for k, v in enumerate((1.2, 2.5, 0.8), 1)},
            "vane_pass": lambda: {shaft["vanes"] * hz: 3, 2 * shaft["vanes"] * hz: 0.8},
            "electrical": lambda: {2 * self.machine["line_hz"]: 2.5},
        }[label]()
        radial = size * self._sines(lines)
        return radial, radial * (0.8 if label == "misalignment" else 0.2), 0

    def _defect(self, label, name):
        bearing = next(iter(self.shafts[name]["bearings"].values()))
        orders, hz = bearing["orders"] if isinstance(bearing, dict) else UNLISTED, self.hz[name]
        rate_hz = orders[ELEMENT[label]] * hz * (2 if label == "ball" else 1)
        zone_hz = {"inner_race": hz, "ball": orders[3] * hz}.get(label, 0)
        slipped_hz = rate_hz * self.rng.uniform(0.99, 1.005)
        return self._clicks(
            name, slipped_hz, 0.008, lambda t: 1 + 0.8 * np.cos(2 * np.pi * zone_hz * t)
        )

    def _clicks(self, name, hz, jitter, strength):
        times = np.cumsum(self.rng.normal(1, jitter, int(hz * self.t[-1]))) / hz
        clicks = np.zeros(len(self.t))
        at = np.minimum(np.searchsorted(self.t, times), len(self.t) - 1)
        clicks[at] = strength(times) * self.rng.normal(1, 0.15, len(at))
        rung = self._ring(clicks, self.ring_hz[name], 12)
        return rung / rung.std()

    def _mesh(self, driven, worn, rms_g, depth):
        turn = 2 * np.pi * self.hz[worn] * self.t
        mesh = 2 * np.pi * self.shafts[driven]["teeth"][1] * self.hz[driven] * self.t
        tones = sum(np.cos(k * mesh + k) / k for k in (1, 2, 3))
        return rms_g * tones * (1 + depth * np.cos(turn) + depth / 2 * np.cos(2 * turn))

    def _sines(self, mm_s):
        return sum(
            2**0.5 * v * 2 * np.pi * hz / 9807 * np.sin(2 * np.pi * hz * self.t)
            for hz, v in mm_s.items()
        )

    def _ring(self, force, hz, q):
        return lfilter(*iirpeak(hz, q, RATE_HZ), force)

    def _belt_hz(self, name):
        shaft = self.shafts[name]
        return np.pi * shaft["pulleys_mm"][1] * self.hz[name] / shaft["belt_mm"]

    def _driven_by(self, name):
        return next(
            n for n, s in self.shafts.items() if s.get("driven_by") == name and "teeth" in s
        )


def cases(machine):
    """Every (label, shaft) that this machine can have."""
    shafts = machine["shafts"]
    for name, shaft in shafts.items():
        geared = "teeth" in shaft or any(
            other.get("driven_by") == name and "teeth" in other for other in shafts.values()
        )
        axial = f"{name}_a" in machine["points"]
        labels = [*ELEMENT, "unbalance", "misalignment", "looseness", *["angular"] * axial]
        labels += ["gear_tooth", "gear_wear"] * geared + ["belt"] * ("belt_mm" in shaft)
        labels += ["vane_pass"] * ("vanes" in shaft) + ["electrical"] * ("poles" in shaft)
        labels += ["cavitation"] * (shaft.get("kind") == "pump")
        yield from ((label, name) for label in labels)
