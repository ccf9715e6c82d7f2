"""Recordings as instruments and people save them, read as acceleration in g."""

from judder.core.recordings.recording import ReadOptions, Recording, open_recording
from judder.core.recordings.writing import write_wav

__all__ = ["ReadOptions", "Recording", "open_recording", "write_wav"]
