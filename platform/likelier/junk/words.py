"""The spam filter's tokenizer."""

import re
import unicodedata

import regex

_MOST_CHARACTERS = 20_000  # as many as a conversion's text can have, but normalising adds some
_LONGEST_WORD = 40

_SCRIPTS = ("Han", "Hiragana", "Katakana", "Thai", "Lao", "Khmer", "Myanmar", "Tibetan")
_LETTER = r"[\p{L}\p{M}\p{N}]"
_UNSPACED = "[" + "".join(rf"\p{{Script={script}}}" for script in _SCRIPTS) + "\u30fc]"
_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}+")
_PIECES = regex.compile(
    rf"([{_LETTER}--{_UNSPACED}]+|[\p{{Sc}}\p{{So}}])|([{_LETTER}&&{_UNSPACED}]+)", regex.VERSION1
)
_ASCII_WORDS = re.compile(rf"([a-z0-9]{{1,{_LONGEST_WORD}}})[a-z0-9]*")


def words_of(text: str) -> list[str]:
    """Runs of letters and digits, currency signs and emoji, all without case or styling.

    A script that is written without spaces gives each character and each pair of neighbours.

    >>> words_of("I won £5! 免费的")
    ['i', 'won', '£', '5', '免', '费', '的', '免费', '费的']
    """
    if text.isascii() and "$" not in text:  # the same words, four times as fast
        return _ASCII_WORDS.findall(text[:_MOST_CHARACTERS].lower())
    plain = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).casefold()
    words: list[str] = []
    for word, unspaced in _PIECES.findall(plain[:_MOST_CHARACTERS]):
        if word:
            words.append(word[:_LONGEST_WORD])
        else:
            words += unspaced
            words += map(str.__add__, unspaced, unspaced[1:])
    return words
