"""`fit`, `adapt` and `index`."""

import time
from pathlib import Path
from typing import Annotated, Literal

import typer

from judder.core.errors import JudderError
from judder.trainer.cli.arguments import (
    Channels,
    Data,
    GammaN,
    Machine,
    ModelOut,
    Rate,
    Seed,
    Site,
    finite,
)
from judder.trainer.methods.registry import METHODS, method_named
from judder.trainer.options import Backbone, Options, Pairs


def fit(
    method: Annotated[str, typer.Argument(help=f"builtin, {', '.join(METHODS)}.")],
    out: ModelOut,
    data: Data = None,
    site: Site = None,
    machine: Machine = None,
    rate: Rate = None,
    channels: Channels = None,
    budget_s: Annotated[
        float | None, typer.Option(min=1, callback=finite, help="Finish in about this time.")
    ] = None,
    seed: Seed = 0,
    model_rate: Annotated[
        float | None,
        typer.Option(
            metavar="HZ",
            min=100,
            max=200_000,
            callback=finite,
            help="By default the lowest rate in the data, up to 12,800 (spectral: 51,200).",
        ),
    ] = None,
    int8: Annotated[
        bool, typer.Option("--int8", help="Quantise, if that is faster and as accurate.")
    ] = False,
    shots: Annotated[
        int | None, typer.Option(min=1, max=100, help="Examples of each label in an episode.")
    ] = None,
    pairs: Annotated[Pairs | None, typer.Option(help="TS-SSML: what two views share.")] = None,
    head: Annotated[
        bool | None, typer.Option("--head", help="TS-SSML: also fit an output head.")
    ] = None,
    backbone: Annotated[Backbone | None, typer.Option(help="CGML++ and its baselines.")] = None,
    gamma_n: GammaN = None,
    first_order: Annotated[
        bool | None, typer.Option("--first-order", help="CGML++: train experts by FOMAML.")
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="CGML++: experts to train at once.")
    ] = None,
    image_px: Annotated[
        int | None, typer.Option(min=32, max=448, help="Scan-Net: the side of an image.")
    ] = None,
    recolour: Annotated[
        bool | None, typer.Option(help="Train through random filters, to hold at other loads.")
    ] = None,
    noise: Annotated[
        bool | None, typer.Option("--noise", help="Scan-Net: also train in white noise.")
    ] = None,
    log_images: Annotated[
        bool | None, typer.Option(help="Scan-Net: log magnitudes in place of energy.")
    ] = None,
) -> None:
    """Train a model and write it as one ONNX file. If interrupted, run it again to resume."""
    began = time.monotonic()
    if method == "builtin":
        from judder.trainer.builtin.fit import fit_builtin

        if data or site:
            typer.echo(
                "builtin learns from the simulator alone; the recordings are unused", err=True
            )
        fit_builtin(out, budget_s, seed)
        return
    spec = method_named(method)
    options = Options(
        shots,
        pairs,
        backbone,
        gamma_n,
        first_order,
        jobs,
        image_px,
        recolour,
        noise,
        log_images,
        head,
    )
    if unused := [n for n in options.given() if n not in spec.options]:
        raise JudderError(f"{method} has no use for --{unused[0].replace('_', '-')}; leave it out")

    from judder.trainer.sources import listed

    with listed(data, site, machine, rate) as entries:
        windows = spec.read(entries, model_rate, channels or (), options)

    from judder.trainer import fitting
    from judder.trainer.loop import Run

    left_s = None if budget_s is None else budget_s - (time.monotonic() - began)
    model = fitting.fit(method, windows, out, options, Run(seed, left_s), int8)
    _announce(out, model.card.labels, began)


def adapt(
    out: ModelOut,
    model: Annotated[
        Path | None,
        typer.Option(metavar="MODEL.onnx", help="By default, the machine's own in --site."),
    ] = None,
    data: Data = None,
    site: Site = None,
    machine: Machine = None,
    rate: Rate = None,
    channels: Channels = None,
    gamma_n: GammaN = None,
    steps: Annotated[int, typer.Option(min=0, max=1000, help="Gradient steps.")] = 5,
    seed: Seed = 0,
) -> None:
    """Adapt a CGML++ model, or one of its baselines, to a few examples from a site."""
    began = time.monotonic()
    from judder.trainer import adapting
    from judder.trainer.fingerprinting import with_references
    from judder.trainer.loop import Run
    from judder.trainer.sources import listed, own_model
    from judder.trainer.windows import read_windows

    start, initial = adapting.load_initialisation(model or own_model(site, machine))
    with listed(data, site, machine, rate) as entries:
        front_end = start.front_end
        windows = read_windows(entries, front_end.window, 1, front_end.rate_hz, channels or ())
        windows = with_references(windows, channels or ())
    adapted = adapting.adapt(start, initial, windows, out, Run(seed), gamma_n, steps)
    _announce(out, adapted.card.labels, began)


def index(
    name: Annotated[Literal["cwru"], typer.Argument(metavar="SET", help="The public set: cwru.")],
    folder: Annotated[Path, typer.Argument(help="Where its files are.")],
    out: Annotated[
        Path | None, typer.Option("--out", "-o", metavar="CSV", help="By default, it is printed.")
    ] = None,
) -> None:
    """List a downloaded public set as a CSV, with its true sample rates."""
    from judder.trainer.cwru import index_cwru

    text, skipped = index_cwru(folder, out.parent if out else None)
    if out is None:
        typer.echo(text, nl=False)
    elif out.exists():
        raise JudderError(f"{out} exists; remove it, or name another file")
    else:
        out.write_text(text, "utf-8")
        typer.echo(f"Wrote {out}: {len(text.splitlines()) - 1} recordings")
    if skipped:
        typer.echo(
            f"Left out {len(skipped)} files that are copies or not {name}'s drive-end records, "
            f"such as {skipped[0].name}",
            err=True,
        )


def _announce(out: Path, labels: tuple[str, ...], began: float) -> None:
    named = ", ".join(labels) or "none; give it a support set"
    typer.echo(f"Wrote {out} in {time.monotonic() - began:.0f} s. Its labels: {named}")
