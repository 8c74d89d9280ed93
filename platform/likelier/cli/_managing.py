"""What `schedules` and `destinations` share."""

from typing import Any

import click

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def given(options: dict[str, Any]) -> dict[str, Any]:
    """The options that were typed."""
    return {name: value for name, value in options.items() if value not in (None, ())}


def echo_json(value: object) -> None:
    import msgspec

    click.echo(msgspec.json.format(msgspec.json.encode(value)))
