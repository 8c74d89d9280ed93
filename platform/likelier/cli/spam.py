from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from likelier.junk.bayes import Filter

_metric = click.option("--metric", required=True, help="The key of the filter's metric.")


@click.group("spam")
def command() -> None:
    """Train a metric's spam filter, and try it."""


@command.command()
@click.argument("file", type=click.Path(path_type=Path))
@_metric
@click.option("--smoothing", type=float, help="Added to each word's counts. Above 0; at first 1.")
def train(file: Path, metric: str, smoothing: float | None) -> None:
    """Learn from a table, such as CSV or TSV, of labels (spam or ham) and texts.

    No count changes: only conversions that arrive later are judged.
    """
    from likelier.cli._database import open_database
    from likelier.experiments import records
    from likelier.files.reading.labelled import read_examples
    from likelier.junk import training

    given = training.Training(metric, read_examples(str(file), file), smoothing)
    database = open_database()
    _describe(training.train(database, given))
    if metric not in records.counted_events(database):
        click.echo(f"No experiment has the metric {metric!r} yet. Is it spelt right?", err=True)


@command.command("list")
def list_filters() -> None:
    """List the filters."""
    from likelier.cli._database import open_database
    from likelier.junk import filters

    found = filters.list_filters(open_database(create=False))
    for spam_filter in found:
        _describe(spam_filter)
    if not found:
        click.echo("No metric has a spam filter.")


@command.command()
@click.argument("text")
@_metric
def check(text: str, metric: str) -> None:
    """Say what the filter makes of a text, and why."""
    from likelier.cli._database import open_database
    from likelier.junk import filters

    judgement = filters.try_out(open_database(create=False), filters.Trial(metric, text))
    click.echo(f"{'Held' if judgement.spam else 'Counted'}: log odds {judgement.log_odds:+.2f}")
    for word, push in judgement.words:
        click.echo(f"{push:+7.2f}  {word}")


@command.command()
@_metric
def release(metric: str) -> None:
    """Count all that the filter has held, except what a person marked as spam."""
    from likelier.cli._database import actor, open_database
    from likelier.junk import rulings

    released = rulings.release_all(open_database(create=False), metric, actor())
    click.echo(f"Released {released:,}.")


@command.command()
@_metric
def delete(metric: str) -> None:
    """Delete the filter. What it has held stays held."""
    from likelier.cli._database import open_database
    from likelier.junk import training

    training.forget(open_database(create=False), metric)
    click.echo(f"Deleted the filter of {metric}.")


def _describe(spam_filter: "Filter") -> None:
    click.echo(f"{spam_filter.metric}: {spam_filter.state}")
