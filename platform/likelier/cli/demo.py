import click

from likelier.cli._serving import listening_options, local_url

EMAIL = "demo@example.com"


@click.command("demo")
@listening_options
def command(host: str, port: int, workers: int) -> None:
    """Serve sample experiments with simulated live traffic.

    Its database is a temporary one, whatever LIKELIER_DATABASE_URL says, and is removed at exit.
    """
    import signal
    import sys
    from tempfile import TemporaryDirectory

    # The server takes these over once it runs. Until then they would leave the folder behind.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: sys.exit(1))
    with TemporaryDirectory(prefix="likelier-demo-") as folder:
        _serve_demo(f"sqlite:///{folder}/demo.db", host, port, workers)


def _serve_demo(database_url: str, host: str, port: int, workers: int) -> None:
    import secrets
    import threading
    from contextlib import closing

    from msgspec.structs import replace

    from likelier.access.keys import create_key
    from likelier.access.links import Purpose
    from likelier.access.people import create_person, link_token
    from likelier.demo import stories, traffic
    from likelier.settings import Settings
    from likelier.store import Database
    from likelier.web.server import serve

    settings, own_url = Settings.from_environment(), local_url(host, port)
    url = settings.public_url.rstrip("/") or own_url
    crowds = [stories.Visitors(story) for story in stories.STORIES]
    password = secrets.token_urlsafe(12)

    click.echo(f"Simulating two weeks of {len(crowds)} experiments...")
    with closing(Database.open(database_url)) as database:
        traffic.fill_past(database, crowds)
        create_person(database, EMAIL, password)
        token = link_token(database, Purpose.ENTER, EMAIL)
        key = create_key(database, "admin", "demo")
        ingest_key = create_key(database, "ingest", traffic.SENDER)

    stop = threading.Event()

    def start() -> None:
        click.echo(f"Database: {database.dialect.location} (simulated, and removed at exit)")
        click.echo(f"Open this one-time link to sign in: {url}/enter/{token}")
        click.echo(f"To sign in again: {EMAIL} with the password {password}")
        click.echo(f"Admin key for the API: {key}")
        live = (own_url, ingest_key, crowds, stop)
        threading.Thread(target=traffic.send_live, args=live, daemon=True).start()

    settings = replace(settings, database_url=database_url, public_url=url)
    try:
        serve(settings, host, port, workers, on_start=start, simulated=True)
    finally:
        stop.set()
