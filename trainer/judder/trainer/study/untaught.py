"""Whether a trained model turns away faults that it was not taught, and what that costs."""

from collections.abc import Sequence

from judder.core.machine.faults import HEALTHY, UNKNOWN
from judder.core.model.file import MAIN_VIEW, Model
from judder.trainer.field.contenders import Judder
from judder.trainer.field.plan import Record
from judder.trainer.methods.registry import METHODS
from judder.trainer.study.device import fit_records, rigs_of
from judder.trainer.study.experiment import Experiment
from judder.trainer.study.results import Score, Trial

_ASKED_S = 4.0
_FOLDS = 3


def untaught(method: str, one_fault: bool, cpu_s: float, experiment: Experiment) -> None:
    """Train at one load or speed on the start of each recording, and ask the end of every one.

    Each fold is trained at another condition: on one fault, or on all but a third of the faults.
    """
    scope = "one fault" if one_fault else "two thirds of the faults"
    for rig, records in rigs_of(experiment, METHODS[method].sensors).items():
        faults = sorted({record.label for record in records} - {HEALTHY})
        conditions = list(dict.fromkeys(record.condition for record in records))
        starts, ends = zip(*map(_start_and_end, records), strict=True)
        named, nearest, turned_away = [], [], []
        for fold in range(_FOLDS):
            labels = {HEALTHY, *faults} - set(faults[fold::_FOLDS])
            if one_fault:
                labels = {HEALTHY, faults[fold * (len(faults) - 1) // (_FOLDS - 1)]}
            condition = conditions[fold % len(conditions)]
            taught = [r for r in starts if r.label in labels and r.condition == condition]
            model = fit_records(method, taught, cpu_s, experiment)
            device = Judder(model)
            for query in ends:
                answer = device.answer([], query).diagnosis
                if query.label in labels:
                    named.append((query.label, answer))
                    nearest.append((query.label, _nearest_label(model, query)))
                else:
                    turned_away.append((UNKNOWN, answer if answer in labels else UNKNOWN))
        trial = Trial(protocol=f"Untaught faults: {rig}, {scope}", model="", shares_bearings=True)
        experiment.add(
            _score(trial.but(model=f"{method}: untaught, turned away"), turned_away),
            _score(trial.but(model=f"{method}: taught, named"), named),
            _score(trial.but(model=f"{method}: taught, by its nearest prototype alone"), nearest),
        )


def _start_and_end(record: Record) -> tuple[Record, Record]:
    duration_s = record.signal.duration_s
    cut_s = max(duration_s / 2, duration_s - _ASKED_S)
    return record.part(0, cut_s), record.part(cut_s)


def _nearest_label(model: Model, query: Record) -> str:
    embedding = model.embed(model.front_end.windows(query.signal))[0].mean(axis=0)
    return model.prototypes().neighbours(embedding[model.card.views[MAIN_VIEW].part])[0].label


def _score(trial: Trial, pairs: Sequence[tuple[str, str]]) -> Score:
    truth, answers = zip(*pairs, strict=True)
    return Score.of_answers(trial, truth, answers, "recordings")
