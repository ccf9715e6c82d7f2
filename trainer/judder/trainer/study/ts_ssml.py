"""TS-SSML's tasks. T1: all labels, at another condition. T2: four labels never trained on."""

from dataclasses import dataclass

from judder.core.machine.faults import HEALTHY
from judder.core.recordings.manifest import Entry
from judder.trainer.classifier import Classifier
from judder.trainer.encoders.cnn import WaveformCnn
from judder.trainer.episodes import Episode, Split
from judder.trainer.loop import Run, Stage
from judder.trainer.methods.meta import InnerLoop, Rule, meta_train
from judder.trainer.methods.registry import METHODS
from judder.trainer.methods.supervised import fit_classifier
from judder.trainer.methods.ts_ssml import second_stage
from judder.trainer.norms import measure_norms
from judder.trainer.options import SHOTS, Options
from judder.trainer.study import fewshot
from judder.trainer.study.experiment import FULL_SCHEDULE, Experiment, at, read
from judder.trainer.study.fewshot import Embedded
from judder.trainer.study.results import Trial
from judder.trainer.trained import Trained, waveform_front_end
from judder.trainer.windows import Windows

_WINDOW = 1024
_CONDITIONS = {"cwru": ("3hp", "0hp"), "hit": ("1200rpm", "600rpm")}  # the two farthest apart
_SHOTS_SWEPT = (1, 2, 3, 5, 10)
_ADAPTED_EPISODES = 5  # each needs its own gradient steps and its own export
_META = InnerLoop(SHOTS, steps=1, rate=0.05)  # table 3, at five shots
_REPTILE = InnerLoop(SHOTS, steps=3, rate=0.05)  # with one step it would be plain training
_FINE_TUNING = InnerLoop(SHOTS, steps=10, rate=0.01)

# Name in the tables, and how the method is run.
TWO_STAGE = {
    "paper": ("TS-SSML", "ts-ssml", Options(recolour=False)),
    "recording": (
        "TS-SSML, pairs from one recording",
        "ts-ssml",
        Options(pairs="recording", recolour=False),
    ),
    "recoloured": ("TS-SSML, recoloured", "ts-ssml", Options(recolour=True)),
    "mswt": ("TS-SSML, compact MSWT", "ts-ssml-mswt", Options()),
}


@dataclass(frozen=True)
class Task:
    name: str
    labelled: Windows
    """At the source condition."""
    split: Split
    """At the target condition."""

    def adapted_episodes(self, seed: int) -> list[tuple[Split, Episode]]:
        episodes = self.split.episodes(_ADAPTED_EPISODES, SHOTS, fewshot.QUERIES, seed)
        return [(self.split, episode) for episode in episodes]

    @property
    def protocol(self) -> str:
        return f"{self.name}, {SHOTS} shots"


def _novel(entry: Entry) -> bool:
    return entry.label == HEALTHY or entry.label.startswith("outer_race")


def tasks(experiment: Experiment, rig: str) -> tuple[Task, Task]:
    data = (
        experiment.cwru(_WINDOW) if rig == "cwru" else read(experiment.rig(rig), _WINDOW, 1, None)
    )
    source, target = (at(data, condition) for condition in _CONDITIONS[rig])
    base, novel = source.where(lambda entry: not _novel(entry)), target.where(_novel)
    return (
        Task(f"T1 on {rig.upper()}", source, Split.by_time(target)),
        Task(f"T2 on {rig.upper()}", base, Split.by_time(novel)),
    )


def two_stage(variant: str, rig: str, seed: int, cpu_s: float, experiment: Experiment) -> None:
    """Stage 1 sees every source recording, unlabelled. Stage 2 sees each task's labels."""
    (name, method, options), both = TWO_STAGE[variant], tasks(experiment, rig)
    run = experiment.run(seed, cpu_s)
    trained = METHODS[method].train(both[0].labelled.relabelled(lambda _: ""), options, run)
    for task in both:
        trial = experiment.trial(task.protocol, name, run)
        embedded = _both_weightings(experiment, trial, trained, task)
        if task is both[0]:
            _sweeps(experiment, trial, embedded, task)
    for task in both if variant == "paper" else ():
        trial = experiment.trial(task.protocol, f"{name} with an output head", run)
        _both_weightings(experiment, trial, trained, task, head=True)


def untrained(rig: str, seed: int, experiment: Experiment) -> None:
    """The ablation's row with no pre-training: a frozen random encoder."""
    for task in tasks(experiment, rig):
        run, front_end = experiment.run(seed, 0), waveform_front_end(task.labelled)
        encoder = WaveformCnn(_WINDOW).to(run.device)
        measure_norms(encoder, run.tensor(front_end.features(task.labelled.thinned(10).samples)))
        trial = experiment.trial(task.protocol, "No pre-training", run)
        _both_weightings(experiment, trial, Trained(encoder, front_end), task)


