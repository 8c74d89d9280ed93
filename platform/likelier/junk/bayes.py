"""Multinomial naive Bayes, in log space."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from operator import itemgetter

import msgspec

FEWEST_EXAMPLES = 5  # of each label, before anything is held
_ENOUGH_HAM = 200
# The least odds that hold a text, with and without enough ham: losing a real lead costs more than
# counting spam.
_ODDS, _EARLY_ODDS = 9, 99
_HAM_HELD = 1 / 400  # the most that the cutoff may hold of the real examples
_WORDS_SHOWN = 6

WordCounts = Mapping[str, tuple[int, int]]  # in ham, and in spam


class Judgement(msgspec.Struct, frozen=True):
    spam: bool  # whether the filter holds it
    log_odds: float  # for spam, against ham
    # The words that pushed most towards that, each with what it added to the log odds.
    words: tuple[tuple[str, float], ...]


class Filter(msgspec.Struct, frozen=True):
    """All of a filter but its word counts. A row of the `spam_filters` table."""

    metric: str
    smoothing: float = 1.0
    cutoff: float = math.log(_EARLY_ODDS)
    ham_examples: int = 0
    spam_examples: int = 0
    ham_words: int = 0
    spam_words: int = 0
    vocabulary: int = 0

    @property
    def examples_needed(self) -> tuple[int, int]:
        """How much more ham and spam it must learn before it holds anything.

        People mark spam more readily than ham, and a filter that has seen little else takes
        ordinary words for spam's.
        """
        ham = max(FEWEST_EXAMPLES, min(self.spam_examples // 2, _ENOUGH_HAM))
        return max(ham - self.ham_examples, 0), max(FEWEST_EXAMPLES - self.spam_examples, 0)

    @property
    def ready(self) -> bool:
        return not any(self.examples_needed)

    @property
    def state(self) -> str:
        """In a sentence or two."""
        learnt = f"Learnt from {self.ham_examples:,} real and {self.spam_examples:,} spam examples."
        labels = zip(self.examples_needed, ("real", "spam"), strict=True)
        needed = " and ".join(f"{number} more {label}" for number, label in labels if number)
        return f"{learnt} It holds nothing until it has {needed}." if needed else learnt

    def weigh(self, counts: WordCounts) -> dict[str, float]:
        """What each word adds to the log odds of spam, each time that it is used."""
        smoothing = self.smoothing
        ham_size, spam_size = (
            words + smoothing * self.vocabulary for words in (self.ham_words, self.spam_words)
        )
        return {
            word: math.log((spam + smoothing) / spam_size * ham_size / (ham + smoothing))
            for word, (ham, spam) in counts.items()
        }

    def judge(self, words: Sequence[str], weights: Mapping[str, float]) -> Judgement:
        """Words that it has never seen say nothing, and a text of those alone is never held."""
        pushes: dict[str, float] = {}
        for word in words:
            if word in weights:
                pushes[word] = pushes.get(word, 0) + weights[word]
        log_odds = math.log(self.spam_examples / self.ham_examples) + sum(pushes.values())
        spam = bool(pushes) and log_odds > self.cutoff
        deciding = sorted(pushes.items(), key=itemgetter(1), reverse=spam)[:_WORDS_SHOWN]
        return Judgement(spam, log_odds, tuple(deciding))

    def safe_cutoff(self, ham: Iterable[Sequence[str]], counts: WordCounts) -> float:
        """A cutoff that next to none of the real examples would pass, had they been new.

        Naive Bayes is far too sure of itself, so its odds cannot be taken at their word.
        """
        scores = sorted((self._score_as_new(words, counts) for words in ham), reverse=True)
        odds = _ODDS if self.ham_examples >= _ENOUGH_HAM else _EARLY_ODDS
        return max(math.log(odds), scores[int(len(scores) * _HAM_HELD)])

    def _score_as_new(self, words: Sequence[str], counts: WordCounts) -> float:
        left = {w: (counts[w][0] - times, counts[w][1]) for w, times in Counter(words).items()}
        known = {word: seen for word, seen in left.items() if any(seen)}
        without = msgspec.structs.replace(
            self,
            ham_examples=self.ham_examples - 1,
            ham_words=self.ham_words - len(words),
            vocabulary=self.vocabulary - len(left) + len(known),
        )
        return without.judge(words, without.weigh(known)).log_odds
