"""Boards on ptys, and bytes fed to decoders."""

import os
import tty

import numpy as np


class Board:
    """The far end of a pty, with a link to the near end as udev would make."""

    def __init__(self, link):
        self.link = link
        self._far, self.near = os.openpty()
        tty.setraw(self.near)
        link.symlink_to(os.ttyname(self.near))

    def send(self, data):
        with open(self._far, "wb", closefd=False) as port:
            port.write(data)

    def unplug(self):
        if self.link.is_symlink():
            self.link.unlink()
            os.close(self._far)
            os.close(self.near)


def decode_in_pieces(decoder, data, size):
    return [run for at in range(0, len(data), size) for run in decoder.feed(data[at : at + size])]


def joined(runs):
    return np.concatenate([run.values for run in runs], axis=1)
