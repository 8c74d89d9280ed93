"""Each metric's spam filter as SQL holds it."""

from collections.abc import Collection, Sequence

import msgspec
from sqlalchemy import Connection, bindparam, select

from likelier import validation
from likelier.errors import ConflictError, NotFoundError
from likelier.junk.bayes import Filter, Judgement, WordCounts
from likelier.junk.words import words_of
from likelier.store import Database
from likelier.store.bulk import among
from likelier.store.tables.spam import spam_filters, spam_words
from likelier.validation import Name, Prose

_FILTERS = select(spam_filters).where(among(spam_filters.c.metric, bindparam("metrics")))
_WORDS = select(*spam_words.c["word", "ham", "spam"]).where(
    spam_words.c.metric == bindparam("metric"), among(spam_words.c.word, bindparam("words"))
)


class OfMetric(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    metric: Name


class Trial(OfMetric, frozen=True):
    text: Prose


def judge(connection: Connection, spam_filter: Filter, texts: Sequence[str]) -> list[Judgement]:
    """A filter is told of nothing but the texts, so it cannot favour a variant."""
    split = [words_of(text) for text in texts]
    weights = spam_filter.weigh(word_counts(connection, spam_filter.metric, set().union(*split)))
    return [spam_filter.judge(words, weights) for words in split]


def try_out(database: Database, trial: Trial) -> Judgement:
    with database.read() as connection:
        spam_filter = load(connection, trial.metric)
        if not spam_filter.ready:
            raise ConflictError(f"The filter is not ready. {spam_filter.state}")
        return judge(connection, spam_filter, [trial.text])[0]


def check_metric(metric: str) -> str:
    return validation.convert({"metric": metric}, OfMetric).metric


def load(connection: Connection, metric: str) -> Filter:
    if found := find(connection, check_metric(metric)):
        return found
    raise NotFoundError(f"The metric {metric!r} has no spam filter")


def find(connection: Connection, metric: str) -> Filter | None:
    row = connection.execute(_FILTERS, {"metrics": [metric]}).one_or_none()
    return Filter(*row) if row else None


def find_ready(connection: Connection, metrics: Collection[str]) -> list[Filter]:
    rows = connection.execute(_FILTERS, {"metrics": metrics}).all() if metrics else ()
    return [found for row in rows if (found := Filter(*row)).ready]


def word_counts(connection: Connection, metric: str, words: Collection[str]) -> WordCounts:
    rows = connection.execute(_WORDS, {"metric": metric, "words": words}).all()
    return {word: (ham, spam) for word, ham, spam in rows}


def list_filters(database: Database) -> list[Filter]:
    with database.read() as connection:
        rows = connection.execute(select(spam_filters).order_by(spam_filters.c.metric))
        return [Filter(*row) for row in rows]
