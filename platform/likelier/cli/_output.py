"""Tables and JSON in a terminal."""

from collections.abc import Iterable, Sequence

import click
import msgspec
from rich.cells import cell_len


def show_json(document: object) -> None:
    click.echo(msgspec.json.format(msgspec.json.encode(document)))


def show_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Rich's own tables cut or fold a cell to fit the terminal; these never do."""
    lines = [header, *rows]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (
            cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)
        )
        click.secho("  ".join(cells).rstrip(), dim=line is header or None)
