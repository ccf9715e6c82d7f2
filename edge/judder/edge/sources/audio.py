"""A USB accelerometer or a sound card's input, through PortAudio."""

import math
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

from judder.core.errors import JudderError
from judder.core.recordings.digiducer import find_calibration
from judder.core.units import g_per_unit
from judder.edge.config.sources import AudioSourceConfig
from judder.edge.sources.base import BLOCK_S, Block, SourceError
from judder.edge.sources.timeline import Timeline

BUFFER_S = 1.0  # PortAudio's default is shorter than a busy host may stall
MAX_SPEED = 10  # times real time, for a virtual device, which has no clock to hold it back
USUAL_CHANNELS = 2  # many USB devices open with no other number
_CARDS = Path("/proc/asound/cards")


class AudioSource:
    """PortAudio lists devices only when it starts, and cannot start again under an open stream.

    So when a card comes or goes, every audio source closes, and the first to open restarts it.
    """

    live = True
    _lock: ClassVar = threading.Lock()
    _streams: ClassVar[set[Any]] = set()
    _listed_cards: ClassVar = b""

    def __init__(self, config: AudioSourceConfig, channels: int) -> None:
        """`channels`: how many the machines need."""
        self._config, self._needed = config, channels
        self._timeline = Timeline()
        self._stream: Any = None
        self._factors: list[float] | None = None

    def open(self) -> None:
        library, config = _library(), self._config
        self.close()
        with self._lock:
            try:
                if not self._streams:
                    AudioSource._listed_cards = _cards()
                    library._terminate()
                    library._initialize()
                self._check_cards()
                device = _find(config.device, list(library.query_devices()))
                usual = min(USUAL_CHANNELS, device["max_input_channels"])
                channels = config.channels or max(usual, self._needed)
                self._factors = self._scales(device["name"], channels)
                self._stream = library.InputStream(
                    config.rate_hz, 0, device["index"], channels, "float32", BUFFER_S
                )
                self._streams.add(self._stream)
                self._stream.start()
            except library.PortAudioError as error:
                raise SourceError(
                    f"{config.device}: {error.args[0]}; check rate_hz and channels against the "
                    "device, and that no other program holds it"
                ) from error
        self._timeline.interrupt()

    def read(self, block_s: float = BLOCK_S) -> Block | None:
        self._check_cards()
        rate_hz = float(self._stream.samplerate)
        time.sleep(block_s / MAX_SPEED)
        try:
            values, overflowed = self._stream.read(math.ceil(block_s * rate_hz))
        except _library().PortAudioError as error:
            raise SourceError(f"{self._config.device}: {error.args[0]}; check the cable") from error
        if overflowed:
            self._timeline.interrupt()
        return self._timeline.block(values.T, rate_hz, self._factors)

    def close(self) -> None:
        stream, self._stream = self._stream, None
        if stream is not None:
            with self._lock:
                stream.close()
                self._streams.discard(stream)

    def _check_cards(self) -> None:
        if _cards() != self._listed_cards:
            raise SourceError("a sound device has come or gone, so all are opened again")

    def _scales(self, name: str, channels: int) -> list[float] | None:
        """g at full scale: by the device's own calibration, or else by the config."""
        config = self._config
        if calibration := find_calibration(name):
            per_unit = g_per_unit(calibration.unit, config.sensitivity_mv_per_g)
            return [per_unit * calibration.full_scale[i % 2] for i in range(channels)]
        if config.sensitivity_mv_per_g:
            raise JudderError(
                f"{name} states no calibration in volts; give full_scale_g in place of "
                "sensitivity_mv_per_g"
            )
        return [config.full_scale_g] * channels if config.full_scale_g else None


def _library() -> Any:
    try:
        import sounddevice
    except ImportError:
        raise JudderError("an audio source needs judder's `plant` extra; install it") from None
    except OSError:
        raise JudderError("an audio source needs PortAudio; install libportaudio2") from None
    return sounddevice


def _cards() -> bytes:
    with suppress(OSError):
        return _CARDS.read_bytes()
    return b""


def _find(wanted: str, devices: list[dict[str, Any]]) -> dict[str, Any]:
    inputs = [device for device in devices if device["max_input_channels"]]
    found = [device for device in inputs if device["name"] == wanted]
    found = found or [device for device in inputs if wanted.casefold() in device["name"].casefold()]
    if len(found) == 1:
        return found[0]
    names = ", ".join(repr(device["name"]) for device in found or inputs)
    if found:
        raise SourceError(f"{wanted!r} is in the names {names}; give more of the one that is meant")
    raise SourceError(
        f"no free audio input is called {wanted!r} (there is {names or 'none'}); check the cable, "
        "and that this user is in the group audio"
    )
