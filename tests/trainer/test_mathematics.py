import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.nn import functional

from judder.core.model.prototypes import enrol
from judder.trainer.augment import augment
from judder.trainer.classifier import Classifier, descend, loss_at
from judder.trainer.encoders.attention import Attention, ProbSparseAttention
from judder.trainer.encoders.base import Encoder
from judder.trainer.encoders.batch_norm import BatchNorm
from judder.trainer.encoders.convolution import Convolution
from judder.trainer.encoders.siamese import SiameseEncoder
from judder.trainer.encoders.with_head import WithHead
from judder.trainer.initialisation import Initialisation
from judder.trainer.losses import mmd, nt_xent, prototype_loss, symmetric_kl
from judder.trainer.methods.cgml import gamma_n_for
from judder.trainer.methods.meta import InnerLoop, meta_loss
from judder.trainer.methods.scan_net import Heads
from judder.trainer.shift import measure_shift
from judder.trainer.trained import waveform_front_end
from judder.trainer.windows import add_noise

INNER = InnerLoop(steps=3, rate=0.5)


def test_nt_xent_on_a_worked_case():
    # Each view meets its partner at cosine 1 and the two other views at cosine 0.
    first, second = torch.tensor([[1.0, 0], [0, 1]]), torch.tensor([[3.0, 0], [0, 2]])
    expected = -math.log(math.exp(2) / (math.exp(2) + 2))
    assert nt_xent(first, second, temperature=0.5).item() == pytest.approx(expected)


def test_prototype_loss_weighs_support_by_its_scores():
    support = torch.tensor([[[0.0], [4.0]], [[10.0], [10.0]]])
    query = torch.tensor([[[1.0]], [[10.0]]])
    scores = torch.tensor([[math.log(3), 0], [0, 0]])  # the first prototype is at 1
    assert prototype_loss(support, query, scores).item() == pytest.approx(
        math.log(1 + math.exp(-9)), abs=1e-6
    )


def test_symmetric_kl_on_a_worked_case():
    p, q = np.array([0.5, 0.5]), np.array([0.9, 0.1])
    expected = (p @ np.log(p / q) + q @ np.log(q / p)) / 2
    assert symmetric_kl(*torch.tensor(np.log([[p], [q]]))).item() == pytest.approx(expected)


def test_scan_nets_loss_has_the_papers_weights():
    encoder = SiameseEncoder()
    heads, embedding, truth = Heads(encoder, 3), torch.randn(4, encoder.size), torch.arange(4) % 3
    logits = heads.logits(embedding)
    error = {name: functional.cross_entropy(value, truth) for name, value in logits.items()}
    expected = error["main"] + 0.15 * (error["sensor0"] + error["sensor1"])
    assert torch.isclose(heads.loss(embedding, truth, mutual=False), expected)
    expected = expected + 0.1 * symmetric_kl(logits["sensor0"], logits["sensor1"])
    assert torch.isclose(heads.loss(embedding, truth, mutual=True), expected)


@pytest.fixture
def task():
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(3, 5), nn.BatchNorm1d(5), nn.Tanh(), nn.Linear(5, 2)).double()
    support, query = ((torch.randn(6, 3).double(), torch.arange(6) % 2) for _ in range(2))
    return model, support, query


def meta_gradient(task, rule):
    model = task[0]
    return torch.autograd.grad(meta_loss(*task, rule, INNER), model[0].weight)[0]


def test_mamls_gradient_matches_finite_differences_and_fomamls_does_not(task):
    weight, step = task[0][0].weight, 1e-6
    numeric = torch.zeros_like(weight)
    for index in np.ndindex(weight.shape):
        for sign in (1, -1):
            weight.data[index] += sign * step
            numeric[index] += sign * meta_loss(*task, "maml", INNER).item() / (2 * step)
            weight.data[index] -= sign * step
    assert torch.allclose(meta_gradient(task, "maml"), numeric, atol=1e-7)
    assert not torch.allclose(meta_gradient(task, "fomaml"), numeric, atol=1e-2)


def test_batch_normalisation_is_torchs_and_has_the_right_second_derivative():
    torch.manual_seed(0)
    ours, theirs = BatchNorm(3).double(), nn.BatchNorm2d(3).double()
    maps, gain, bias = (torch.randn(s).double().requires_grad_() for s in ((2, 3, 2, 4), 3, 3))
    assert torch.allclose(ours(maps), theirs(maps))
    assert torch.allclose(ours.running_var, theirs.running_var)

    def normed(maps, weight, bias):
        return torch.func.functional_call(ours, {"weight": weight, "bias": bias}, maps)

    assert torch.autograd.gradcheck(normed, (maps, gain, bias))
    assert torch.autograd.gradgradcheck(normed, (maps, gain, bias))


def test_inner_steps_too_small_for_bfloat16_still_add_up():
    torch.manual_seed(0)
    model, support = nn.Linear(64, 2), (torch.randn(6, 64), torch.arange(6) % 2)
    exact = descend(model, support, 100, 1e-4)["weight"] - model.weight
    with torch.autocast("cpu"):
        rounded = descend(model, support, 100, 1e-4)["weight"] - model.weight
    assert (rounded - exact).norm() < 0.15 * exact.norm()


def test_the_output_head_finds_labels_under_a_wider_scatter():
    torch.manual_seed(0)
    spread, step = torch.tensor([5.0, 0.1, 0.1]), torch.tensor([0.0, 1.0, 0.0])
    first, second = (spread * torch.randn(500, 3) + side * step for side in (0, 1))
    network = Encoder()
    network.size = 3
    head = WithHead(network, [first, second]).head

    def named(embed):
        examples = embed(torch.stack([first[0], second[0]]))
        return (torch.cdist(embed(torch.cat([first, second])), examples).argmin(1) == truth).sum()

    truth = torch.arange(1000) // 500
    assert named(lambda z: z) + 150 < named(head)


