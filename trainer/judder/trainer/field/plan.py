"""What the field protocols run on: a list of recordings, and a plan that describes their rigs."""

import tomllib
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from judder.core.dsp.signal import Signal
from judder.core.errors import JudderError
from judder.core.machine.bearings import Orders, catalogue_orders
from judder.core.machine.faults import HEALTHY
from judder.core.recordings import ReadOptions, open_recording
from judder.core.recordings.manifest import read_manifest
from judder.edge.config.machine import MachineConfig, PointConfig
from judder.edge.config.shafts import Shafts


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Rig(_Strict):
    bearing: str | None = None
    orders: Orders | None = None
    scale_to_g: float | None = None
    """Scale every file to this RMS, where the files' gains differ and would give the label away."""


class Trial(_Strict):
    """Recordings of one rig on every channel, each named LABEL_CONDITION."""

    files: str
    """A pattern, such as `rig/*.npz`."""
    orders: Orders | None = None
    shafts: Shafts = {}
    one_condition: bool = False
    """The end of a name only numbers the repeats."""
    figures: dict[str, str] = {}
    """By name, a pattern of the labels that count toward it."""
    allowed: tuple[str, ...] = ()
    """Names that are not wrong for any of its faults."""


class Life(_Strict):
    """A run to failure: an array (snapshots, samples) in a NumPy archive."""

    path: Path
    array: str
    g_per_unit: float = 1.0
    rate_hz: float
    rpm: float
    orders: Orders
    every_s: float


class Lives(_Strict):
    """Runs to failure in short snapshots: arrays (snapshots, samples, channels)."""

    rpms: dict[str, float]
    """By a pattern of the files that ran at that speed."""
    array: str
    g_per_unit: float = 1.0
    rate_hz: float
    orders: Orders
    every_s: float
    learn_s: float


class Plan(_Strict):
    rigs: dict[str, Rig] = {}
    """By the name of the folder that holds the rig's recordings."""
    trials: dict[str, Trial] = {}
    life: Life | None = None
    lives: Lives | None = None
    starts: str | None = None
    """A pattern of healthy runs from a standstill, as archives of `acc_g`, `rate_hz` and `rpm`."""


@dataclass(frozen=True, eq=False)
class Record:
    name: str
    label: str
    condition: str
    rpm: float | None
    orders: Orders | None
    signal: Signal
    machine: MachineConfig | None = None

    def part(self, start_s: float, stop_s: float | None = None) -> "Record":
        rate_hz = self.signal.rate_hz
        span = slice(round(start_s * rate_hz), stop_s and round(stop_s * rate_hz))
        return replace(self, signal=Signal(self.signal.samples[:, span], rate_hz))

    @property
    def healthy(self) -> bool:
        return self.label == HEALTHY


def read_plan(path: Path | None) -> Plan:
    try:
        return Plan() if path is None else Plan.model_validate(tomllib.loads(path.read_text()))
    except ValidationError as error:
        problem = error.errors()[0]
        raise JudderError(
            f"{path}: {'.'.join(map(str, problem['loc']))}: {problem['msg']}"
        ) from error
    except (OSError, ValueError) as error:
        raise JudderError(f"cannot read the plan {path}: {error}") from error


def read_rigs(data: Path, plan: Plan, sensors: int = 1) -> dict[str, list[Record]]:
    """Each rig's first recording of each label at each condition; rigs with too few channels for
    the model are left out."""
    rigs: dict[str, dict[tuple[str, str], Record]] = {}
    for entry in read_manifest(data, labelled=True):
        name, key = entry.path.parent.name, (entry.label, entry.condition or "")
        rig = plan.rigs.get(name, Rig())
        if key in rigs.get(name, ()):
            continue
        signal = open_recording(entry.path, ReadOptions(entry.rate_hz, count=sensors)).signal()
        if len(signal.samples) < sensors:
            continue
        if rig.scale_to_g:
            centred = signal.samples - signal.samples.mean(axis=1, keepdims=True)
            signal = Signal(centred * (rig.scale_to_g / centred.std()), signal.rate_hz)
        orders = catalogue_orders(rig.bearing) if rig.bearing else rig.orders
        rigs.setdefault(name, {})[key] = Record(entry.path.name, *key, entry.rpm, orders, signal)
    return {name: list(records.values()) for name, records in rigs.items()}


def read_trial(folder: Path, trial: Trial) -> list[Record]:
    records = []
    for path in sorted(folder.glob(trial.files)):
        recording = open_recording(path, ReadOptions(unit="g", count=None))
        label, _, condition = path.stem.rpartition("_")
        rows = range(len(recording.channels))
        points = {str(i): PointConfig(source="file", channel=i, orders=trial.orders) for i in rows}
        machine = MachineConfig(points=points, shafts=trial.shafts)
        condition = "" if trial.one_condition else condition
        signal = recording.signal()
        records.append(
            Record(path.name, label, condition, recording.rpm, trial.orders, signal, machine)
        )
    return records
