"""What int8 costs in accuracy, on recordings that neither training nor calibration saw."""

from judder.export.exporter import ParityError
from judder.trainer.publish import nearest_labels, publish
from judder.trainer.study.bench import Bench
from judder.trainer.study.results import Score, Trial
from judder.trainer.trained import Trained
from judder.trainer.windows import Windows


def compare(bench: Bench, trial: Trial, trained: Trained, data: Windows, asked: Windows) -> None:
    """Each window by itself, against the model's own prototypes."""
    trial = trial.but(protocol=f"Int8: {trial.model}", shares_bearings=True)
    features = trained.front_end.features(asked.samples)
    for name in ("float32", "int8"):
        try:
            model = publish(trained, data, bench.scratch, "study", int8=name == "int8")
        except ParityError as error:
            bench.result.notes.append(f"{trial.protocol}: {error}")
            continue
        answers = nearest_labels(model, features)
        bench.add(
            Score.of_answers(trial.but(model=name), asked.labels.tolist(), answers, "windows")
        )
