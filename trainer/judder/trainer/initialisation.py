"""The weights that adaptation starts from. They travel in the model file, beside its graph."""

import copy
from dataclasses import dataclass
from typing import Self

import torch
from pydantic import TypeAdapter
from torch import Tensor

from judder.core.errors import JudderError
from judder.core.model.frontend import FrontEnd
from judder.trainer.arrays import Tensors, pack, unpack
from judder.trainer.classifier import Classifier
from judder.trainer.norms import measure_norms
from judder.trainer.options import Backbone
from judder.trainer.trained import Trained
from judder.trainer.windows import Windows

_SHAPE = TypeAdapter(tuple[Backbone, int, tuple[str, ...]])
_SOURCE_WINDOWS = 96  # enough for normalisation statistics and for an MMD within about 0.02


@dataclass(frozen=True)
class Initialisation:
    start: Classifier
    source: Tensor
    """(N, D): `start`'s embeddings of training windows, from which a shift is measured."""
    displacement: Tensors
    """From `start` to the mean of CGML++'s experts; empty for a method that has none."""

    @classmethod
    def of(
        cls, start: Classifier, front_end: FrontEnd, data: Windows, displacement: Tensors
    ) -> Self:
        return cls(start, start.encoder.embed(front_end, _sample(data).samples), displacement)

    def aggregate(self, gamma_n: float) -> Classifier:
        """CGML++ eq. 10: `start + gamma N (mean(experts) - start)`, for parameters only."""
        model = copy.deepcopy(self.start)
        with torch.no_grad():
            for name, step in self.displacement.items():
                parameter = model.get_parameter(name)
                parameter.add_(step.to(parameter), alpha=gamma_n)
        return model

    def trained(self, front_end: FrontEnd, data: Windows, gamma_n: float = 0.0) -> Trained:
        """The model before any adaptation, carrying these weights."""
        model = self.aggregate(gamma_n)
        features = torch.from_numpy(front_end.features(_sample(data).samples))
        measure_norms(model, features.to(self.source.device))
        return Trained(model.encoder, front_end, head=model.head, attachment=self.dump())

    def dump(self) -> bytes:
        shape = _SHAPE.dump_json((self.start.backbone, self.start.window, self.start.labels))
        about = {"shape": torch.tensor(list(shape), dtype=torch.uint8), "source": self.source}
        displacement = {name: step.half() for name, step in self.displacement.items()}
        return pack({"about": about, "start": self.start.state_dict(), "experts": displacement})

    @classmethod
    def load(cls, content: bytes) -> Self:
        groups = unpack(content)
        if groups is None:
            raise JudderError("the model's adaptation weights are damaged or newer; fit it again")
        start = Classifier(*_SHAPE.validate_json(groups["about"]["shape"].numpy().tobytes()))
        start.load_state_dict(groups["start"])
        return cls(start.eval(), groups["about"]["source"], groups.get("experts", {}))


def _sample(data: Windows) -> Windows:
    return data.thinned(-(-_SOURCE_WINDOWS // len(data.names)))
