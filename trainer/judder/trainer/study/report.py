"""Results as tables on the terminal, and as one HTML file with nothing outside it."""

from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path

from judder.export.exporter import write_atomically
from judder.trainer.study.figures import Gallery
from judder.trainer.study.results import Result
from judder.trainer.study.tables import Table, tables

_HEAD = """<!doctype html><html lang="en"><meta charset="utf-8"><title>judder: evaluation</title>
<style>
body { font: 15px/1.5 system-ui, sans-serif; max-width: 72rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .2rem .8rem; border-bottom: 1px solid #ddd; text-align: left }
td:not(:first-child, :last-child) { white-space: nowrap }
nav { columns: 2 22rem }
img { max-width: 100%; margin: .5rem }
</style><h1>Evaluation</h1>
<p>Each figure is a mean with its 95 % interval. p is from a paired t-test against the first row.
Episodes draw on the same recordings, so an interval says nothing about other machines."""


def present(results: Sequence[Result], out: Path) -> None:
    pooled = tables(score for result in results for score in result.scores)
    for table in pooled:
        print(f"\n{table.protocol}. {table.bearings}", *_lines(table.grid()), sep="\n")
    for note in (note for result in results for note in result.notes):
        print(note)
    write_atomically(out, "\n".join(_page(pooled, results)).encode())
    print(f"\nWrote {out}")


def _lines(grid: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    return ("  ".join(map(str.ljust, row, widths)).rstrip() for row in grid)


def _page(pooled: Sequence[Table], results: Sequence[Result]) -> Iterator[str]:
    yield _HEAD
    links = (f'<a href="#t{i}">{escape(table.protocol)}</a>' for i, table in enumerate(pooled))
    yield f'<nav>{"<br>".join(links)}<br><a href="#runs">Training curves and pictures</a></nav>'
    for i, table in enumerate(pooled):
        header, *rows = table.grid()
        yield f'<h2 id="t{i}">{escape(table.protocol)}</h2><p>{table.bearings}'
        yield f"<table>{_row('th', header)}"
        yield from (_row("td", row) for row in rows)
        gallery = Gallery()
        if table.curves():
            gallery.sweep(table)
        else:
            gallery.confusion(table.first)
        yield f"</table>{_images(gallery)}"
    yield '<h2 id="runs">Training curves and pictures</h2>'
    for result in results:
        gallery = Gallery()
        if result.curves:
            gallery.training(result.name, result.curves)
        for picture in result.pictures:
            gallery.picture(picture)
        notes = "".join(f"<p>{escape(note)}" for note in result.notes)
        if notes or gallery.images:
            yield f"<h3>{escape(result.name)}, {result.cpu_s:.0f} s of CPU</h3>{notes}"
            yield f"<p>{_images(gallery)}"


def _row(tag: str, cells: Sequence[str]) -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(cell)}" for cell in cells)


def _images(gallery: Gallery) -> str:
    return "".join(f'<img alt="{escape(title)}" src="{url}">' for title, url in gallery.images)
