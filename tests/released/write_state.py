"""Writes state.tar.xz. Run it with the packages of commit 99953ae on the path, and no others."""

import json
import socket
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
from scipy.io import wavfile
from scipy.signal import iirpeak, lfilter

RATE_HZ, RPM = 3200, 1470
ARCHIVE = Path(__file__).with_name("state.tar.xz")
MACHINE = {
    "rpm": RPM,
    "learn_s": 12,
    "alarm": {"clear_after": 3},
    "points": {"de": {"source": "s", "bearing": "6205"}},
}


def pump(seconds, seed, race_g=0.0, hiss_g=0.0, mm_s=1.0):
    """In coarse steps, so that the captures pack small."""
    rng, t = np.random.default_rng(seed), np.arange(seconds * RATE_HZ) / RATE_HZ

    def rung(force, hz, rms_g):
        ringing = lfilter(*iirpeak(hz, 8, RATE_HZ), force)
        return rms_g * ringing / ringing.std()

    white, omega = rng.normal(size=len(t)), 2 * np.pi * RPM / 60
    hits = np.diff(np.floor(3.585 * RPM / 60 * t), prepend=0) * rng.normal(1, 0.2, len(t))
    samples = 0.01 * white + rung(white, 500, 0.03) + rung(white, 1100, 0.03)
    samples += rung(hits, 1100, race_g) + rung(rng.normal(size=len(t)), 750, hiss_g)
    for order, size in {1: mm_s, 2: 0.4, 3: 0.2, 5: 0.3}.items():
        samples += 2**0.5 * size * order * omega / 9807 * np.sin(order * omega * t)
    return (np.round(samples * 64) / 64).astype(np.float32)


def write(folder):
    with socket.socket() as closed:  # no broker listens here, so events stay in the outbox
        closed.bind(("127.0.0.1", 0))

        def judder(*args, samples=None, broker=False):
            config = {"site": "plant", "machines": {"pump": MACHINE}}
            config["sources"] = {"s": {"type": "file", "paths": "s.wav", "unit": "g"}}
            config |= {"mqtt": {"port": closed.getsockname()[1]}} if broker else {}
            (folder / "judder.yaml").write_text(json.dumps(config))
            if samples:
                wavfile.write(folder / "s.wav", RATE_HZ, np.concatenate(samples))
            subprocess.run([sys.executable, "-m", "judder.edge.cli", *args], cwd=folder, check=True)

        judder("run", samples=[pump(14, 0)])
        judder("run", samples=[pump(10, 1, race_g=0.1)])
        judder("alarms", "label", "pump", "spalled")
        judder("run", samples=[pump(8, 2)])
        judder("run", samples=[pump(10, 3, hiss_g=0.06)])
        judder("alarms", "label", "pump", "healthy")
        judder("run", samples=[pump(8, 4)])
        judder("run", samples=[pump(10, 5, mm_s=3.5)], broker=True)
        judder("alarms", "acknowledge", "pump")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, tarfile.open(ARCHIVE, "w:xz") as archive:
        write(Path(scratch))
        archive.add(Path(scratch, "state"), "state")
