"""Spam filters, one for each metric key, and the conversions that people review."""

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, Table, Text

from likelier.store.tables.columns import Key, counter, metadata

spam_filters = Table(
    "spam_filters",
    metadata,
    Column("metric", Key, primary_key=True),
    Column("smoothing", Double, nullable=False),
    Column("cutoff", Double, nullable=False),  # the log odds of spam above which it holds
    counter("ham_examples"),
    counter("spam_examples"),
    counter("ham_words"),
    counter("spam_words"),
    counter("vocabulary"),
)

# How often each word was in the examples of each label.
spam_words = Table(
    "spam_words",
    metadata,
    Column("metric", Key, primary_key=True),
    Column("word", Key, primary_key=True),
    counter("ham"),
    counter("spam"),
    sqlite_with_rowid=False,
)

# What each example taught, so that it is never taught twice and can be taken back.
spam_examples = Table(
    "spam_examples",
    metadata,
    Column("metric", Key, primary_key=True),
    Column("key", Key, primary_key=True),
    Column("spam", Boolean, nullable=False),
    Column("words", Text, nullable=False),  # with a space between them
)

# The log's conversions that have a text, so that a review never scans the log.
messages = Table(
    "messages",
    metadata,
    Column("batch_id", BigInteger, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("metric", Key, nullable=False),
    Column("held", Boolean, nullable=False),  # a copy of live_events.junk
    Column("judgement", Text),  # JSON: what the filter made of it on arrival, if there was one
    Index("ix_messages_review", "metric", "held", "batch_id", "position"),
    sqlite_with_rowid=False,
)
