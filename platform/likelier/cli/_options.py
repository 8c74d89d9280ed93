"""Options that several commands share."""

from collections.abc import Callable
from typing import Any

import click

Command = Callable[..., None]
Option = Callable[[Command], Command]

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def together(*options: Option) -> Option:
    def add(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return add


def given(options: dict[str, Any]) -> dict[str, Any]:
    """The options that were typed."""
    return {name: value for name, value in options.items() if value not in (None, ())}
