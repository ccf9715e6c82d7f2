"""Saving a capture so that a power cut leaves the whole file or none."""

import io
import os
from pathlib import Path

from judder.core.dsp.signal import Signal


def write_wav(path: str | Path, signal: Signal) -> None:
    """Write a float WAV in g. Raises OSError, leaving nothing behind, if the disk refuses.

    WAV holds a whole number of hertz: keep a fractional rate elsewhere, and give it back as
    `ReadOptions.rate_hz`.
    """
    import soundfile

    path = Path(path)
    # Encoded in memory, because libsndfile reports a full disk without its errno.
    encoded = io.BytesIO()
    soundfile.write(encoded, signal.samples.T, round(signal.rate_hz), "FLOAT", format="WAV")
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.write(encoded.getbuffer())
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
