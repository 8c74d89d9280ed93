from pathlib import Path

import click


@click.command("load")
@click.argument("file", type=Path)
@click.option("--experiment", metavar="KEY", help="A key other than the one that it had.")
@click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON.")
def command(file: Path, experiment: str | None, as_json: bool) -> None:
    """Load an experiment that `likelier export` wrote."""
    from likelier.cli._database import actor, open_database
    from likelier.cli._importing import progress_bar, show_summary
    from likelier.files.imports.loading import load
    from likelier.files.reading.sources import unpack

    source, *others = unpack([(file.name, file)])
    if others:
        raise click.ClickException(f"{file} holds several files. Load one at a time")
    database = open_database()
    with progress_bar() as progress:
        summary = load(database, source, experiment, actor(), progress)
    show_summary(database, summary, as_json)
