"""CGML++'s protocols: healthy against faulty from one example each, across rates or loads."""

from dataclasses import dataclass, replace

import numpy as np

from judder.core.machine.faults import HEALTHY
from judder.core.recordings.manifest import Entry
from judder.trainer.classifier import Classifier
from judder.trainer.episodes import Episode, Split, refuse_overlap
from judder.trainer.loop import Stage
from judder.trainer.methods.cgml import MILD, SEVERE, gamma_n_for, train_experts
from judder.trainer.methods.meta import InnerLoop, Rule, meta_train, sub_domains
from judder.trainer.methods.registry import METHODS
from judder.trainer.options import Backbone, Options
from judder.trainer.shift import measure_shift
from judder.trainer.study.experiment import (
    CWRU_RATE_HZ,
    FULL_SCHEDULE,
    Experiment,
    at,
    band_limited,
    read,
)
from judder.trainer.study.fewshot import Embedded, device_enrolment
from judder.trainer.study.results import Score
from judder.trainer.trained import waveform_front_end
from judder.trainer.windows import Windows

RATES = "rates"
_WINDOW = 1024
_HIGH_RATE_HZ = 48_000.0
_QUERIES = 29  # of each label: half the paper's, whose windows do not overlap as ours do
_RUNS = 10  # in each target sub-domain; the paper has 15
_SLOW_RUNS = 3  # for the large backbones on a budget: every run is adapted and exported
_GAMMA_N_SWEPT = (0.0, 0.45, 1.0, 2.0, 2.75, 4.0)
_SHIFT_WINDOWS = 48
_NAMES = {"maml": "MAML", "fomaml": "FOMAML", "reptile": "Reptile"}


@dataclass(frozen=True)
class Target:
    protocol: str
    windows: Windows
    gamma_n: float
    """The paper's."""

    def episodes(self, runs: int, seed: int) -> list[tuple[Split, Episode]]:
        """Run by run through the sub-domains, so that fewer runs pair up with more."""
        splits = sub_domains(self.windows)
        rng = np.random.default_rng(seed)
        return [(s, s.episode(1, _QUERIES, rng)) for _ in range(runs) for s in splits]


def _binary(windows: Windows) -> Windows:
    """Two labels, and a domain for each load and defect size."""

    def relabel(entry: Entry) -> Entry:
        if entry.label == HEALTHY:
            return replace(entry, domain=entry.condition)
        return replace(entry, label="faulty", domain=f"{entry.condition}{entry.label[-4:]}")

    return replace(windows, entries=tuple(map(relabel, windows.entries)))


def _domains(experiment: Experiment, shift: str) -> tuple[Windows, list[Target]]:
    """`shift` is RATES, or the load that is held out."""
    data = _binary(experiment.cwru(_WINDOW))
    if shift != RATES:
        source = data.where(lambda entry: entry.condition != shift)
        return source, [Target(f"Across loads, to {shift}", at(data, shift), MILD[1])]
    loads = {e.condition for e in experiment.rig("cwru", _fast_fault)}
    fast = experiment.rig("cwru", lambda e: e.rate_hz == _HIGH_RATE_HZ and e.condition in loads)
    # The healthy record is the same at both rates, so each side gets half of it, and of the rest.
    shared = np.isin(data.column("condition"), list(map(str, loads)))
    source = data[~shared | (data.span[:, 1] <= 0.5)]
    raw, resampled = (
        _second_half(_binary(read(fast, _WINDOW, 1, rate_hz)), source)
        for rate_hz in (_HIGH_RATE_HZ, CWRU_RATE_HZ)
    )
    # As recordings of their own, which episodes split by time again.
    halved = np.isin(source.column("condition"), list(map(str, loads)))[:, None]
    return replace(source, span=np.where(halved, 2 * source.span, source.span)), [
        Target("Across rates, 48 kHz as it is", raw, SEVERE[1]),
        Target("Across rates, 48 kHz resampled", band_limited(resampled), SEVERE[1]),
    ]


def _fast_fault(entry: Entry) -> bool:
    return entry.rate_hz == _HIGH_RATE_HZ and entry.label != HEALTHY


