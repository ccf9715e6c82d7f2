"""`judder-train adapt`: CGML++'s aggregation and fine-tuning on a site's few examples."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from judder.core.errors import JudderError
from judder.core.model.file import Model
from judder.core.model.frontend import FrontEnd
from judder.export.exporter import read_attachment
from judder.trainer.classifier import INNER_RATE, INNER_STEPS, Classifier, fine_tune
from judder.trainer.episodes import nearest
from judder.trainer.exporting import export_trained
from judder.trainer.initialisation import Initialisation
from judder.trainer.loop import Run
from judder.trainer.methods.cgml import MILD, gamma_n_for
from judder.trainer.shift import embedding_mmd
from judder.trainer.trained import Inputs, Trained
from judder.trainer.windows import Windows

_SUPPORT_WINDOWS = 16  # of each label: they are one batch


def load_initialisation(path: Path) -> tuple[Model, Initialisation]:
    model = Model.load(path)
    if not (content := read_attachment(path)):
        raise JudderError(
            f"{path} is a {model.card.method} model, which is not adapted by gradients; give its "
            "examples to judder as a support set, or fit cgml"
        )
    return model, Initialisation.load(content)


def choose_gamma_n(
    initial: Initialisation, front_end: FrontEnd, site: Windows, run: Run, steps: int
) -> float:
    """From the shift between the training data and the site's, unless the site's own examples show
    that so long a step does harm, as it often does from experts that had little training."""
    target = site.thinned(_SUPPORT_WINDOWS)
    shift = embedding_mmd(initial.source, initial.start.encoder.embed(front_end, target.samples))
    gamma_n, mild, reason = gamma_n_for(shift), MILD[1], f"for an MMD of {shift:.3f}"
    early, late = (site.labelled().between(*half) for half in ((0, 0.5), (0.5, 1)))
    if gamma_n > mild and early.names == late.names == site.names:
        support, held = early.thinned(_SUPPORT_WINDOWS // 2), late.thinned(_SUPPORT_WINDOWS)
        long, short = (
            _accuracy(adapted(initial.aggregate(g), front_end, support, run, steps), support, held)
            for g in (gamma_n, mild)
        )
        if short > long:
            reason = f"since {gamma_n:.2f}, {reason}, named {long:.0%} against {short:.0%}"
            gamma_n = mild
    run.choose("gamma N", f"{gamma_n:.2f}, {reason}")
    return gamma_n


def _accuracy(trained: Trained, support: Windows, held: Windows) -> float:
    examples, queries = (
        trained.encoder.embed(trained.front_end, w.samples).cpu().numpy() for w in (support, held)
    )
    centres = np.stack([examples[rows].mean(0) for rows in support.by_label.values()])
    return float(np.mean(np.take(support.names, nearest(centres, queries)) == held.labels))


def adapted(
    start: Classifier,
    front_end: FrontEnd,
    support: Windows,
    run: Run,
    steps: int,
    rate: float = INNER_RATE,
) -> Trained:
    """A copy of `start` after gradient steps on all of `support`."""
    model = start.for_labels(support.names).to(run.device)
    inputs, rows = Inputs(support, front_end, run), np.arange(len(support))
    fine_tune(model, (inputs[rows], inputs.targets(rows)), steps, rate)
    return Trained(model.encoder, front_end, head=model.head)


def adapt(
    model: Model,
    initial: Initialisation,
    site: Windows,
    out: Path,
    run: Run,
    gamma_n: float | None = None,
    steps: int = INNER_STEPS,
) -> Model:
    """Write a model whose prototypes are the site's labels. It can be adapted again."""
    run.choose("data", site.summary())
    support = site.labelled().thinned(_SUPPORT_WINDOWS)
    if gamma_n is None and initial.displacement:
        gamma_n = choose_gamma_n(initial, model.front_end, site, run, steps)
    tuned = adapted(initial.aggregate(gamma_n or 0.0), model.front_end, support, run, steps)
    about = {f"adapted {what}": choice for what, choice in run.choices.items()}
    return export_trained(
        replace(tuned, attachment=initial.dump()),
        site,
        out,
        model.card.method,
        model.card.training | about,
    )
