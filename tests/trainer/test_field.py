import itertools
from pathlib import Path

import numpy as np
import pytest

from judder.core.model.file import Model
from judder.trainer.builtin.fit import train_builtin
from judder.trainer.builtin.tables import matching_rows, naming_rows
from judder.trainer.field import protocols, trains
from judder.trainer.field.ablation import without
from judder.trainer.field.contenders import Judder, Plain
from judder.trainer.field.duty import simulated_duty
from judder.trainer.field.life import run_to_failure
from judder.trainer.field.plan import read_plan, read_rigs, read_trial
from judder.trainer.loop import Run

PLAN = read_plan(Path(__file__).parents[2] / "benchmarks/field.toml")


@pytest.fixture(scope="module")
def rigs(data):
    return read_rigs(data / "recordings.csv", PLAN)


def at(rigs, name, *conditions):
    return {name: [record for record in rigs[name] if record.condition in conditions]}


def test_unseen_bearings_are_flagged_and_named(rigs):
    figures = protocols.unseen_bearing(Judder(Model.load()), at(rigs, "hit_mfs", "900rpm"))
    assert figures == {
        "healthy flagged": (0, 1),
        "faults flagged": (6, 6),
        "races named": (6, 6),
        "misnamed": (0, 6),
    }


def test_labels_carry_to_another_speed_and_the_ablation_bites(rigs):
    some = at(rigs, "uestc", "800rpm", "1200rpm")
    model = Model.load()
    for contender in (Judder(model), Plain()):
        assert protocols.other_condition(contender, some) == {"uestc: right label": (8, 8)}
    deaf = without(without(model, "signature"), "MSWT")
    ((right, _),) = protocols.other_condition(Judder(deaf), some).values()
    assert right < 8


def test_a_healthy_machine_at_another_speed_raises_no_alarm(rigs):
    some = at(rigs, "uestc", "800rpm", "1400rpm")
    ours, plain = (protocols.healthy_elsewhere(c, some) for c in (Judder(Model.load()), Plain()))
    for figure in ("speed stated: alarm or a name", "speed misstated: alarm or a name"):
        assert ours[figure] == (0, 2)
    assert plain["speed misstated: flagged"][0] > 0


def test_a_left_out_class_gets_no_other_label(rigs):
    figures = protocols.unknown_fault(Judder(Model.load()), at(rigs, "uestc", "1000rpm"))
    assert figures["all rigs: no other label"] == (4, 4)


def test_a_real_run_to_failure_is_caught_early_and_not_before(data, tmp_path):
    with np.load(data / PLAN.life.path) as archive:
        life = archive[PLAN.life.array]
    np.savez(tmp_path / "life.npz", milli_g=np.vstack([life[:144], life[480:560]]))
    found = run_to_failure(
        PLAN.life.model_copy(update={"path": "life.npz"}), tmp_path, Model.load()
    )
    skipped = 480 - 144
    assert 532 <= int(found["first event of any kind"][0]) + skipped <= 540
    record, name = found["first name"][0].split()
    assert (int(record) + skipped <= 555, name) == (True, "outer_race")


def test_simulated_duty_raises_no_false_alarm_and_wear_does_alarm():
    shift = simulated_duty(0, 0.15, Model.load())
    assert shift.false_alarms == []
    assert shift.wear_named


def test_a_first_start_that_creeps_out_of_the_sensors_noise_raises_nothing():
    assert simulated_duty(14091, 0.03, Model.load()).false_alarms == []


def test_a_rebuilt_model_has_learned_to_name_defects_on_machines_that_it_never_heard(tmp_path):
    naming = [naming_rows((1, i)) for i in range(24)]
    matching = [matching_rows((1, i)) for i in range(4)]
    run = Run(1, quiet=True)
    model = train_builtin(naming[:18], matching, run, tmp_path / "builtin.onnx")
    assert run.curves["pictures"][-1] < 0.9 * run.curves["pictures"][0]
    assert Model.load(tmp_path / "builtin.onnx").digest == model.digest != Model.load().digest
    rows, labels = (np.concatenate(part) for part in zip(*naming[18:], strict=True))
    guesses = model.namer.chances(model.namer.embed(rows)).argmax(axis=1)
    assert (guesses == labels)[labels > 0].mean() > 0.35
    assert (guesses == 0)[labels == 0].mean() > 0.95


def test_real_rotors_and_pumps_get_no_wrong_name(data):
    judder, adi, pump = Judder(Model.load()), PLAN.trials["adi"], PLAN.trials["pump"]
    slow = [record for record in read_trial(data, adi) if record.condition == "1200"]
    figures = protocols.trial(judder, adi, slow)
    assert (figures["unbalance named"], figures["heavy bearing faults named"]) == ((4, 4), (3, 3))
    assert figures["misnamed"][0] == 0
    assert protocols.trial(judder, pump, read_trial(data, pump))["misnamed"] == (0, 4)


def test_real_races_are_found_with_no_geometry(rigs):
    figures = protocols.no_geometry(Judder(Model.load()), at(rigs, "cwru", "1hp"))
    assert (figures["races called bearing"], figures["healthy named"]) == ((5, 6), (0, 1))


def test_a_growing_fault_on_a_random_train_raises_one_alarm_with_its_name():
    figures = trains.figures(list(itertools.islice(trains.outcomes(0, Model.load()), 4)))
    assert figures["healthy alarmed"] == (0, 1)
    assert figures["right name on the right shaft"] == figures["exactly one alarm"] == (3, 3)
