from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from likelier.cli._options import given, json_option, together

if TYPE_CHECKING:
    from likelier.delivery.destinations import Destination

_destination = click.argument("destination_id", metavar="ID", type=int)
_URL_HELP = "A webhook's address, or an Apprise URL."


_fields = together(
    click.option("--secret", help="A webhook's signing secret, whsec_…"),
    click.option("--reports/--no-reports", default=None, help="At first, yes."),
    click.option("--alerts/--no-alerts", default=None, help="At first, yes."),
    click.option("--flags/--no-flags", default=None, help="Alerts on mere flags. At first, no."),
    click.option("--on/--off", "enabled", default=None),
    json_option,
)


@click.group("destinations")
def command() -> None:
    """Manage where reports and alerts are sent."""


@command.command("list")
@json_option
def index(as_json: bool) -> None:
    """List the destinations, without their secrets."""
    from likelier.cli._database import open_database
    from likelier.cli._output import show_json
    from likelier.delivery import destinations

    found = destinations.every(open_database(create=False))
    if as_json:
        show_json(found)
    else:
        _show_table(found)


@command.command()
@click.option("--name", required=True)
@click.option(
    "--url",
    prompt="URL",
    hide_input=True,
    help=f"{_URL_HELP} Leave it out to be asked, which keeps it from the shell's history.",
)
@click.option("--kind", type=click.Choice(["webhook", "apprise"]), help="[default: by the URL]")
@_fields
def create(as_json: bool, **options: Any) -> None:
    """Add a destination. A new webhook's signing secret is printed, this once."""
    from likelier.cli._database import open_database
    from likelier.delivery import destinations

    made = destinations.create(open_database(), given(options))
    _show(made, as_json)
    if made.secret and not as_json:
        click.echo(f"Its signing secret, which is not shown again: {made.secret}")


@command.command()
@_destination
@click.option("--name")
@click.option("--url", help=_URL_HELP)
@_fields
def edit(destination_id: int, as_json: bool, **options: Any) -> None:
    """Change a destination, or switch it off or on."""
    from likelier.cli._database import open_database
    from likelier.delivery import destinations

    _show(destinations.edit(open_database(create=False), destination_id, given(options)), as_json)


@command.command()
@_destination
def delete(destination_id: int) -> None:
    """Delete a destination, with its secrets and its deliveries."""
    from likelier.cli._database import open_database
    from likelier.delivery import destinations

    destinations.remove(open_database(create=False), destination_id)


@command.command()
@_destination
def test(destination_id: int) -> None:
    """Send a test now."""
    import logging

    from likelier.cli._database import open_database
    from likelier.delivery import courier

    courier.log.addHandler(logging.NullHandler())  # or a failure would be printed twice
    delivery = courier.send_test(open_database(create=False), destination_id)
    if delivery.error:
        raise click.ClickException(delivery.error)
    click.echo(f"The test was sent to {delivery.destination}.")


@command.command()
@json_option
def deliveries(as_json: bool) -> None:
    """List the latest deliveries, with the cause of each failure."""
    from likelier.cli._database import open_database
    from likelier.cli._output import show_json, show_table
    from likelier.delivery import outbox

    found = outbox.latest(open_database(create=False))
    if as_json:
        show_json(found)
        return
    rows = (
        [f"{d.created_at:%Y-%m-%d %H:%M}", d.destination, d.subject, d.status, d.error or ""]
        for d in found
    )
    show_table(["queued (UTC)", "to", "message", "status", "cause"], rows)


def _show(destination: "Destination", as_json: bool) -> None:
    from likelier.cli._output import show_json

    if as_json:
        show_json(destination)
    else:
        _show_table([destination])


def _show_table(destinations: Sequence["Destination"]) -> None:
    from likelier.cli._output import show_table

    rows = []
    for each in destinations:
        takes = ", ".join(news for news in ("reports", "alerts", "flags") if getattr(each, news))
        state = "on" if each.enabled else "off"
        rows.append([str(each.id), each.name, each.service, takes, state, each.error or ""])
    show_table(["id", "name", "service", "takes", "state", "latest failure"], rows)
