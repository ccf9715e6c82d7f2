"""WAV and FLAC. Float samples are taken as they are; integer samples as fractions of full scale."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import soundfile

from judder.core.recordings.contents import BLOCK_SAMPLES, Block, Column, Contents


def read(path: Path) -> Contents:
    info = soundfile.info(path)

    def blocks(indices: Sequence[int]) -> Iterator[Block]:
        for block in soundfile.blocks(path, BLOCK_SAMPLES, dtype="float32", always_2d=True):
            yield block.T[list(indices)]

    return Contents([Column(str(i), float(info.samplerate)) for i in range(info.channels)], blocks)
