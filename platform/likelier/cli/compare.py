import re
from string import ascii_uppercase
from typing import Any

import click

import likelier
from likelier.cli import _calculator
from likelier.cli._options import json_option

_COUNTS = re.compile(r"(?:(.+)=)?([0-9]{1,20})/([0-9]{1,20})")


@click.command("compare")
@click.argument("counts", nargs=-1, required=True)
@_calculator.weights
@click.option(
    "--prior", type=_calculator.Numbers(), default="1,1", show_default=True, help="Alpha and beta."
)
@_calculator.threshold
@_calculator.min_trials
@click.option("--min-lift", type=float, help="The smallest gain worth having; 0.05 is 5%.")
@_calculator.goal
@json_option
def command(counts: tuple[str, ...], as_json: bool, **settings: Any) -> None:
    """Give the verdict for counts at hand.

    Each of COUNTS is SUCCESSES/TRIALS or NAME=SUCCESSES/TRIALS, control first:

    likelier compare 50/1000 65/1000
    """
    from likelier.cli._output import show_json
    from likelier.cli._render import show_result

    variants = _parse(counts)
    with _calculator.refusing_bad_input():
        result = likelier.compare(variants, **settings)
    (show_json if as_json else show_result)(result)


def _parse(counts: tuple[str, ...]) -> dict[str, tuple[int, int]]:
    variants = {}
    for index, text in enumerate(counts):
        if not (text.isprintable() and (match := _COUNTS.fullmatch(text))):
            raise click.ClickException(f"{text!r} is not successes/trials, such as 50/1000")
        name = match[1] or ascii_uppercase[index : index + 1] or str(index + 1)
        if name in variants:
            raise click.ClickException(f"two variants are named {name}")
        variants[name] = int(match[2]), int(match[3])
    return variants
