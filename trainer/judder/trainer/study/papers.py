"""The study: each experiment with its budget in CPU seconds, and the loop that runs them."""

import time
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

import torch
from pydantic import ValidationError
from rich.console import Console

from judder.core.errors import JudderError
from judder.core.recordings.manifest import read_manifest
from judder.export.exporter import write_atomically
from judder.trainer.methods.meta import Rule
from judder.trainer.options import Backbone
from judder.trainer.study import cgml, device, scan_net, ts_ssml, untaught
from judder.trainer.study.experiment import FULL_SCHEDULE, Experiment, MissingDataError
from judder.trainer.study.results import Result

Experiments = Iterator[tuple[str, Callable[[Experiment], None]]]

_PLAIN = {"spectrum": "Spectrum baseline", "spectral": "judder's spectral"}
_PLAIN_CPU_S = 8
_META_FACTOR = 3  # a step of meta-learning costs several plain ones
_TEN_SHOT_CPU_S = {"noise": 90, "raw": 15, "single": 25}
_DEVICE_CPU_S = {"spectral": 15, "ts-ssml": 100, "ts-ssml-mswt": 50, "cgml": 100, "scan-net": 100}
_UNTAUGHT_CPU_S = {"spectral": 2, "ts-ssml": 5, "ts-ssml-mswt": 4, "cgml": 4, "scan-net": 10}
_SEEDS = (0, 1, 2)
_RULES: tuple[Rule, ...] = ("maml", "fomaml", "reptile")
_ATTENTION_BACKBONES: tuple[Backbone, ...] = ("informer1d", "transformer1d")


def _device() -> Experiments:
    for method, cpu_s in _DEVICE_CPU_S.items():
        yield f"device.{method}", partial(device.fitted, method, cpu_s)
    yield "device.spectrum", device.plain
    yield "device.on-site", partial(device.fitted_on_site, "spectral", _PLAIN_CPU_S)


def _untaught() -> Experiments:
    for method, cpu_s in _UNTAUGHT_CPU_S.items():
        for name, one_fault in (("one", True), ("most", False)):
            yield f"untaught.{method}.{name}", partial(untaught.untaught, method, one_fault, cpu_s)


def _tasks(rig: str, seed: int, budgets_s: dict[str, float]) -> Experiments:
    for variant, cpu_s in budgets_s.items():
        job = partial(ts_ssml.two_stage, variant, rig, seed, cpu_s)
        yield f"ts-ssml.{rig}.{variant}.{seed}", job
    for method, name in _PLAIN.items():
        job = partial(ts_ssml.metric, method, name, rig, seed, _PLAIN_CPU_S)
        yield f"ts-ssml.{rig}.{method}.{seed}", job


def _task_baselines(rig: str, cpu_s: float) -> Experiments:
    given = (rig, 0, cpu_s)
    jobs = {
        "untrained": partial(ts_ssml.untrained, rig, 0),
        "supervised": partial(ts_ssml.supervised, *given),
        "protonet": partial(ts_ssml.metric, "protonet", "ProtoNet", *given),
        "relationnet": partial(ts_ssml.metric, "relationnet", "RelationNet", *given),
        "cnn-mmd": partial(ts_ssml.cnn_mmd, *given),
        "maml": partial(ts_ssml.meta_learned, "maml", rig, 0, _META_FACTOR * cpu_s),
        "reptile": partial(ts_ssml.meta_learned, "reptile", rig, 0, _META_FACTOR * cpu_s),
    }
    return ((f"ts-ssml.{rig}.{name}.0", job) for name, job in jobs.items())


def _shift(backbone: Backbone, shift: str, cpu_s: float, seed: int = 0) -> Experiments:
    job = partial(cgml.coarse_grained, backbone, shift, seed, cpu_s)
    yield f"cgml.{shift}.{backbone}.{seed}", job
    for method, name in _PLAIN.items():
        job = partial(cgml.without_gradients, method, name, shift, seed, _PLAIN_CPU_S)
        yield f"cgml.{shift}.{method}.{seed}", job


def _shift_baselines(backbone: Backbone, shift: str, cpu_s: float) -> Experiments:
    for rule in _RULES:
        job = partial(cgml.meta_learned, rule, backbone, shift, 0, cpu_s)
        yield f"cgml.{shift}.{backbone}-{rule}.0", job


