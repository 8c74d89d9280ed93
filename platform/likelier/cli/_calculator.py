"""What `compare` and `plan` share: their options, and how they refuse."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click


class Numbers(click.ParamType[tuple[float, ...]]):
    name = "N,N"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[float, ...]:
        try:
            return tuple(float(part) for part in value.split(","))
        except ValueError:
            self.fail(f"{value!r} is not a list of numbers such as 1,1", param, ctx)


weights = click.option("--weights", type=Numbers(), help="The declared split, control first.")
threshold = click.option(
    "--threshold", default=0.95, show_default=True, help="The probability that a flag needs."
)
min_trials = click.option(
    "--min-trials", default=100, show_default=True, help="The trials a variant that a flag needs."
)
goal = click.option(
    "--goal",
    type=click.Choice(["increase", "decrease"]),
    default="increase",
    show_default=True,
    help="Which way the rate should go.",
)


@contextmanager
def refusing_bad_input() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise click.ClickException(str(error)) from None
