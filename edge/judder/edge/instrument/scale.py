"""Watches a whole source for gravity in another unit: it may lie on an axis that no point uses."""

from dataclasses import replace

import numpy as np

from judder.core.recordings.gravity import misread_gravity
from judder.edge.sources.base import Block

SPAN_S = 1.0  # vibration averages out over this
REST_S = 30.0  # a unit seldom changes, and the look costs as much as a frame's levels


class GravityWatch:
    def __init__(self) -> None:
        self._gathered: list[Block] = []
        self._rest_s = 0.0
        self._concern = ""

    def checked(self, block: Block) -> Block:
        """The block, with a concern if gravity shows that it is not in g."""
        # Under another scale, a wrong `zero` would look the same.
        if block.concern or set(block.g_per_value) - {1} or not block.samples.size:
            return block
        self._rest_s -= block.duration_s
        if self._rest_s <= 0 or block.receipt:
            alike = [b for b in self._gathered if len(b.samples) == len(block.samples)]
            self._gathered = [*alike, block]
            if block.last or sum(b.duration_s for b in self._gathered) >= SPAN_S:
                self._concern = misread_gravity(
                    list(np.hstack([b.samples for b in self._gathered]))
                )
                self._gathered, self._rest_s = [], 0.0 if self._concern else REST_S
        return replace(block, concern=self._concern) if self._concern else block
