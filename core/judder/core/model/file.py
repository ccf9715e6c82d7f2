"""The one-file model: an ONNX graph, with a card in its metadata that says how to feed it.

Inputs: `features` (B, sensors, ...) from the front end. A model whose front end has `evidence`
takes the windows of one frame together, as `features` (B, windows, ...), and the frame's signature,
as `evidence` (B, F); its card also holds the graph that names textbook faults.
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
from judder.core.model.checks import check_inputs, check_windows
from judder.core.model.frontend import FrontEnd
from judder.core.model.namer import Namer, NamerCard
from judder.core.model.prototypes import Prototypes
from judder.core.model.references import References
from judder.core.model.runtime import InferenceSession, open_session

CARD_KEY = "judder"
MAX_MODEL_BYTES = 512 * 2**20
MAIN_VIEW = "main"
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
    that sensor alone."""
    check: tuple[float, ...]
    """The embedding of `check_inputs`."""
    window_check: tuple[float, ...] = ()
    """`check_windows`; older files lack it."""
    namer: NamerCard | None = None
    references: References | None = None
    """What a trained model's labels sounded like. Without them, its radii alone reject."""
    quantised: bool = False
    training: dict[str, str | int | float | bool] = Field(default_factory=dict)
    """How the model was made; the device does not read it."""


class Model:
    """A model file that has passed its check. Threads may share it."""

    def __init__(self, graph: bytes, name: str = "the model") -> None:
        self._session, self.card = _open(graph, name)
        if self.card.front_end.evidence and self.card.namer is None:
            # An earlier built-in model. It holds nothing of a site's, so the present one stands in.
            self._session, self.card = _open(graph := _built_in(), name)
        self.digest = hashlib.sha256(graph).hexdigest()[:16]
        self.front_end = self.card.front_end
        self.namer: Namer | None = None
        self._centres = self._verify(name)

    @classmethod
    def load(cls, path: Path | None = None) -> "Model":
        """The model in a file, or the built-in one."""
        if path is None:
            return cls(_built_in())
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
        card = self.card
        try:
            embedding, centres = self._session.run(
                ["embedding", "prototypes"], check_inputs(self.front_end)
            )
            passes = _miss(embedding[0], card.check) <= _CHECK_TOLERANCE[card.quantised]
            if card.window_check:
                passes &= (
                    _miss(check_windows(self.front_end), card.window_check)
                    <= _CHECK_TOLERANCE[False]
                )
            if card.namer:
                self.namer = Namer(card.namer)
                passes &= self.namer.passes_check
        except Exception as error:
            raise JudderError(f"{name} does not fit its own front end; export it again") from error
        if not passes:
            raise JudderError(
                f"{name} does not reproduce its check vector: the file or a signal library has "
                "changed; export it again"
            )
        return np.asarray(centres)


def _built_in() -> bytes:
    return (resources.files("judder.core") / "builtin.onnx").read_bytes()


def _open(graph: bytes, name: str) -> tuple[InferenceSession, Card]:
    try:
        session = open_session(graph)
    except Exception as error:  # the runtime's errors share no narrower base
        raise JudderError(f"{name} is corrupt or not an ONNX file; export it again") from error
    return session, _read_card(session.get_modelmeta().custom_metadata_map, name)


def _miss(found: Floats, expected: tuple[float, ...]) -> float:
    return float(np.linalg.norm(found - expected) / np.linalg.norm(expected))


def _read_card(metadata: Mapping[str, str], name: str) -> Card:
    if CARD_KEY not in metadata:
        raise JudderError(f"{name} is not a judder model; make one with `judder-train fit`")
    try:
        return Card.model_validate_json(metadata[CARD_KEY])
    except ValidationError as error:
        if any(problem["loc"] == ("format_version",) for problem in error.errors()):
            raise JudderError(f"{name} has a newer model format; upgrade judder") from error
        raise JudderError(f"{name} has damaged metadata; export it again") from error
