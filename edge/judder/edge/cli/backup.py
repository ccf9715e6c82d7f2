"""`judder backup` and `judder restore`."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from judder.core.errors import JudderError
from judder.edge.cli.site import DEFAULT_CONFIG, ConfigOption

_ELSEWHERE = "from-elsewhere"


def backup(
    out: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="By default judder-SITE-TIME.zip.")
    ] = None,
    config: ConfigOption = DEFAULT_CONFIG,
    secrets: Annotated[
        bool, typer.Option("--secrets", help="Also save passwords, tokens and keys, unencrypted.")
    ] = False,
) -> None:
    """Save the config, its models and recordings, and all that judder keeps. The daemon may run."""
    from judder.edge.config.belongings import named_files, without_secrets
    from judder.edge.config.load import load_config
    from judder.edge.store.backup import back_up

    site = load_config(config)
    if out is None or out.is_dir():
        out = (out or Path()) / f"judder-{site.site}-{datetime.now():%Y%m%d-%H%M%S}.zip"
    plain, secret = named_files(site)
    named, beside, written = plain + secret * secrets, config.absolute().parent, config.read_bytes()
    files = {_place(path, beside): path for path in named if path.is_file()}
    saved = written if secrets else without_secrets(written)
    kept = back_up(site.state_dir, saved, beside, files, out)
    size_mb = out.stat().st_size / 1e6
    typer.echo(f"Wrote {out}: {size_mb:.1f} MB, with the config and {kept} saved waveforms.")
    if files:
        typer.echo(f"It holds the files that the config names: {', '.join(map(str, files))}")
    if absent := [str(path) for path in named if not path.is_file()]:
        typer.echo(f"warning: the config names these, but they are not there: {', '.join(absent)}")
    left_out = [*map(str, secret), *[f"those written in {config}"] * (saved != written)]
    if left_out and not secrets:
        typer.echo(f"It holds no secrets; add --secrets, or keep these: {', '.join(left_out)}")


def restore(
    file: Annotated[Path, typer.Argument(help="What `judder backup` wrote.")],
    config: ConfigOption = DEFAULT_CONFIG,
) -> None:
    """Bring a backup back, on this or another computer. No file is replaced."""
    from judder.edge.config.belongings import LEFT_OUT, named_files
    from judder.edge.config.load import load_config
    from judder.edge.store import backup as backups

    saved, was_beside = backups.saved_config(file)
    if not config.exists():
        try:
            config.touch(0o640)
            config.write_bytes(saved)
        except OSError as error:
            raise JudderError(f"cannot write {config}: {error.strerror}; name another") from None
        typer.echo(f"Wrote {config}.")
    site = load_config(config)
    plain, secret = named_files(site)
    beside, missing = config.absolute().parent, [p for p in plain + secret if not p.exists()]
    # A path that the config gives in full has not moved with it.
    places = {path: (_place(path, beside), _place(path, was_beside)) for path in missing}
    wanted = {place: beside / place for pair in places.values() for place in pair}
    for path in backups.restore(file, site.state_dir, wanted):
        typer.echo(f"Wrote {path}.")
    typer.echo(f"Restored {site.state_dir}. Run `judder check`, and then `judder run`.")
    for path, pair in places.items():
        if not (found := [beside / place for place in pair if (beside / place).exists()]):
            typer.echo(f"First copy {path}, which the backup does not hold.")
        elif not path.exists():
            typer.echo(f"First move {found[0]} to {path}, where the config looks for it.")
    if LEFT_OUT.encode() in config.read_bytes():
        typer.echo(f"First write the secrets into {config}, where it says {LEFT_OUT}.")


def _place(path: Path, beside: Path) -> Path:
    """Within the config's folder, which is the only one that a restore writes such files into."""
    inside = path.is_relative_to(beside)
    parts = path.relative_to(beside).parts if inside else path.parts[1:]
    if inside and ".." not in parts:
        return Path(*parts)
    return Path(_ELSEWHERE, *(part for part in parts if part != ".."))
