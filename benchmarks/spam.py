"""The spam filter against scikit-learn's, on the SMS Spam Collection without its repeats."""

import os
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from benchmarks.table import Row
from likelier.junk import filters, training
from likelier.store import Database
from tests.support.spam import sms_split


def rows() -> Iterable[Row]:
    if not (datasets := os.environ.get("LIKELIER_DATASETS")):
        print("Skipped the spam filter: LIKELIER_DATASETS does not name the public data sets")
        return
    known, held_out = sms_split(Path(datasets))
    texts = [text for text, _ in held_out]
    peer = make_pipeline(CountVectorizer(), MultinomialNB()).fit(*zip(*known, strict=True))
    with tempfile.TemporaryDirectory() as folder:
        database = Database.open(f"sqlite:///{folder}/spam.db")
        examples = [training.Example(*example) for example in known]
        training.train(database, training.Training("lead", examples))
        with database.read() as connection:

            def classify(some: Sequence[str]) -> list[bool]:
                """As on arrival: the filter and its word counts are read from SQL each time."""
                [found] = filters.find_ready(connection, ["lead"])
                return [judgement.spam for judgement in filters.judge(connection, found, some)]

            ours, theirs = (_seconds_each(work, texts) for work in (classify, peer.predict))
            held = classify(texts), peer.predict(texts)
        database.close()
    yield Row(
        "classify one message, from SQLite",
        f"{ours * 1e6:.0f} µs",
        f"scikit-learn's pipeline, in memory: {theirs * 1e6:.0f} µs",
        theirs / ours,
        at_least=2,
    )
    for label, name, target in ((True, "spam", {"at_least": 85}), (False, "ham", {"at_most": 0.5})):
        chosen = [place for place, (_, spam) in enumerate(held_out) if spam == label]
        by_us, by_peer = (sum(each[place] for place in chosen) for each in held)
        yield Row(
            f"percentage of held-out {name} that is held",
            f"{by_us} of {len(chosen)}",
            f"scikit-learn's pipeline: {by_peer}",
            100 * by_us / len(chosen),
            **target,
        )


def _seconds_each(classify: Callable[[list[str]], object], texts: Sequence[str]) -> float:
    """CPU time, in the best of three rounds."""
    rounds = []
    for _ in range(3):
        start = time.process_time()
        for text in texts:
            classify([text])
        rounds.append(time.process_time() - start)
    return min(rounds) / len(texts)
