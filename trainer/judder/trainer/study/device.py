"""Each method fitted on a budget at one load, and asked as `judder diagnose` asks it."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from judder.core.model.file import Model
from judder.core.recordings import write_wav
from judder.core.recordings.manifest import Entry
from judder.trainer.field.contenders import Answer, Contender, Judder, Plain
from judder.trainer.field.plan import Plan, Record, Rig, read_rigs
from judder.trainer.field.protocols import TAUGHT_S, other_condition
from judder.trainer.fitting import TRAINING_SHARE
from judder.trainer.methods.registry import METHODS
from judder.trainer.options import SHOTS, Options
from judder.trainer.publish import publish
from judder.trainer.study import int8
from judder.trainer.study.bench import CWRU_RATE_HZ, Bench
from judder.trainer.study.results import Score, Trial

_SOURCE_LOAD, _TARGET_LOAD = "3hp", "0hp"
_INT8_WINDOWS = 100  # of each label
_ASKED_S = 2.0  # one frame
_SHOTS_S = SHOTS * 2048 / CWRU_RATE_HZ
# No bearing is named, so every name comes from the model. HIT's gains would give labels away.
_PLAN = Plan(rigs={"hit_mfs": Rig(scale_to_g=0.1)})


@dataclass
class _Noted:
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


def fitted(method: str, cpu_s: float, bench: Bench) -> None:
    """On CWRU's ten labels at 3 hp, read as a user's files are, with no band limit."""
    run = bench.run(0, TRAINING_SHARE * cpu_s)
    spec, entries = METHODS[method], bench.cwru_entries()
    data = spec.read([entry for entry in entries if entry.condition == _SOURCE_LOAD])
    trained = spec.train(data, Options(), run)
    model = publish(trained, data, bench.scratch, method)
    noted, trial = _Noted(Judder(model)), bench.trial("", method, run)
    cwru, others = _rigs(bench, model.front_end.sensors)
    for record in cwru:
        noted.answer([], record.part(0, 2 * _ASKED_S))
    bench.add(noted.score(trial, "its own prototypes, at the other three loads"))
    _taught(bench, noted, trial, cwru, others)
    elsewhere = spec.read([e for e in entries if e.condition != _SOURCE_LOAD], data.rate_hz)
    int8.compare(bench, trial, trained, data, elsewhere.thinned(_INT8_WINDOWS))


def plain(bench: Bench) -> None:
    _taught(bench, _Noted(Plain()), Trial(protocol="", model="Spectrum baseline"), *_rigs(bench, 1))


def fitted_on_site(method: str, cpu_s: float, bench: Bench) -> None:
    """The whole "other condition" protocol, with a model fitted on the seconds that are taught."""
    for rig, records in rigs_of(bench, 1).items():
        models = {}
        for condition in dict.fromkeys(record.condition for record in records):
            taught = [r.part(0, TAUGHT_S) for r in records if r.condition == condition]
            models[condition] = Judder(fit_records(method, taught, cpu_s, bench))
        both: dict[str, Contender] = {method: _ByCondition(models), "Spectrum baseline": Plain()}
        for name, contender in both.items():
            noted, trial = _Noted(contender), Trial(protocol="", model=name)
            other_condition(noted, {rig: records})
            bench.add(noted.score(trial, f"fitted on site, other condition, {rig}"))


@dataclass(frozen=True)
class _ByCondition:
    contenders: dict[str, Judder]

    def answer(self, taught: Sequence[Record], query: Record) -> Answer:
        return self.contenders[taught[0].condition].answer(taught, query)


def fit_records(method: str, records: Sequence[Record], cpu_s: float, bench: Bench) -> Model:
    """Through files, as `judder-train fit` would."""
    with tempfile.TemporaryDirectory() as folder:
        entries = [
            Entry(Path(folder, f"{i}.wav"), r.label, rpm=r.rpm) for i, r in enumerate(records)
        ]
        for entry, record in zip(entries, records, strict=True):
            write_wav(entry.path, record.signal)
        data = METHODS[method].read(entries)
    trained = METHODS[method].train(data, Options(), bench.run(0, cpu_s))
    return publish(trained, data, bench.scratch, method)


def rigs_of(bench: Bench, sensors: int) -> dict[str, list[Record]]:
    return read_rigs(bench.listing, _PLAN, sensors)


def _rigs(bench: Bench, sensors: int) -> tuple[list[Record], dict[str, list[Record]]]:
    """CWRU, less the load that was trained on, and the other rigs."""
    rigs = rigs_of(bench, sensors)
    cwru = rigs.pop(bench.cwru_entries()[0].path.parent.name)
    labels = {entry.label for entry in bench.cwru_entries()}
    return [r for r in cwru if r.condition != _SOURCE_LOAD and r.label in labels], rigs


def _taught(
    bench: Bench, noted: _Noted, trial: Trial, cwru: list[Record], others: dict[str, list[Record]]
) -> None:
    target = [record for record in cwru if record.condition == _TARGET_LOAD]
    taught = [record.part(0, _SHOTS_S) for record in target]
    for record in target:
        for frame in range(int((record.signal.duration_s - _SHOTS_S) / _ASKED_S)):
            start_s = _SHOTS_S + frame * _ASKED_S
            noted.answer(taught, record.part(start_s, start_s + _ASKED_S))
    bench.add(
        noted.score(trial, f"taught {_SHOTS_S:.2f} s at {_TARGET_LOAD}, asked every later frame")
    )
    for name, records in {"cwru": cwru, **others}.items():
        other_condition(noted, {name: records})
        bench.add(noted.score(trial, f"other condition, {name}"))
