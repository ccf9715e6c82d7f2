"""CGML++, Coarse-Grained Meta-Learning++ (Davydov and others, 2026), for any number of labels."""

import copy
import math
from dataclasses import replace

import joblib
import numpy as np
import torch

from judder.trainer.arrays import Tensors
from judder.trainer.classifier import Classifier, choose_backbone
from judder.trainer.episodes import Split
from judder.trainer.initialisation import Initialisation
from judder.trainer.loop import Run, Stage
from judder.trainer.methods.meta import InnerLoop, Rule, meta_train, sub_domains
from judder.trainer.methods.supervised import fit_classifier
from judder.trainer.options import Options
from judder.trainer.trained import Trained, choose_recolouring, waveform_front_end
from judder.trainer.windows import Windows

# The paper's two observations, as (MMD, best gamma N): across loads, and across sample rates.
MILD, SEVERE = (0.151, 0.45), (0.189, 2.75)
_EXPERT_ITERATIONS = 200  # the paper's table is lost; an expert's loss is flat well before this
_TRANSFER_EPOCHS = 5
_TRANSFER_SHARE = 0.6


def gamma_n_for(mmd: float) -> float:
    """Between the paper's two observations, and never beyond them."""
    return float(np.interp(mmd, (MILD[0], SEVERE[0]), (MILD[1], SEVERE[1])))


def train(data: Windows, options: Options, run: Run) -> Trained:
    """With no target in sight yet, the model is aggregated for a mild shift."""
    data = data.labelled()
    initial = train_experts(data, options, run)
    gamma_n = MILD[1] if options.gamma_n is None else options.gamma_n
    run.choose("gamma N", f"{gamma_n:g}")
    return initial.trained(waveform_front_end(data), data, gamma_n)


def train_experts(data: Windows, options: Options, run: Run) -> Initialisation:
    """The transfer model, and one expert for each sub-domain. All start from that model, or the
    mean of their weights would mean nothing."""
    domains = sub_domains(data)
    backbone, coloured = choose_backbone(options, run), choose_recolouring(options, run)
    start = fit_classifier(
        data, backbone, run, _TRANSFER_EPOCHS, _TRANSFER_SHARE, coloured=coloured
    )
    rule: Rule = "fomaml" if options.first_order else "maml"
    inner = InnerLoop(options.shots or 1)
    turns = math.ceil(len(domains) / joblib.effective_n_jobs(options.jobs))
    budget_s = None if run.budget_s is None else run.left_s / turns
    stages = [
        Stage(f"expert {i + 1}", _EXPERT_ITERATIONS, bfloat16=True) for i in range(len(domains))
    ]
    jobs = (
        joblib.delayed(_train_expert)(start, domain, rule, inner, stage, run, budget_s)
        for domain, stage in zip(domains, stages, strict=True)
    )
    displacement = {name: torch.zeros_like(p) for name, p in start.named_parameters()}
    steps = []
    for stage, (weights, curve) in zip(stages, joblib.Parallel(options.jobs)(jobs), strict=True):
        for name, own in start.named_parameters():
            displacement[name] += (weights[name].to(own) - own.detach()) / len(domains)
        run.curves[stage.name] = curve
        steps.append(len(curve))
    run.choose(
        "experts",
        f"{len(domains)} by {rule}, each for {np.mean(steps):.0f} of {_EXPERT_ITERATIONS} steps",
    )
    return Initialisation.of(start, waveform_front_end(data), data, displacement)


def _train_expert(
    start: Classifier,
    domain: Split,
    rule: Rule,
    inner: InnerLoop,
    stage: Stage,
    run: Run,
    budget_s: float | None,
) -> tuple[Tensors, list[float]]:
    """It may run in another process, or on another machine."""
    own = replace(run, budget_s=budget_s, curves={}, choices={})
    expert = copy.deepcopy(start)
    meta_train(expert, [domain], rule, inner, stage, own)
    return {n: p.detach().cpu() for n, p in expert.named_parameters()}, own.curves[stage.name]
