"""A round's blocks, written once where every worker can read its own channels."""

import mmap
import os
from dataclasses import dataclass, replace

import numpy as np

from judder.edge.sources.base import Block

_LEAST_BYTES = 1 << 14  # less is sent more cheaply than it is mapped
_KEPT_BYTES = 32 << 20  # between rounds; a huge snapshot must not hold its memory for ever


@dataclass(frozen=True)
class SharedBlock:
    """A block on its way to a worker. Its samples lie in a file, if it has one."""

    block: Block
    file: int | None = None
    offset: int = 0
    length: int = 0

    def read(self) -> Block:
        if self.file is None:
            return self.block
        form, memory = self.block.samples, mmap.mmap(self.file, 0, prot=mmap.PROT_READ)
        samples = np.ndarray((len(form), self.length), form.dtype, memory, self.offset)
        return replace(self.block, samples=samples)


class SharedBlocks:
    def __init__(self) -> None:
        self.file = os.memfd_create("judder blocks")
        self._shared: dict[Block, SharedBlock] = {}
        self._end = 0

    def share(self, block: Block) -> SharedBlock:
        if block not in self._shared:
            self._shared[block] = self._written(block)
        return self._shared[block]

    def clear(self) -> None:
        """Every worker has finished with them."""
        if self._end > _KEPT_BYTES:
            os.ftruncate(self.file, 0)
        self._shared, self._end = {}, 0

    def close(self) -> None:
        os.close(self.file)

    def _written(self, block: Block) -> SharedBlock:
        samples, offset = np.ascontiguousarray(block.samples), self._end
        try:
            if (
                samples.nbytes < _LEAST_BYTES
                or os.pwrite(self.file, samples.data, offset) < samples.nbytes
            ):
                return SharedBlock(block)
        except OSError:  # a limit on the size of files holds for this one too
            return SharedBlock(block)
        self._end += samples.nbytes
        return SharedBlock(
            replace(block, samples=samples[:, :0]), self.file, offset, samples.shape[1]
        )
