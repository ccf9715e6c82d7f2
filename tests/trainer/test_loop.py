import pytest
import torch
from torch import nn

from judder.trainer import loop
from judder.trainer.encoders.cnn import LightCnn
from judder.trainer.loop import EarlyStop, Run, Stage, cosine

STAGE = Stage("stage", 12, 0.01, decay=cosine)


def train(run, interrupt_at=None):
    model, steps = nn.Sequential(LightCnn(), nn.Dropout(0.5)), []

    def loss(rng):
        if len(steps) == interrupt_at:
            raise KeyboardInterrupt
        steps.append(None)
        return model(run.tensor(rng.standard_normal((4, 1, 128), "float32"))).square().mean()

    run.train(STAGE, model, loss)
    return nn.utils.parameters_to_vector(p.contiguous() for p in model.parameters()), len(steps)


def test_a_seed_fixes_the_result():
    first, again, other = (train(Run(seed))[0] for seed in (1, 1, 2))
    assert torch.equal(first, again)
    assert not torch.equal(first, other)


def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_SAVE_EVERY_S", 0)
    with pytest.raises(KeyboardInterrupt):
        train(Run(checkpoints=tmp_path), interrupt_at=7)
    resumed, steps = train(Run(checkpoints=tmp_path))
    assert steps == 5
    assert torch.allclose(resumed, train(Run())[0], atol=1e-6)
    assert train(Run(checkpoints=tmp_path))[1] == 0


def test_a_damaged_checkpoint_starts_the_stage_again(tmp_path):
    (tmp_path / "stage.npz").write_bytes(b"PK cut short")
    assert train(Run(checkpoints=tmp_path))[1] == 12


def test_a_budget_shortens_the_schedule_and_says_so(ticking):
    run = ticking(6)
    assert train(run)[1] == 5
    assert run.choices == {"stage": "5 of 12 steps"}


def test_early_stopping_returns_to_the_best_weights():
    run, model = Run(), nn.Linear(1, 1, bias=False)
    nn.init.zeros_(model.weight)
    stop = EarlyStop(lambda: abs(model.weight.item() - 0.5), every=1, patience=3)
    run.train(Stage("climb", 100, 0.1), model, lambda _: -model.weight.sum(), stop)
    assert len(run.curves["climb"]) == 8
    assert model.weight.item() == pytest.approx(0.5, abs=1e-3)
