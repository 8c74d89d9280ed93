import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB

from likelier.errors import InvalidError, TooLargeError
from likelier.junk import filters, training
from likelier.junk.training import Example, Training
from likelier.junk.words import words_of
from tests.support.spam import HAM, SPAM, sms_split

LABELLED = [(text, text in SPAM) for text in SPAM + HAM]


def train(database, labelled, smoothing=None, metric="lead"):
    examples = [Example(*example) for example in labelled]
    return training.train(database, Training(metric, examples, smoothing))


def judge(database, texts, metric="lead"):
    with database.read() as connection:
        return filters.judge(connection, filters.load(connection, metric), texts)


def assert_matches_scikit_learn(database, labelled, texts, smoothing=1):
    counter = CountVectorizer(analyzer=words_of)
    model = MultinomialNB(alpha=smoothing)
    model.fit(counter.fit_transform([text for text, _ in labelled]), [s for _, s in labelled])
    expected = model.predict_joint_log_proba(counter.transform(texts)) @ [-1, 1]
    found = [judgement.log_odds for judgement in judge(database, texts)]
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("I need a B2B quote!", "i need a b2b quote"),
        ("\uff26\uff32\uff25\uff25 fr\u200bee Straße", "free free strasse"),
        ("cafe\u0301 café", "café café"),
        ("£5 🎰", "£ 5 🎰"),
        ("免费SEO优化", "免 费 免费 seo 优 化 优化"),
        ("セール", "セ ー ル セー ール"),
        ("หวย", "ห ว ย หว วย"),
        ("नमस्ते 무료 상담", "नमस्ते 무료 상담"),
        ("x" * 1000, "x" * 40),
        (" ?! ", ""),
    ],
    ids=range(10),
)
def test_the_words_of_a_text(text, words):
    assert words_of(text) == words.split()


@given(st.text(st.characters(codec="ascii")), st.integers(1, 50))
def test_plain_text_has_the_same_words_beside_any_other(text, times):
    assert words_of(f"{text * times} é") == [*words_of(text * times), "é"]


@pytest.mark.parametrize("smoothing", [1, 0.01])
def test_scores_match_scikit_learn_on_any_text(database, smoothing):
    labelled = [*LABELLED, LABELLED[0], (SPAM[0], False), ("", False), ("免费 123 007 1e3", True)]
    train(database, labelled, smoothing)
    texts = [*SPAM, *HAM, "", "unheard of", "免费的 007", "cheap " * 3000]
    assert_matches_scikit_learn(database, labelled, texts, smoothing)


@pytest.mark.only("sqlite")
def test_it_holds_most_real_spam_and_next_to_no_ham(database, datasets):
    known, held_out = sms_split(datasets)
    train(database, known)
    texts, is_spam = [text for text, _ in held_out], np.array([spam for _, spam in held_out])
    held = np.array([judgement.spam for judgement in judge(database, texts)])
    assert held[is_spam].mean() >= 0.85
    assert held[~is_spam].mean() <= 0.005
    assert_matches_scikit_learn(database, known, texts)


@pytest.mark.only("sqlite")
def test_a_filter_taught_mostly_spam_does_not_hold_real_messages(database, datasets):
    known, held_out = sms_split(datasets)
    random.Random(1).shuffle(known)
    spam, ham = ([each for each in known if each[1] == label] for label in (True, False))
    assert train(database, spam + ham[:20]).examples_needed == (180, 0)
    assert train(database, ham[:200]).ready
    judged = judge(database, [text for text, is_spam in held_out if not is_spam])
    assert np.mean([judgement.log_odds > 0 for judgement in judged]) > 0.1
    assert np.mean([judgement.spam for judgement in judged]) < 0.015


def test_a_file_that_has_grown_or_been_corrected_can_be_given_again(database):
    train(database, [*LABELLED, ("hello there", True)])
    corrected = [*LABELLED, ("hello there", False), ("win win", True)]
    assert train(database, corrected) == train(database, corrected)
    assert_matches_scikit_learn(database, corrected, [*SPAM, "hello there"])


@pytest.mark.only("sqlite")
def test_a_text_of_unknown_words_is_never_held(database):
    train(database, [(f"pills {n}", True) for n in range(2500)] + [("hello", False)] * 200)
    [judgement] = judge(database, ["Guten Tag"])
    assert judgement.log_odds > 2.5
    assert not judgement.spam


@pytest.mark.only("sqlite")
def test_examples_without_words_make_a_filter_that_holds_nothing(database):
    assert train(database, [("!", False)] * 5 + [("?", True)] * 5).vocabulary == 0
    assert not judge(database, ["pills"])[0].spam


@pytest.mark.only("sqlite")
@pytest.mark.parametrize("smoothing", [0, -1, float("nan"), float("inf")])
def test_smoothing_must_be_above_zero(database, smoothing):
    with pytest.raises(InvalidError, match="a word seen under one label only"):
        train(database, LABELLED, smoothing)
    assert filters.list_filters(database) == []


@pytest.mark.only("sqlite")
def test_too_many_examples_at_once_are_refused(database):
    with pytest.raises(TooLargeError, match="in parts"):
        train(database, [("hi", False)] * (training.MAX_EXAMPLES + 1))