def _second_half(windows: Windows, source: Windows) -> Windows:
    """As recordings of their own, which episodes split by time again."""
    late = windows.between(0.5, 1)
    refuse_overlap(source, late)
    return replace(late, span=2 * late.span - 1)


def _runs(backbone: Backbone, cpu_s: float) -> int:
    return _RUNS if backbone == "lightcnn" or cpu_s == FULL_SCHEDULE else _SLOW_RUNS


def coarse_grained(
    backbone: Backbone, shift: str, seed: int, cpu_s: float, experiment: Experiment
) -> None:
    """CGML++ at the paper's gamma and at the measured shift's, and the transfer model under it."""
    source, targets = _domains(experiment, shift)
    run, front_end = experiment.run(seed, cpu_s), waveform_front_end(source)
    initial = train_experts(source, Options(backbone=backbone, recolour=False), run)
    for target in targets:
        sides = (source.thinned(_SHIFT_WINDOWS), target.windows.thinned(_SHIFT_WINDOWS))
        ours, theirs = (initial.start.encoder.embed(front_end, side.samples) for side in sides)
        shifted = measure_shift(*sides, ours, theirs)
        chosen = gamma_n_for(shifted.mmd)
        experiment.result.notes.append(
            f"{target.protocol}, {backbone}: MMD {shifted.mmd:.3f}, proxy A-distance "
            f"{shifted.a_distance:.2f}, spectral distance {shifted.spectral:.2f}; "
            f"gamma N from the MMD {chosen:.2f}"
        )
        episodes = target.episodes(_runs(backbone, cpu_s), seed)
        trial = experiment.trial(target.protocol, backbone, run)
        gammas = {"CGML++": target.gamma_n, "Transfer": 0.0}
        if chosen != target.gamma_n:
            gammas["CGML++ with gamma from the MMD"] = chosen
        for name, gamma_n in gammas.items():
            named = trial.but(model=f"{name}, {backbone}")
            experiment.adapt_each(
                named, initial.aggregate(gamma_n), front_end, episodes, InnerLoop()
            )
        if target is targets[0] and backbone == "lightcnn" and shift in (RATES, "3hp"):
            few = target.episodes(_SLOW_RUNS, seed)
            for gamma_n in _GAMMA_N_SWEPT:
                point = trial.but(protocol=f"{target.protocol}, against gamma N", x=gamma_n)
                experiment.adapt_each(
                    point, initial.aggregate(gamma_n), front_end, few, InnerLoop()
                )


def meta_learned(
    rule: Rule, backbone: Backbone, shift: str, seed: int, cpu_s: float, experiment: Experiment
) -> None:
    """On the paper's own target only."""
    source, (target, *_) = _domains(experiment, shift)
    run = experiment.run(seed, cpu_s)
    model = Classifier(backbone, _WINDOW, source.names)
    meta_train(model, sub_domains(source), rule, InnerLoop(), Stage(rule, 1000), run)
    trial = experiment.trial(target.protocol, f"{_NAMES[rule]}, {backbone}", run)
    episodes = target.episodes(_runs(backbone, cpu_s), seed)
    experiment.adapt_each(trial, model, waveform_front_end(source), episodes, InnerLoop())


def without_gradients(
    method: str, name: str, shift: str, seed: int, cpu_s: float, experiment: Experiment
) -> None:
    """judder's recipe or the spectrum baseline: the two examples are the prototypes."""
    source, targets = _domains(experiment, shift)
    run = experiment.run(seed, cpu_s)
    model = experiment.export(METHODS[method].train(source, Options(), run), source)
    for target in targets:
        episodes = target.episodes(_RUNS, seed)
        embedded = {split: Embedded.of(model, split) for split in {split for split, _ in episodes}}
        answers = [embedded[split].answer(episode, device_enrolment) for split, episode in episodes]
        split = episodes[0][0]
        trial = experiment.trial(target.protocol, name, run).but(
            shares_bearings=split.shares_bearings
        )
        experiment.add(Score.of_episodes(trial, split.names, answers))
