"""What `judder diagnose` takes from a site config: one machine, and how its files are read."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Self

from judder.core.errors import JudderError
from judder.core.recordings import ReadOptions
from judder.edge.analysis.readings import Example
from judder.edge.cli.site import DEFAULT_CONFIG, pick_machine
from judder.edge.config.machine import SCALE_KEYS, MachineConfig
from judder.edge.teaching.support import read_support


@dataclass(frozen=True)
class Described:
    """Empty where no config is given."""

    machine: MachineConfig | None = None
    """With only the points that the files hold."""
    whole: MachineConfig | None = None
    model: Path | None = None
    read_as: ReadOptions | None = None
    """If its source is files, how those are read."""

    @classmethod
    def load(cls, path: Path | None, name: str | None, points: Sequence[str]) -> Self:
        if not (path or name or points):
            return cls()
        from judder.edge.config.load import load_config
        from judder.edge.config.sources import FileSourceConfig, FolderSourceConfig

        site = load_config(path or DEFAULT_CONFIG)
        name = pick_machine(site, name)
        machine = whole = site.machines[name]
        if unknown := [point for point in points if point not in whole.points]:
            raise JudderError(
                f"{name} has no point {unknown[0]!r}; use {' or '.join(whole.points)}"
            )
        if points:
            chosen = {
                p: whole.points[p].model_copy(update={"channel": i}) for i, p in enumerate(points)
            }
            machine = whole.model_copy(update={"points": chosen})
        source = site.sources[next(iter(machine.points.values())).source]
        files = source if isinstance(source, FileSourceConfig | FolderSourceConfig) else None
        read_as = files.read_options if files else None
        read_as = read_as and replace(read_as, channels=()) if points else read_as
        return cls(machine, whole, site.model_of(name), read_as)

    def options(self, given: ReadOptions) -> ReadOptions:
        """What the command line says, and for the rest what the machine's source says."""
        if self.machine is None:
            return given
        stated = {key: value for key, value in asdict(given).items() if value and key != "count"}
        if stated.keys() & SCALE_KEYS:  # a scale is stated whole, or not at all
            stated = dict.fromkeys(SCALE_KEYS) | stated
        return replace(self.read_as or ReadOptions(count=None), **stated)

    def examples(self) -> list[Example]:
        return read_support(self.whole) if self.whole else []
