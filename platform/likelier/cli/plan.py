from typing import Any

import click

import likelier
from likelier.cli import _calculator
from likelier.cli._options import json_option


@click.command("plan")
@click.option("--rate", type=float, required=True, help="The control's rate; 0.05 is 5%.")
@click.option(
    "--min-lift", type=float, required=True, help="The smallest gain worth having; 0.1 is 10%."
)
@click.option("--daily-units", type=float, help="New units a day, over all variants.")
@click.option("--variants", type=int, help="How many, with the control.  [default: 2]")
@_calculator.weights
@_calculator.threshold
@_calculator.min_trials
@click.option("--min-days", default=0.0, help="Confirm no sooner; live experiments wait for 7.")
@_calculator.goal
@click.option(
    "--win-share", default=0.1, show_default=True, help="The share of ideas that really win."
)
@json_option
def command(as_json: bool, **settings: Any) -> None:
    """Estimate the units and days that an experiment needs."""
    from likelier.cli._output import show_json
    from likelier.cli._render import show_plan

    with _calculator.refusing_bad_input():
        plan = likelier.plan(**settings)
    (show_json if as_json else show_plan)(plan)
