import click

ROLE = click.Choice(["viewer", "editor", "admin"])


@click.group("people")
def command() -> None:
    """Manage who can sign in.

    Links point to LIKELIER_PUBLIC_URL, or else to this machine's port 8000.
    """


@command.command("list")
def list_() -> None:
    """List everyone who has joined or is invited, with their role."""
    from likelier.access.links import invitations
    from likelier.access.people import list_people
    from likelier.cli._database import open_database
    from likelier.cli._output import show_table

    database = open_database(create=False)
    rows = [
        [each.email, each.role, f"{each.created_at:%Y-%m-%d}"] for each in list_people(database)
    ]
    rows += ([each.email, each.role, "invited"] for each in invitations(database))
    show_table(["email", "role", "joined (UTC)"], rows)


@command.command()
@click.argument("email")
@click.option("--role", default="viewer", show_default=True, type=ROLE)
def invite(email: str, role: str) -> None:
    """Print a one-time link with which to join."""
    from likelier.access import people
    from likelier.cli._database import open_database

    _print_link("invite", people.invite(open_database(create=False), email, role))


@command.command()
@click.argument("email")
def reset(email: str) -> None:
    """Print a one-time link with which to choose a new password."""
    from likelier.access.links import Purpose
    from likelier.access.people import link_token
    from likelier.cli._database import open_database

    _print_link("reset", link_token(open_database(create=False), Purpose.RESET, email))


@command.command("role")
@click.argument("email")
@click.argument("role", type=ROLE)
def change_role(email: str, role: str) -> None:
    """Change someone's role."""
    from likelier.access import people
    from likelier.cli._database import open_database

    people.change_role(open_database(create=False), email, role)
    click.echo(f"{email} now has the role {role}.")


@command.command()
@click.argument("email")
def remove(email: str) -> None:
    """Remove someone and sign them out, or withdraw their invitation."""
    from likelier.access.people import remove_person
    from likelier.cli._database import open_database

    remove_person(open_database(create=False), email)
    click.echo(f"{email} cannot sign in now.")


def _print_link(purpose: str, token: str) -> None:
    from likelier.access import links
    from likelier.settings import Settings

    click.echo(links.url(Settings.from_environment().site, links.Purpose(purpose), token))
