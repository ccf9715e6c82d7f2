"""What int8 costs in accuracy, on recordings that neither training nor calibration saw."""

from judder.export.exporter import ParityError
from judder.trainer.exporting import export_trained, nearest_labels
from judder.trainer.study.experiment import Experiment
from judder.trainer.study.results import Score, Trial
from judder.trainer.trained import Trained
from judder.trainer.windows import Windows


def compare(
    experiment: Experiment, trial: Trial, trained: Trained, data: Windows, asked: Windows
) -> None:
    """Each window by itself, against the model's own prototypes."""
    trial = trial.but(protocol=f"Int8: {trial.model}", shares_bearings=True)
    features = trained.front_end.features(asked.samples)
    for name in ("float32", "int8"):
        try:
            model = export_trained(trained, data, experiment.scratch, "study", int8=name == "int8")
        except ParityError as error:
            experiment.result.notes.append(f"{trial.protocol}: {error}")
            continue
        answers = nearest_labels(model, features)
        experiment.add(
            Score.of_answers(trial.but(model=name), asked.labels.tolist(), answers, "windows")
        )
