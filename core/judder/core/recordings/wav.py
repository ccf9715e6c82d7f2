"""WAV and FLAC. Float samples are taken as they are; integer samples as fractions of full scale."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import soundfile

from judder.core.recordings.contents import HEAD_ROWS, Block, Column, Contents, block_length
from judder.core.recordings.digiducer import find_calibration
from judder.core.recordings.names import Facts
from judder.core.recordings.shapes import is_pulse_train

_MAX_CHUNKS = 32
_MAX_CALIBRATION_BYTES = 256


def read(path: Path) -> Contents:
    with soundfile.SoundFile(bytes(path)) as file:
        bits = re.fullmatch(r"PCM_[SU]?(\d+)", file.subtype)
        stated = Column(
            "",
            float(file.samplerate),
            Facts().told_in(file.comment).unit,
            full_scale_counts=1 << (int(bits[1]) - 1) if bits else None,
        )
        heads = file.read(HEAD_ROWS, "float32", always_2d=True).T
    columns = [
        replace(stated, name=str(i), head=head, unlikely=is_pulse_train(head))
        for i, head in enumerate(heads)
    ]
    if calibration := find_calibration(_calibration_chunk(path)):
        for i, gain in enumerate(calibration.full_scale[: len(columns)]):
            columns[i] = replace(columns[i], calibration=(gain, calibration.unit))

    def blocks(indices: Sequence[int]) -> Iterator[Block]:
        length = block_length(len(columns))
        for block in soundfile.blocks(bytes(path), length, dtype="float32", always_2d=True):
            yield block.T[list(indices)]

    return Contents(columns, blocks)


def is_cut_short(path: Path) -> bool:
    """Whether a WAV file's header promises samples that are not there. libsndfile does not say."""
    streamed = 0x7FFF0000  # and above: what a writer puts there when it cannot know
    ends = [at + size for name, at, size in _chunks(path) if name == b"data" and size < streamed]
    return max(ends, default=0) > path.stat().st_size


def _calibration_chunk(path: Path) -> str:
    for name, at, size in _chunks(path):
        if name == b"CAL1":
            with path.open("rb") as file:
                file.seek(at)
                return file.read(min(size, _MAX_CALIBRATION_BYTES)).decode("latin-1")
    return ""


def _chunks(path: Path) -> Iterator[tuple[bytes, int, int]]:
    """The name, offset and size of each chunk of a RIFF file."""
    with path.open("rb") as file:
        if file.read(12)[:4] != b"RIFF":
            return
        for _ in range(_MAX_CHUNKS):
            if len(header := file.read(8)) < 8:
                return
            size = int.from_bytes(header[4:], "little")
            yield header[:4], file.tell(), size
            file.seek(size + size % 2, 1)
