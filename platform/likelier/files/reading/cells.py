"""What one cell says: a name, an id, yes or no, or a count."""

import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal

from likelier.files.reading.options import Reading, UnclearError
from likelier.ingest.wire import MAX_COUNT
from likelier.validation import MAX_NAME

_YES = {"true", "t", "yes", "y", "wahr", "ja", "vrai", "oui", "verdadero", "sí", "si", "sim"}
_NO = {"false", "f", "no", "n", "falsch", "nein", "nee", "faux", "non", "falso", "não", "nao"}
# What databases and data frames write for a missing value. "None" and "NA" can name a variant.
_MISSING = {"", "null", "nan", "<na>", "\\n", "#n/a", "n/a", "nat", "undefined"}
_MISSING_VALUE = _MISSING | {"none", "na", "-", "(not set)"}
_TOTALS = {"total", "totals", "subtotal", "grand total", "sum", "summe", "gesamt"}

ID_COLUMN = r"user.?id$|visitor.?id$|[\W_]id$|^id$|^user$|^unit$"  # the likeliest first

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_ROUNDED_ID = re.compile(r"\d[.,]\d+[eE]\+\d+|\d[eE]\+\d+")
_FLOAT_ID = re.compile(r"\d+\.0")
_PLAIN = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d{1,3})?", re.ASCII)
# In threes, or in twos and then three as in India.
_GROUPED = re.compile(r"([1-9]\d{0,2}([ ,.'\u2019])(?:\d{2,3}\2)*\d{3})(?:(?!\2)([.,])(\d*))?")
_AMOUNT = re.compile(r"\W*?([-(\u2212]?)\W*(\d[\d ,.']*(?:e[+-]?\d+)?)\W*(?:[a-z]{3})?")


def clean(text: str) -> str:
    """Without stray spaces, and with each accent written in one way."""
    return " ".join(unicodedata.normalize("NFC", text).strip("\0\ufeff\u200b").split())


def fold(text: str) -> str:
    """The same for all spellings of one name."""
    return unicodedata.normalize("NFKC", clean(text)).casefold()


def loose(text: str) -> str:
    """The same for names that are probably meant as one: variant_b, Variant B."""
    return re.sub(r"[ _]|(?<=[^\W\d])-", "", fold(text)).strip(".,;:!'\"")


def shown(text: str) -> str:
    return repr(text if len(text) <= 60 else f"{text[:60]}…")


def listed(names: Sequence[str], most: int = 8) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(shown, names[:most])) + more


def is_blank(text: str) -> bool:
    return fold(text) in _MISSING_VALUE


def name(text: str) -> str:
    if fold(text) in _MISSING:
        raise UnclearError("has no value")
    return _storable(clean(text))


def unit(text: str) -> str:
    """An id is text: 007 and 7 are two units, and so are a and A."""
    if text.isascii() and text.isalnum() and 9 < len(text) <= MAX_NAME:
        return text
    if text.isdigit() and len(text) <= MAX_NAME:
        return text
    text = unicodedata.normalize("NFC", text.strip().strip("\0"))
    if text.lower() in _MISSING_VALUE:
        raise UnclearError("has no value")
    if text.lower() in _TOTALS:
        raise UnclearError(f"is {shown(text)}, which is not an id")
    if text[0].isdigit():
        if _ROUNDED_ID.fullmatch(text):
            raise UnclearError(
                f"is {shown(text)}, an id that a spreadsheet has rounded, so different units can "
                "look the same. Export the ids as text, or leave out --unit to count each row",
                "unit",
            )
        if _FLOAT_ID.fullmatch(text):  # what a column of integers becomes once it has a gap
            return text[:-2]
    return _storable(text)


def outcome(text: str, reading: Reading) -> bool | None:
    """None for a blank that means an unknown outcome."""
    word = fold(text)
    if reading.yes and word in map(fold, reading.yes):
        return True
    if word in _MISSING_VALUE:
        if not reading.blank:
            raise UnclearError(
                f"is {shown(text) if word else 'blank'}. If that means no, give --blank no; if the "
                "outcome is unknown, --blank skip",
                "blank",
            )
        return False if reading.blank == "no" else None
    answer = _answer(word)
    amount = _AMOUNT.fullmatch(word)
    if reading.yes and not (reading.amounts and amount and answer is None):
        # Another outcome's column may say TRUE, and that stands unless --yes turns it around.
        return bool(answer) and all(_answer(fold(value)) is not False for value in reading.yes)
    if answer is not None:
        return answer
    if not amount:
        raise UnclearError(
            f"is {shown(text)}, which is neither yes nor no. Name each value that means yes with "
            "--yes, and other words mean no",
            "yes",
        )
    if not reading.amounts:
        raise UnclearError(
            f"is {shown(text)}, an amount where a yes or no belongs. To count any amount above "
            "zero as yes, give --amounts",
            "amounts",
        )
    return not amount[1] and bool(re.search("[1-9]", amount[2].partition("e")[0]))


def _answer(word: str) -> bool | None:
    if _PLAIN.fullmatch(word) and (number := Decimal(word.replace(",", "."))) in (0, 1):
        return number == 1
    return word in _YES if word in _YES or word in _NO else None


class CountReader:
    """Reads one file's counts. They are whole, so 1,234 and 1.234 are most likely thousands."""

    def __init__(self, decimal: str | None, separator: str | None) -> None:
        self._declared = decimal
        # A semicolon parts the cells where the comma is taken by decimals.
        self._decimal = decimal or ("," if separator == ";" else ".")
        self._uses: dict[str, tuple[str, str]] = {}  # by mark: its role, and where it had it

    def __call__(self, text: str) -> int:
        word = fold(text)
        if grouped := _GROUPED.fullmatch(word):
            whole, mark, decimal, fraction = grouped.groups()
            if decimal or mark != self._decimal or whole.count(mark) > 1:
                self._use(mark, "thousands", text)
                word = f"{whole.replace(mark, '')}.{fraction or 0}"
            elif not self._declared:
                raise self._unclear(f"is {shown(text)}, where {mark!r} can mark either")
        elif _PLAIN.fullmatch(word) and (marks := set(word) & set(".,")):
            self._use(marks.pop(), "decimals", text)
        if not _PLAIN.fullmatch(word):
            raise UnclearError(f"is {shown(text)}, which is not a count")
        number = Decimal(word.replace(",", "."))
        if not 0 <= number <= MAX_COUNT or number != number.to_integral_value():
            raise UnclearError(
                f"is {shown(text)}, and a count is a whole number from 0 to {MAX_COUNT:,}"
            )
        return int(number)

    def _use(self, mark: str, role: str, text: str) -> None:
        first_role, first = self._uses.setdefault(mark, (role, text))
        if role != first_role and not self._declared:
            raise self._unclear(f"is {shown(text)} and another is {shown(first)}: {mark!r} marks")

    def _unclear(self, start: str) -> UnclearError:
        return UnclearError(
            f"{start} thousands or decimals. Name the decimal mark: --decimal . or --decimal ,",
            "decimal",
        )


def _storable(text: str) -> str:
    if len(text) > MAX_NAME:
        raise UnclearError(f"is longer than {MAX_NAME} characters")
    if _CONTROL.search(text):
        raise UnclearError(f"is {shown(text)}, which holds a control character")
    return text
