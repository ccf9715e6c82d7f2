"""Each method fitted on a budget at one load, and asked as `judder diagnose` asks it."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from judder.core.model.file import Model
from judder.core.recordings import write_wav
from judder.core.recordings.manifest import Entry
from judder.trainer.exporting import export_trained
from judder.trainer.field.contenders import Answer, Contender, Judder, Plain
from judder.trainer.field.plan import Plan, Record, Rig, read_rigs
from judder.trainer.field.protocols import TAUGHT_S, other_condition
from judder.trainer.fitting import TRAINING_SHARE
from judder.trainer.methods.registry import METHODS
from judder.trainer.options import SHOTS, Options
from judder.trainer.study import int8
from judder.trainer.study.experiment import CWRU_RATE_HZ, Experiment
from judder.trainer.study.results import Score, Trial

_SOURCE_LOAD, _TARGET_LOAD = "3hp", "0hp"
_INT8_WINDOWS = 100  # of each label
_ASKED_S = 2.0  # one frame
_SHOTS_S = SHOTS * 2048 / CWRU_RATE_HZ
# No bearing is named, so every name comes from the model. HIT's gains would give labels away.
_PLAN = Plan(rigs={"hit_mfs": Rig(scale_to_g=0.1)})


@dataclass
class _AnswerLog:
    """Passes questions on, and keeps the answers."""

    contender: Contender
    truth: list[str] = field(default_factory=list)
    answers: list[str] = field(default_factory=list)

    def answer(self, taught: Sequence[Record], query: Record) -> Answer:
        answer = self.contender.answer(taught, query)
        self.truth.append(query.label)
        self.answers.append(answer.diagnosis)
        return answer

    def score(self, trial: Trial, protocol: str) -> Score:
        trial = trial.but(protocol=f"Device: {protocol}", shares_bearings=True)
        score = Score.of_answers(trial, self.truth, self.answers, "recordings")
        self.truth, self.answers = [], []
        return score


def fitted(method: str, cpu_s: float, experiment: Experiment) -> None:
    """On CWRU's ten labels at 3 hp, read as a user's files are, with no band limit."""
    run = experiment.run(0, TRAINING_SHARE * cpu_s)
    spec, entries = METHODS[method], experiment.cwru_entries()
    data = spec.read([entry for entry in entries if entry.condition == _SOURCE_LOAD])
    trained = spec.train(data, Options(), run)
    model = export_trained(trained, data, experiment.scratch, method)
    log, trial = _AnswerLog(Judder(model)), experiment.trial("", method, run)
    cwru, others = _rigs(experiment, model.front_end.sensors)
    for record in cwru:
        log.answer([], record.part(0, 2 * _ASKED_S))
    experiment.add(log.score(trial, "its own prototypes, at the other three loads"))
    _taught(experiment, log, trial, cwru, others)
    elsewhere = spec.read([e for e in entries if e.condition != _SOURCE_LOAD], data.rate_hz)
    int8.compare(experiment, trial, trained, data, elsewhere.thinned(_INT8_WINDOWS))


def plain(experiment: Experiment) -> None:
    _taught(
        experiment,
        _AnswerLog(Plain()),
        Trial(protocol="", model="Spectrum baseline"),
        *_rigs(experiment, 1),
    )


def fitted_on_site(method: str, cpu_s: float, experiment: Experiment) -> None:
    """The whole "other condition" protocol, with a model fitted on the seconds that are taught."""
    for rig, records in rigs_of(experiment, 1).items():
        models = {}
        for condition in dict.fromkeys(record.condition for record in records):
            taught = [r.part(0, TAUGHT_S) for r in records if r.condition == condition]
            models[condition] = Judder(fit_records(method, taught, cpu_s, experiment))
        both: dict[str, Contender] = {method: _ByCondition(models), "Spectrum baseline": Plain()}
        for name, contender in both.items():
            log, trial = _AnswerLog(contender), Trial(protocol="", model=name)
            other_condition(log, {rig: records})
            experiment.add(log.score(trial, f"fitted on site, other condition, {rig}"))


@dataclass(frozen=True)
class _ByCondition:
    contenders: dict[str, Judder]

    def answer(self, taught: Sequence[Record], query: Record) -> Answer:
        return self.contenders[taught[0].condition].answer(taught, query)


def fit_records(
    method: str, records: Sequence[Record], cpu_s: float, experiment: Experiment
) -> Model:
    """Through files, as `judder-train fit` would."""
    with tempfile.TemporaryDirectory() as folder:
        entries = [
            Entry(Path(folder, f"{i}.wav"), r.label, rpm=r.rpm) for i, r in enumerate(records)
        ]
        for entry, record in zip(entries, records, strict=True):
            write_wav(entry.path, record.signal)
        data = METHODS[method].read(entries)
    trained = METHODS[method].train(data, Options(), experiment.run(0, cpu_s))
    return export_trained(trained, data, experiment.scratch, method)


def rigs_of(experiment: Experiment, sensors: int) -> dict[str, list[Record]]:
    return read_rigs(experiment.listing, _PLAN, sensors)


def _rigs(experiment: Experiment, sensors: int) -> tuple[list[Record], dict[str, list[Record]]]:
    """CWRU, less the load that was trained on, and the other rigs."""
    rigs = rigs_of(experiment, sensors)
    cwru = rigs.pop(experiment.cwru_entries()[0].path.parent.name)
    labels = {entry.label for entry in experiment.cwru_entries()}
    return [r for r in cwru if r.condition != _SOURCE_LOAD and r.label in labels], rigs


def _taught(
    experiment: Experiment,
    log: _AnswerLog,
    trial: Trial,
    cwru: list[Record],
    others: dict[str, list[Record]],
) -> None:
    target = [record for record in cwru if record.condition == _TARGET_LOAD]
    taught = [record.part(0, _SHOTS_S) for record in target]
    for record in target:
        for frame in range(int((record.signal.duration_s - _SHOTS_S) / _ASKED_S)):
            start_s = _SHOTS_S + frame * _ASKED_S
            log.answer(taught, record.part(start_s, start_s + _ASKED_S))
    experiment.add(
        log.score(trial, f"taught {_SHOTS_S:.2f} s at {_TARGET_LOAD}, asked every later frame")
    )
    for name, records in {"cwru": cwru, **others}.items():
        other_condition(log, {name: records})
        experiment.add(log.score(trial, f"other condition, {name}"))
