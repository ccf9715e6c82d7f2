"""Saving a capture so that a power cut leaves the whole file or none."""

import io
from pathlib import Path

from judder.core.dsp.signal import Signal
from judder.core.files import write_whole


def write_wav(path: str | Path, signal: Signal, scaled: bool = True) -> None:
    """Write a float WAV in g. Raises OSError, leaving nothing behind, if the disk refuses.

    The file's comment states the unit, unless nobody has `scaled` the samples.
    WAV holds a whole number of hertz: keep a fractional rate elsewhere, and give it back as
    `ReadOptions.rate_hz`.
    """
    import soundfile

    path = Path(path)
    # Encoded in memory, because libsndfile reports a full disk without its errno.
    encoded = io.BytesIO()
    rate_hz, channels = round(signal.rate_hz), len(signal.samples)
    with soundfile.SoundFile(encoded, "w", rate_hz, channels, "FLOAT", format="WAV") as sound:
        if scaled:
            sound.comment = "unit: g"
        sound.write(signal.samples.T)
    write_whole(path, encoded.getbuffer())
