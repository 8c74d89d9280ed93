import click


@click.group("keys")
def command() -> None:
    """Create, list and revoke the keys that programs use."""


@command.command()
@click.option("--role", required=True, type=click.Choice(["admin", "ingest", "read", "public"]))
@click.option("--name", default="", help="What it is for. Logs show it as the sender.")
@click.option(
    "--origin",
    "origins",
    multiple=True,
    metavar="URL",
    help="A site that may use a public key. Repeat it for more. [default: any]",
)
def create(role: str, name: str, origins: tuple[str, ...]) -> None:
    """Print a new key. It cannot be shown again."""
    from likelier.access.keys import create_key
    from likelier.cli._database import open_database

    click.echo(create_key(open_database(), role, name, origins))


@command.command("list")
def list_() -> None:
    """List the keys, by number and by how they begin."""
    from likelier.access.keys import list_keys
    from likelier.cli._database import open_database
    from likelier.cli._output import show_table

    show_table(
        ["number", "key", "role", "name", "origins", "created (UTC)", "state"],
        (
            [
                str(key.id),
                f"{key.hint}...",
                key.role,
                key.name,
                " ".join(key.origins),
                f"{key.created_at:%Y-%m-%d %H:%M}",
                "revoked" if key.revoked_at else "active",
            ]
            for key in list_keys(open_database(create=False))
        ),
    )


@command.command()
@click.argument("key")
def revoke(key: str) -> None:
    """Revoke a key, given itself or its number in the list."""
    from likelier.access.keys import number_of, revoke_key
    from likelier.cli._database import open_database

    database = open_database(create=False)
    number = number_of(database, key)
    revoke_key(database, number)
    click.echo(f"Key number {number} is revoked.")
