"""What every section of the config shares."""

from pathlib import Path
from typing import Annotated

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    StringConstraints,
    ValidationInfo,
)


class Section(BaseModel):
    """Refuses unknown keys and NaN, and never repeats a rejected value, which may be a secret."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        hide_input_in_errors=True,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
    )


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return folder / path.expanduser()


def _switched(value: object) -> object:
    return ({} if value else None) if isinstance(value, bool) else value


Switch = BeforeValidator(_switched)
"""For an optional section: `true` is its defaults, and `false` is none."""

ConfigPath = Annotated[Path, AfterValidator(_beside_config)]
"""A path, relative to the folder of the config file (validation context key `folder`)."""

Label = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
