"""Saving a capture so that a power cut leaves the whole file or none."""

import io
from pathlib import Path

from judder.core.dsp.signal import Signal
from judder.core.files import write_whole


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
    write_whole(path, encoded.getbuffer())