def _ten_shot(variants: Sequence[str], seed: int, across_loads: bool = False) -> Experiments:
    for variant in variants:
        cpu_s = _PLAIN_CPU_S if variant in _PLAIN else _TEN_SHOT_CPU_S.get(variant, 45)
        job = partial(scan_net.ten_shot, variant, across_loads, seed, cpu_s)
        yield f"scan-net.{'loads' if across_loads else 'pooled'}.{variant}.{seed}", job


def _ts_ssml() -> Experiments:
    for seed in _SEEDS:
        yield from _tasks("cwru", seed, {"paper": 100, "recording": 50})
    yield from _tasks("cwru", 0, {"recoloured": 50, "mswt": 50})
    yield from _task_baselines("cwru", 20)
    yield from _tasks("hit", 0, {"paper": 50, "recording": 50})
    yield from _task_baselines("hit", 10)


def _cgml() -> Experiments:
    for seed in _SEEDS:
        yield from _shift("lightcnn", cgml.RATES, 60, seed)
    for load in ("3hp", "0hp", "1hp", "2hp"):
        yield from _shift("lightcnn", load, 30)
    yield from _shift_baselines("lightcnn", cgml.RATES, 20)
    yield from _shift_baselines("lightcnn", "3hp", 10)
    for backbone in _ATTENTION_BACKBONES:
        yield from _shift(backbone, cgml.RATES, 90)
        yield from _shift(backbone, "3hp", 45)
        yield from _shift_baselines(backbone, cgml.RATES, 25)
    yield from _shift("resnet1d", cgml.RATES, 300)
    yield from _shift("resnet1d", "3hp", 150)
    yield from _shift_baselines("resnet1d", cgml.RATES, 50)


def _scan_net() -> Experiments:
    ablation = ["raw", "single", "late", "concat", "no-cbam", "no-kl"]
    for seed in _SEEDS:
        yield from _ten_shot(["small", "log", "noise", *ablation, *_PLAIN], seed)
    yield from _ten_shot(["small", "single", *_PLAIN], 0, across_loads=True)


def _full_schedules() -> Experiments:
    yield "full.ts-ssml", partial(ts_ssml.two_stage, "paper", "cwru", 0, FULL_SCHEDULE)
    yield "full.scan-net", partial(scan_net.ten_shot, "224", False, 0, FULL_SCHEDULE)
    yield "full.cgml", partial(cgml.coarse_grained, "resnet1d", cgml.RATES, 0, FULL_SCHEDULE)
    yield "full.cgml-light", partial(cgml.coarse_grained, "lightcnn", cgml.RATES, 0, FULL_SCHEDULE)


def experiments() -> Experiments:
    yield from _full_schedules()
    yield from _device()
    yield from _untaught()
    yield from _ts_ssml()
    yield from _cgml()
    yield from _scan_net()


def run_study(data: Path, folder: Path, patterns: Sequence[str], scale: float) -> list[Result]:
    """Run the experiments that match and are not in `folder` yet. Returns all that are there.

    Trained weights stay too, so removing an experiment's JSON measures it again without training.
    """
    entries, plan = tuple(read_manifest(data, labelled=True)), dict(experiments())
    if not (chosen := [name for name in plan if any(fnmatch(name, p) for p in patterns)]):
        raise JudderError(
            f"no experiment matches {patterns[0]!r}; try 'ts-ssml*', 'cgml*' or 'scan-net*'"
        )
    torch.set_num_threads(1)  # or CPU time would count the threads' waiting
    folder = folder / f"scale-{scale:g}"
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    for name in chosen:
        if (path := folder / f"{name}.json").exists():
            continue
        experiment = Experiment(data, entries, folder, scale, Result(name=name))
        began = time.process_time()
        try:
            plan[name](experiment)
        except MissingDataError as error:
            console.print(f"{name}: skipped, since {error}")
            continue
        experiment.result.cpu_s = time.process_time() - began
        write_atomically(path, experiment.result.model_dump_json().encode())
        console.print(f"{name}: {experiment.result.cpu_s:.0f} s")
    paths = [path for name in plan if (path := folder / f"{name}.json").exists()]
    if not paths:
        raise JudderError(f"{data} has none of the study's recordings; see `judder-train index`")
    return list(map(_stored, paths))


def _stored(path: Path) -> Result:
    try:
        return Result.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise JudderError(
            f"{path} is damaged or newer; remove it to run its experiment again"
        ) from error
