"""The configs that `judder init` writes, which the practice machines match."""

from enum import StrEnum
from importlib import resources
from string import Template


class Starter(StrEnum):
    PLAIN = "plain"
    PUMP = "pump"
    FAN = "fan"
    GEARBOX = "gearbox"

    @property
    def machine(self) -> str:
        """Its entry under `machines:`."""
        return _read(self).rstrip()

    def site(self, source: str) -> str:
        return Template(_read("site")).substitute(source=source, machine=self.machine)


def _read(name: str) -> str:
    return (resources.files(__name__) / f"{name}.yaml").read_text("utf-8")
