"""Numbers in digits and in words, read into one form so that "a dozen" vouches for 12."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from stepcheck.items.grading.rules.tables import names
from stepcheck.items.grading.rules.text import plain, words_of

_PIECE = re.compile(r"\d+(?:[.,:]\d+)*k?|[^\W\d_]+|[%$£€]")
_AMOUNT = re.compile(r"[0-9]{0,12}\.?[0-9]{1,6}")
_HOURS = frozenset(map(str, range(1, 24)))


class Number(NamedTuple):
    value: str
    written: str
    before: str
    after: str


def numbers(text: str) -> Iterator[Number]:
    pieces = ["", *_PIECE.findall(plain(text)), "", ""]
    at = 1
    while pieces[at]:
        end, value = at + 1, None
        if pieces[at][0].isdecimal():
            value = _from_digits(pieces[at])
        elif _is_number_word(pieces[at]):
            end, value = _from_words(pieces, at)
        if value is not None:
            yield Number(value, " ".join(pieces[at:end]), pieces[at - 1], pieces[end])
        at = end


def vouched_for(source: str) -> set[str]:
    """The source's numbers, and the other ways to write each."""
    given = {form for number in numbers(source) for form in _forms(number)}
    given |= {names.IMPLIED[word] for word in words_of(source) if word in names.IMPLIED}
    return given | ({"6"} if "half a dozen" in plain(source) else set())


def _forms(number: Number) -> Iterator[str]:
    yield number.value
    hour, colon, minutes = number.value.partition(":")
    yield from (hour, minutes.lstrip("0"))
    is_time = colon or number.after in ("pm", "o'clock") or number.before in ("at", "by", "until")
    if is_time and number.after != "am" and hour in _HOURS:
        yield f"{(int(hour) + 12) % 24}{colon}{minutes}"
    if _AMOUNT.fullmatch(number.value):
        for factor in names.CONVERSIONS.get(number.after.removesuffix("s"), ()):
            yield f"{(Decimal(number.value) * factor).normalize():f}"


def _is_number_word(word: str) -> bool:
    return word in names.UNITS or word in names.SCALES


def _from_digits(piece: str) -> str:
    value = re.sub(r"[.:]00$", "", piece.replace(",", "").replace("k", "000"))
    return value.lstrip("0") or "0"


def _from_words(pieces: list[str], start: int) -> tuple[int, str]:
    total, group, at = 0, 0, start
    while at < start + 12:  # no number that people spell out is longer
        word = pieces[at]
        if word in names.SCALES:
            group = max(group, 1) * names.SCALES[word]
            if names.SCALES[word] >= 1000:
                total, group = total + group, 0
        elif word in names.UNITS and group % (10 if names.UNITS[word] < 10 else 100) == 0:
            group += names.UNITS[word]
        elif not (word == "and" and pieces[at - 1] in names.SCALES):
            break
        at += 1
    return at, str(total + group)
