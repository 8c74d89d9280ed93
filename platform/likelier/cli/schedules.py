from typing import TYPE_CHECKING, Any

import click

from likelier.cli._options import given, json_option, together

if TYPE_CHECKING:
    from likelier.reports.schedules import Schedule

_schedule = click.argument("schedule_id", metavar="ID", type=int)


_fields = together(
    click.option("--name", help="The title of its reports."),
    click.option("--cron", help='Five fields, as in crontab: "0 8 * * 1-5".'),
    click.option("--timezone", help="An IANA name, such as Europe/Berlin. At first UTC."),
    click.option(
        "--experiment",
        "experiments",
        metavar="KEY",
        multiple=True,
        help="Cover just this one; repeat for more.",
    ),
    click.option(
        "--destination",
        "destinations",
        metavar="ID",
        type=int,
        multiple=True,
        help="Send to just this one; repeat for more.",
    ),
    click.option("--send-nowhere", is_flag=True, help="Only keep the reports."),
    click.option("--resume/--pause", "enabled", default=None),
    json_option,
)


@click.group("schedules")
def command() -> None:
    """Manage when decision reports are made."""


@command.command("list")
@json_option
def index(as_json: bool) -> None:
    """List the schedules, with their next runs."""
    from likelier.cli._database import open_database
    from likelier.cli._output import show_json
    from likelier.reports import schedules

    found = schedules.every(open_database(create=False))
    if as_json:
        show_json(found)
    else:
        click.echo("\n".join(map(_describe, found)) or "There is no schedule.")


@command.command()
@_fields
def create(as_json: bool, send_nowhere: bool, **options: Any) -> None:
    """Schedule a report: by default on all running experiments, for all destinations."""
    from likelier.cli._database import open_database
    from likelier.reports import schedules

    fields = given(options | {"destinations": []} if send_nowhere else options)
    _show(schedules.create(open_database(), fields), as_json)


@command.command()
@_schedule
@click.option("--all-experiments", is_flag=True, help="Cover all that are running.")
@click.option("--all-destinations", is_flag=True, help="Send to all that take reports.")
@_fields
def edit(schedule_id: int, as_json: bool, **options: Any) -> None:
    """Change, pause or resume a schedule."""
    from likelier.cli._database import open_database
    from likelier.reports import schedules

    resets: dict[str, dict[str, Any]] = {
        "all_experiments": {"experiments": []},
        "all_destinations": {"destinations": None},
        "send_nowhere": {"destinations": []},
    }
    reset = {
        k: v for flag, fields in resets.items() if options.pop(flag) for k, v in fields.items()
    }
    _show(schedules.edit(open_database(create=False), schedule_id, given(options) | reset), as_json)


@command.command()
@_schedule
def delete(schedule_id: int) -> None:
    """Delete a schedule. Its reports are kept."""
    from likelier.cli._database import open_database
    from likelier.reports import schedules

    schedules.remove(open_database(create=False), schedule_id)


@command.command()
@_schedule
def run(schedule_id: int) -> None:
    """Make a schedule's report now, and queue it for the server to send."""
    from likelier.cli._database import open_database
    from likelier.reports import publish, schedules
    from likelier.settings import Settings

    database, site = open_database(create=False), Settings.from_environment().site
    click.echo(publish.run(database, site, schedules.get(database, schedule_id)).url)


def _show(schedule: "Schedule", as_json: bool) -> None:
    from likelier.cli._output import show_json

    if as_json:
        show_json(schedule)
    else:
        click.echo(_describe(schedule))


def _describe(schedule: "Schedule") -> str:
    from likelier.reports.render import moment

    runs = "; ".join(moment(run, schedule.timezone) for run in schedule.next_runs)
    chosen = schedule.destinations
    to = "all that take reports" if chosen is None else ", ".join(map(str, chosen)) or "none"
    return (
        f"{schedule.id}  {schedule.name}\n"
        f"   when:         {schedule.cron} ({schedule.in_words}), {schedule.timezone}\n"
        f"   next:         {runs or 'paused'}\n"
        f"   experiments:  {', '.join(schedule.experiments) or 'all that are running'}\n"
        f"   destinations: {to}"
    )
