"""`init` and `check`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from judder.core.errors import JudderError
from judder.edge.cli.site import DEFAULT_CONFIG, ConfigOption, print_table
from judder.edge.config.starters import Starter


def init(
    path: Annotated[Path | None, typer.Argument(metavar="[FILE]", help="The same as -c.")] = None,
    config: ConfigOption = DEFAULT_CONFIG,
    port: Annotated[str, typer.Option(help="The sensor's serial port.")] = "/dev/ttyACM0",
    file: Annotated[
        list[Path] | None, typer.Option(help="A recording to replay in place of a sensor.")
    ] = None,
    machine: Annotated[
        Starter, typer.Option(help="The kind of machine to start from.")
    ] = Starter.PLAIN,
    force: Annotated[bool, typer.Option("--force", help="Replace an existing file.")] = False,
) -> None:
    """Write a commented site config."""
    path = path or config
    if path.is_dir():
        path /= DEFAULT_CONFIG
    if file:
        paths = json.dumps([str(one.absolute()) for one in file], ensure_ascii=False)
        source = f"type: file\n    paths: {paths}"
    else:
        source = (
            f"type: serial\n    port: {json.dumps(port, ensure_ascii=False)}\n"
            "    format: csv               # one line of numbers per sample; or frames\n"
            "    rate_hz: 12800            # nominal: the true rate is measured\n"
            "    # unit: g                 # or m/s2, or counts_per_g: 256; zones need one"
        )
    try:
        with path.open("w" if force else "x", encoding="utf-8") as out:
            out.write(machine.site(source))
    except FileExistsError:
        raise JudderError(f"{path} exists already; name another file, or add --force") from None
    except OSError as error:
        raise JudderError(f"cannot write {path}: {error.strerror}; name another file") from None
    typer.echo(f"Wrote {path}. Edit it, then run `judder check -c {path}`.")


def check(
    config: ConfigOption = DEFAULT_CONFIG,
    seconds: Annotated[
        float, typer.Option(min=0, max=600, help="How long to listen; 0 opens nothing.")
    ] = 3.0,
) -> None:
    """Validate the config, try each source and output, and show channels and frequencies."""
    from judder.edge.cli.checkup import check_site
    from judder.edge.cli.frequencies import COLUMNS, frequency_table
    from judder.edge.config.load import load_config

    site = load_config(config)
    report = check_site(site, seconds)
    if report.channels:
        print_table(
            ("source", "channel", "point", "rate Hz", "RMS g", "peak g", "mm/s", "instrument"),
            report.channels,
        )
    stated_hz = {
        name: hz for name, s in site.sources.items() if (hz := getattr(s, "rate_hz", None))
    }
    for name, machine in site.machines.items():
        table = frequency_table(name, machine, stated_hz | report.rates_hz)
        if len(table.rows) > 1:
            typer.echo(f"\n{table.title}")
            print_table(COLUMNS, table.rows)
        report.remarks += table.remarks
    for line in report.remarks:
        typer.echo(line)
    for problem in report.problems[:-1]:
        typer.echo(f"judder: {problem}", err=True)
    if report.problems:
        raise JudderError(report.problems[-1])
    typer.echo(f"{config} is good.")