def supervised(rig: str, seed: int, cpu_s: float, experiment: Experiment) -> None:
    """One network serves as the ablation's supervised row, as CNN and as CNN-FT."""
    both = tasks(experiment, rig)
    for task in both:
        run, front_end = experiment.run(seed, cpu_s), waveform_front_end(task.labelled)
        model = fit_classifier(task.labelled, "cnn", run)
        trial = experiment.trial(task.protocol, "Supervised pre-training", run)
        embedded = _both_weightings(experiment, trial, Trained(model.encoder, front_end), task)
        episodes = task.adapted_episodes(seed)
        experiment.adapt_each(trial.but(model="CNN-FT"), model, front_end, episodes, _FINE_TUNING)
        if task is both[0]:  # its head cannot name T2's labels
            experiment.add(
                embedded.score(trial.but(model="CNN"), fewshot.by_head(model.head), SHOTS)
            )


def cnn_mmd(rig: str, seed: int, cpu_s: float, experiment: Experiment) -> None:
    """It sees the target's support half, unlabelled."""
    task, run = tasks(experiment, rig)[0], experiment.run(seed, cpu_s)
    model = fit_classifier(task.labelled, "cnn", run, epochs=150, target=task.split.support)
    exported = experiment.export(
        Trained(model.encoder, waveform_front_end(task.labelled)), task.labelled
    )
    trial = experiment.trial(task.protocol, "CNN-MMD", run)
    experiment.add(
        Embedded.of(exported, task.split).score(trial, fewshot.by_head(model.head), SHOTS)
    )


def meta_learned(rule: Rule, rig: str, seed: int, cpu_s: float, experiment: Experiment) -> None:
    name, inner, rate = ("MAML", _META, 5e-3) if rule == "maml" else ("Reptile", _REPTILE, 1e-3)
    for task in tasks(experiment, rig):
        run, front_end = experiment.run(seed, cpu_s), waveform_front_end(task.labelled)
        model = Classifier("cnn", _WINDOW, task.labelled.names)
        meta_train(model, [Split.by_time(task.labelled)], rule, inner, Stage(rule, 1000, rate), run)
        trial = experiment.trial(task.protocol, name, run)
        experiment.adapt_each(trial, model, front_end, task.adapted_episodes(seed), inner)


def metric(
    method: str, name: str, rig: str, seed: int, cpu_s: float, experiment: Experiment
) -> None:
    """ProtoNet, RelationNet, judder's recipe or the spectrum baseline."""
    both = tasks(experiment, rig)
    for task in both:
        run = experiment.run(seed, cpu_s)
        trained = METHODS[method].train(task.labelled, Options(), run)
        embedded = Embedded.of(experiment.export(trained, task.labelled), task.split)
        trial = experiment.trial(task.protocol, name, run)
        rule = fewshot.by_head(trained.head, True) if trained.head else fewshot.equal_weights
        experiment.add(embedded.score(trial, rule, SHOTS))
        if task is both[0] and not trained.head:
            _sweeps(experiment, trial, embedded, task)


def _both_weightings(
    experiment: Experiment, trial: Trial, trained: Trained, task: Task, head: bool = False
) -> Embedded:
    run: Run = experiment.run(trial.seed, FULL_SCHEDULE)
    finished = second_stage(trained, task.labelled, Options(head=head), run)
    stage = experiment.trial(trial.protocol, trial.model, run).training
    embedded = Embedded.of(experiment.export(finished, task.labelled), task.split)
    weighted = trial.but(training="; ".join(filter(None, (trial.training, stage))))
    experiment.add(
        embedded.score(weighted, fewshot.attention_weights, SHOTS),
        embedded.score(
            trial.but(model=f"{trial.model}, equal weights"), fewshot.equal_weights, SHOTS
        ),
    )
    return embedded


def _sweeps(experiment: Experiment, trial: Trial, embedded: Embedded, task: Task) -> None:
    for shots in _SHOTS_SWEPT:
        point = trial.but(protocol=f"{task.name}, against shots", x=shots)
        experiment.add(embedded.score(point, fewshot.attention_weights, shots))
    wrong = trial.but(protocol=f"{task.protocol}, one of them mislabelled")
    rules = {"": fewshot.attention_weights, ", device's enrolment": fewshot.device_enrolment}
    if embedded.scores.any():
        rules[", equal weights"] = fewshot.equal_weights
    for suffix, rule in rules.items():
        experiment.add(
            embedded.score(wrong.but(model=trial.model + suffix), rule, SHOTS, mislabel=True)
        )
    if trial.seed == 0:
        title = f"{trial.model}, {task.name}"
        experiment.result.pictures.append(embedded.tsne(title))
        if embedded.scores.any():
            experiment.result.pictures.append(embedded.attention(title, SHOTS))
