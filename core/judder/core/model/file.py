"""The one-file model: an ONNX graph, with a card in its metadata that says how to feed it.

Inputs: `features` (B, sensors, ...) from the front end. A model whose front end has `evidence`
takes the windows of one frame together, as `features` (B, windows, ...), and `evidence` (B, F).
Outputs: `embedding` (B, D), `score` (B,), `prototypes` (labels, D) and `distance` (B, labels).
"""

import hashlib
from collections.abc import Mapping
from importlib import resources
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from judder.core.dsp.signal import Floats
from judder.core.errors import JudderError
from judder.core.features.evidence import check_evidence
from judder.core.model.frontend import FrontEnd
from judder.core.model.prototypes import Prototypes
from judder.core.model.references import References
from judder.core.model.runtime import open_session

CARD_KEY = "judder"
MAX_MODEL_BYTES = 512 * 2**20
MAIN_VIEW = "main"
TEXTBOOK_VIEW = "textbook"
_BATCH = 16  # the runtime keeps the memory of its largest batch
# Relative error of the check vector. Int8 kernels differ by a few per cent between processors; a
# changed front end moves it by tens.
_CHECK_TOLERANCE = {False: 0.01, True: 0.1}


class View(BaseModel):
    """The part of the embedding that one kind of comparison uses."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    start: int
    stop: int
    reach: float = Field(gt=0)
    """The least radius of a prototype enrolled on site."""
    radii: tuple[float, ...]
    """Of the model's own prototypes, by label."""

    @property
    def part(self) -> slice:
        return slice(self.start, self.stop)


class Card(BaseModel):
    """What the graph does not say about itself."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    format_version: Literal[1] = 1
    method: str
    front_end: FrontEnd
    labels: tuple[str, ...]
    views: dict[str, View]
    """Always `main`. A two-sensor model adds `sensor0` and `sensor1`, each of which depends on
    that sensor alone; a model that takes evidence adds `textbook`."""
    check: tuple[float, ...]
    """The embedding of `check_inputs`."""
    references: References | None = None
    """What a trained model's labels sounded like. Without them, its radii alone reject."""
    quantised: bool = False
    training: dict[str, str | int | float | bool] = Field(default_factory=dict)
    """How the model was made; the device does not read it."""


def check_inputs(front_end: FrontEnd) -> dict[str, Floats]:
    """The graph's inputs, a batch of one, for a fixed signal of a tone, a chirp and ringing."""
    n = np.arange(front_end.window)
    chirp = np.sin(2 * np.pi * (0.01 + 0.19 * n / front_end.window) * n)
    ringing = 4 * np.exp(-(n % 113) / 9) * np.sin(2 * np.pi * 0.27 * n)
    sensors = [np.sin(2 * np.pi * 0.031 * (i + 1) * n) + chirp + ringing for i in range(2)]
    windows = np.stack(sensors[: front_end.sensors])[None].astype(np.float32)
    inputs = {"features": front_end.features(windows)}
    if front_end.evidence:
        inputs["evidence"] = check_evidence(front_end.rate_hz)[None]
    return inputs


class Model:
    """A model file that has passed its check. Threads may share it."""

    def __init__(self, graph: bytes, name: str = "the model") -> None:
        self.digest = hashlib.sha256(graph).hexdigest()[:16]
        try:
            self._session = open_session(graph)
        except Exception as error:  # the runtime's errors share no narrower base
            raise JudderError(f"{name} is corrupt or not an ONNX file; export it again") from error
        self.card = _read_card(self._session.get_modelmeta().custom_metadata_map, name)
        self.front_end = self.card.front_end
        self._centres = self._verify(name)

    @classmethod
    def load(cls, path: Path | None = None) -> "Model":
        """The model in a file, or the built-in one."""
        if path is None:
            return cls((resources.files("judder.core") / "builtin.onnx").read_bytes())
        try:
            if path.stat().st_size > MAX_MODEL_BYTES:
                raise JudderError(f"{path} is over {MAX_MODEL_BYTES >> 20} MB, a model's limit")
            return cls(path.read_bytes(), str(path))
        except OSError as error:
            raise JudderError(f"cannot read the model {path}: {error.strerror}") from error

    def run(self, inputs: Mapping[str, Floats]) -> tuple[Floats, Floats]:
        """Embeddings (B, D) and attention scores (B,)."""
        embedding, score = self._session.run(["embedding", "score"], dict(inputs))
        return embedding, score

    def embed(self, windows: Floats) -> tuple[Floats, Floats]:
        """`run` on (B, sensors, window) at the model's rate, for a model that takes no evidence."""
        parts = [
            self.run({"features": self.front_end.features(windows[i : i + _BATCH])})
            for i in range(0, len(windows), _BATCH)
        ]
        return np.concatenate([p[0] for p in parts]), np.concatenate([p[1] for p in parts])

    def prototypes(self, view: str = MAIN_VIEW) -> Prototypes:
        """The model's own prototypes, in one view."""
        spec = self.card.views[view]
        return Prototypes(self.card.labels, self._centres[:, spec.part], np.array(spec.radii))

    def _verify(self, name: str) -> Floats:
        expected = np.array(self.card.check)
        try:
            embedding, centres = self._session.run(
                ["embedding", "prototypes"], check_inputs(self.front_end)
            )
            miss = np.linalg.norm(embedding[0] - expected) / np.linalg.norm(expected)
        except Exception as error:
            raise JudderError(f"{name} does not fit its own front end; export it again") from error
        if not miss <= _CHECK_TOLERANCE[self.card.quantised]:
            raise JudderError(
                f"{name} does not reproduce its check vector: the file or a signal library has "
                "changed; export it again"
            )
        return np.asarray(centres)


def _read_card(metadata: Mapping[str, str], name: str) -> Card:
    if CARD_KEY not in metadata:
        raise JudderError(f"{name} is not a judder model; make one with `judder-train fit`")
    try:
        return Card.model_validate_json(metadata[CARD_KEY])
    except ValidationError as error:
        if any(problem["loc"] == ("format_version",) for problem in error.errors()):
            raise JudderError(f"{name} has a newer model format; upgrade judder") from error
        raise JudderError(f"{name} has damaged metadata; export it again") from error
