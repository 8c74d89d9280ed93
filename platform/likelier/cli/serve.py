import click

from likelier.cli._serving import listening_options, local_url


@click.command("serve")
@listening_options
def command(host: str, port: int, workers: int) -> None:
    """Serve the API, the dashboard and the scheduler."""
    from msgspec.structs import replace

    from likelier.access.people import setup_link_token
    from likelier.cli._database import open_database
    from likelier.settings import Settings
    from likelier.web.server import serve

    settings, database = Settings.from_environment(), open_database()
    url = settings.public_url.rstrip("/") or local_url(host, port)
    settings = replace(settings, public_url=url)

    def announce() -> None:
        click.echo(f"Database: {database.dialect.location}")
        click.echo(f"Likelier is at {url}")
        if token := setup_link_token(database):
            click.echo(f"Open this one-time link to create the admin: {url}/setup/{token}")
        database.close()

    serve(settings, host, port, workers, on_start=announce)
