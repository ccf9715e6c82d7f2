"""`judder backup` and `judder restore`."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from judder.core.errors import JudderError
from judder.edge.cli.site import DEFAULT_CONFIG, ConfigOption

if TYPE_CHECKING:
    from judder.edge.config.site import SiteConfig


def backup(
    out: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="By default judder-SITE-TIME.zip.")
    ] = None,
    config: ConfigOption = DEFAULT_CONFIG,
) -> None:
    """Save the config and all that judder has learned and kept. The daemon may run."""
    from judder.edge.config.load import load_config
    from judder.edge.store.backup import back_up

    site = load_config(config)
    if out is None or out.is_dir():
        out = (out or Path()) / f"judder-{site.site}-{datetime.now():%Y%m%d-%H%M%S}.zip"
    kept = back_up(site.state_dir, config, out)
    size_mb = out.stat().st_size / 1e6
    typer.echo(f"Wrote {out}: {size_mb:.1f} MB, with the config and {kept} saved waveforms.")
    if others := _named_files(site):
        typer.echo(f"The config also names these, which it does not hold: {', '.join(others)}")


def restore(
    file: Annotated[Path, typer.Argument(help="What `judder backup` wrote.")],
    config: ConfigOption = DEFAULT_CONFIG,
) -> None:
    """Bring a backup back, on this or another computer. An existing config is kept."""
    from judder.edge.config.load import load_config
    from judder.edge.store import backup as backups

    saved = backups.saved_config(file)
    if not config.exists():
        try:
            config.touch(0o640)
            config.write_bytes(saved)
        except OSError as error:
            raise JudderError(f"cannot write {config}: {error.strerror}; name another") from None
        typer.echo(f"Wrote {config}.")
    site = load_config(config)
    backups.restore(file, site.state_dir)
    typer.echo(f"Restored {site.state_dir}. Run `judder check`, and then `judder run`.")
    if missing := [path for path in _named_files(site) if not Path(path).exists()]:
        typer.echo(f"First copy these, which the config names: {', '.join(missing)}")


def _named_files(site: "SiteConfig") -> list[str]:
    """Models, recordings to teach from, certificates and secrets."""

    def paths(value: object) -> list[Path]:
        if isinstance(value, dict):
            return paths(list(value.values()))
        if isinstance(value, list):
            return [path for part in value for path in paths(part)]
        return [value] if isinstance(value, Path) else []

    return sorted(map(str, set(paths(site.model_dump(exclude={"state_dir", "sources"})))))
