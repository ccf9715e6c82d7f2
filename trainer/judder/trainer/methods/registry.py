"""The methods by name. A method's code is imported only when it is used."""

import importlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from judder.core.errors import JudderError
from judder.trainer.options import PAPERS_RATE_HZ, Options

if TYPE_CHECKING:
    from judder.core.recordings.manifest import Entry
    from judder.trainer.loop import Run
    from judder.trainer.trained import Trained
    from judder.trainer.windows import Windows


@dataclass(frozen=True)
class Method:
    function: str
    """`module.function` in this package."""
    options: tuple[str, ...] = ()
    """The fields of Options that it reads."""
    window: int = 1024
    sensors: int = 1
    takes_pairs: bool = False
    """It uses a second sensor if one is named."""
    max_rate_hz: float = PAPERS_RATE_HZ
    trains_in_noise: bool = False

    def read(
        self,
        entries: Sequence["Entry"],
        rate_hz: float | None = None,
        channels: Sequence[str] = (),
        options: Options = Options(),  # noqa: B008 - frozen
    ) -> "Windows":
        """The recordings as this method takes them."""
        from judder.trainer.fingerprinting import with_references
        from judder.trainer.windows import read_windows

        sensors = 2 if self.takes_pairs and len(channels) > 1 else self.sensors
        windows = read_windows(entries, self.window, sensors, rate_hz, channels, self.max_rate_hz)
        return with_references(windows, channels, self.trains_in_noise or bool(options.noise))

    def train(self, data: "Windows", options: Options, run: "Run") -> "Trained":
        module, name = self.function.split(".")
        function = getattr(importlib.import_module(f".{module}", __package__), name)
        trained: Trained = function(data, options, run)
        return trained


_WIDEBAND_HZ = 51_200.0  # a spectrum gains from every resonance that the sensor hears
_TWO_STAGE = ("pairs", "shots", "recolour", "head")
_meta = partial(Method, options=("backbone", "shots"))

METHODS = {
    "spectral": Method(
        "spectral.train", takes_pairs=True, max_rate_hz=_WIDEBAND_HZ, trains_in_noise=True
    ),
    "ts-ssml": Method("ts_ssml.train", _TWO_STAGE),
    "ts-ssml-mswt": Method("ts_ssml.train_compact", _TWO_STAGE, window=2048),
    "cgml": Method(
        "cgml.train", ("backbone", "shots", "gamma_n", "first_order", "jobs", "recolour")
    ),
    "scan-net": Method(
        "scan_net.train", ("image_px", "recolour", "noise", "log_images"), 2048, sensors=2
    ),
    "spectrum": Method("spectral.spectrum_baseline", max_rate_hz=_WIDEBAND_HZ),
    "cnn": Method("supervised.train_cnn", ("backbone",)),
    "cnn-ft": Method("supervised.train_cnn", ("backbone",)),
    "cnn-mmd": Method("supervised.train_mmd", ("backbone",)),
    "transfer": Method("supervised.train_transfer", ("backbone", "recolour")),
    "maml": _meta("meta.train_maml"),
    "fomaml": _meta("meta.train_fomaml"),
    "reptile": _meta("meta.train_reptile"),
    "protonet": Method("metric.train_protonet", ("shots",)),
    "relationnet": Method("metric.train_relationnet", ("shots",)),
}


def method_named(name: str) -> Method:
    if name not in METHODS:
        raise JudderError(f"there is no method {name!r}; choose builtin, {', '.join(METHODS)}")
    return METHODS[name]