def test_fomaml_and_reptile_follow_their_definitions(task):
    model, support, query = task
    adapted = descend(model, support, INNER.steps, INNER.rate)
    (at_adapted,) = torch.autograd.grad(loss_at(model, adapted, query), adapted["0.weight"])
    assert torch.allclose(meta_gradient(task, "fomaml"), at_adapted)
    assert torch.allclose(meta_gradient(task, "reptile"), model[0].weight - adapted["0.weight"])


def test_aggregation_runs_from_the_transfer_model_to_the_experts_mean_and_beyond(windows):
    start, mean = (Classifier("lightcnn", 1024, windows.names) for _ in range(2))
    displacement = {n: (p - start.get_parameter(n)).detach() for n, p in mean.named_parameters()}
    front_end = waveform_front_end(windows)
    initial = Initialisation.of(start, front_end, windows, displacement)
    for gamma_n, expected in ((0, start), (1, mean)):
        for name, parameter in initial.aggregate(gamma_n).named_parameters():
            assert torch.allclose(parameter, expected.get_parameter(name), atol=1e-6)
    far = initial.trained(front_end, windows, gamma_n=4).encoder
    assert all((b > 0).all() for name, b in far.named_buffers() if name.endswith("running_var"))
    restored = Initialisation.load(initial.dump()).aggregate(1)
    assert restored.labels == windows.names
    assert torch.allclose(restored.head.weight, mean.head.weight, atol=1e-3)


def test_gamma_follows_the_shift_within_the_papers_range():
    assert [gamma_n_for(m) for m in (0, 0.17, 1)] == pytest.approx([0.45, 1.6, 2.75])


def test_every_shift_measure_grows_with_the_shift(windows):
    source, same = (windows.between(*part).thinned(20) for part in ((0, 0.5), (0.5, 1)))
    noisy = same.noised(-10, np.random.default_rng(0))
    torch.manual_seed(0)
    ours, alike, moved = torch.randn(60, 4), torch.randn(60, 4), torch.randn(60, 4) + 3
    near, far = measure_shift(source, same, ours, alike), measure_shift(source, noisy, ours, moved)
    assert near.mmd < 0.02 < 0.3 < far.mmd
    assert near.a_distance < 0.6 < 1.8 < far.a_distance <= 2
    assert near.spectral < far.spectral
    assert mmd(ours, moved).item() == pytest.approx(mmd(moved, ours).item(), abs=1e-5)


def test_probsparse_attends_for_a_few_queries_and_averages_for_the_rest():
    torch.manual_seed(0)
    sparse = ProbSparseAttention(8, length=256, heads=1).eval()
    queries, keys, values = torch.randn(3, 1, 1, 256, 8)
    queries[0, 0, 17] *= 30  # by far the least uniform
    found = sparse.gather(queries, keys, values)[0, 0]
    full = Attention.gather(sparse, queries, keys, values)[0, 0]
    lazy = torch.isclose(found, values.mean(2)[0]).all(1)
    assert (~lazy).sum() == 5 * math.ceil(math.log(256))
    assert not lazy[17]
    assert torch.allclose(found[~lazy], full[~lazy], atol=1e-6)


@pytest.mark.parametrize(
    ("kernel", "stride", "flat"), [(3, 1, False), (3, 2, False), (1, 2, False), (3, 2, True)]
)
def test_a_convolution_as_a_product_is_the_same_convolution(kernel, stride, flat):
    conv, maps = Convolution(4, 6, kernel, stride, flat), torch.randn(2, 4, 1 if flat else 5, 8)
    assert torch.allclose(conv.as_product(maps), conv(maps), atol=1e-5)


def test_a_sensors_own_view_ignores_the_other_sensor_and_the_fused_one_does_not():
    encoder, images = SiameseEncoder().eval(), torch.rand(1, 2, 3, 64, 64)
    failed = images.clone()
    failed[:, 1] = 0
    with torch.no_grad():
        before, after = encoder(images)[0], encoder(failed)[0]
    same = {name: torch.allclose(before[p], after[p]) for name, p in encoder.views.items()}
    assert same == {"main": False, "sensor0": True, "sensor1": False}


@given(st.integers(0, 2**32 - 1), st.integers(1, 9))
def test_augmentation_keeps_a_tone_where_it_was(seed, count):
    tone = np.tile(7 * np.sin(2 * np.pi * np.arange(256) / 8, dtype=np.float32), (count, 1, 1))
    views = augment(tone, np.random.default_rng(seed))
    assert views.dtype == np.float32
    assert (np.abs(np.fft.rfft(views)).argmax(-1) == 32).all()
    assert ((views.std(-1) > 0.75) & (views.std(-1) < 1.3)).all()
    assert tone.max() == pytest.approx(7)


@given(st.floats(-10, 30))
def test_noise_has_the_asked_ratio(snr_db):
    signal = 3 * np.sin(np.arange(20_000, dtype=np.float32))
    noise = add_noise(signal, snr_db, np.random.default_rng(0)) - signal
    assert 10 * np.log10(signal.var() / noise.var()) == pytest.approx(snr_db, abs=0.2)


def test_a_mislabelled_example_does_not_move_its_prototype():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(10, 32)) + np.repeat([[0], [10]], 5, axis=0)
    centres = enrol(points, np.zeros(10), ["a"] * 6 + ["b"] * 4, 1.0).centres
    assert np.allclose(centres, [points[:5].mean(0), points[6:].mean(0)], atol=1e-5)
