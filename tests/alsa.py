"""A sound device made of ALSA's file plugin, which plays a file back as its input."""

import os

DIGIDUCER = "333D01 10000013300066000200101"
DIGIDUCER_G = (2**23 / 33000 / 9.80665, 2**23 / 66000 / 9.80665)  # at full scale


def sound_device(folder, name, fractions):
    """The environment in which that device gives these (2, n) fractions of full scale."""
    fractions.T.astype("<f4").tofile(folder / "sound.raw")
    (folder / ".asoundrc").write_text(
        f'pcm."{name}" {{ type file slave.pcm null file "/dev/null" infile "{folder}/sound.raw" }}'
    )
    return os.environ | {"HOME": str(folder)}
