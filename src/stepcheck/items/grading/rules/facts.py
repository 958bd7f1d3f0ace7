"""The criterion no-invented-facts: each path, id, name, number and tool comes from the source.

Numbers in digits and in words are read into one form, so that "a dozen" vouches for 12.
"""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from stepcheck._language.english import NOT_OPENERS, plain, stems, words_of
from stepcheck._language.stems import stem
from stepcheck._language.verbs import VERBS
from stepcheck.items.grading.model import Request, Submission
from stepcheck.items.grading.rules import names, references
from stepcheck.items.grading.rules.english import Fault, quoted

_PIECE = re.compile(r"\d+(?:[.,:]\d+)*k?|[^\W\d_]+|[%$£€]")
_AMOUNT = re.compile(r"[0-9]{0,12}\.?[0-9]{1,6}")
_HOURS = frozenset(map(str, range(1, 24)))
_SENTENCE_END = re.compile(r"[.!?:;]\s|\n")
_NAME = re.compile(r"--[a-z][\w-]+|[#@][a-z][\w-]+|\w+(?:[-'’]\w+)*")
_LABEL = re.compile(r"[A-Z]{2,5}|[A-Z][a-z]{4,}ed|Active|Pending|Complete|Ready|Success")
_NAMED_PRODUCTS = names.PRODUCTS - {"git"}
_IDENTIFIER = re.compile(r"^--|^[#@]|\w_\w|[a-z][A-Z]|^[A-Za-z]+-?\d")


class Number(NamedTuple):
    """A number in a text, with the words on either side."""

    value: str
    written: str
    before: str
    after: str


def _numbers(text: str) -> Iterator[Number]:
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


def _vouched_for(source: str) -> set[str]:
    """The source's numbers, and the other ways to write each."""
    given = {form for number in _numbers(source) for form in _forms(number)}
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


def fault(submission: Submission) -> Fault | None:
    candidate, source = submission.candidate, "\n".join(submission.source.facts())
    chosen = _vouched_for(" ".join(names.OWN_COUNT.findall(plain(candidate.next_action))))
    for text, is_finish in ((candidate.next_action, False), (candidate.done_condition, True)):
        prose = _unsourced_prose(text, source, chosen, is_finish=is_finish)
        if invented := references.unsourced(text, source) or list(prose):
            listed = ", ".join(quoted(fact) for fact in list(dict.fromkeys(invented))[:5])
            question = f"What is the right detail to use where this says {quoted(invented[0])}?"
            request = Request(question, "missing-definition", "fact")
            return Fault(f"the source does not mention {listed}", request)
    return None


def url_notes(submission: Submission) -> tuple[str, ...]:
    candidate = submission.candidate
    known = _urls("\n".join(submission.source.facts()))
    used = _urls(f"{candidate.next_action}\n{candidate.done_condition}")
    return tuple(f"the source does not mention {url}" for url in used if url not in known)


def _urls(text: str) -> dict[str, None]:
    return dict.fromkeys(url.rstrip(".,;:!?)/") for url in references.URL.findall(text))


def _unsourced_prose(text: str, source: str, chosen: set[str], *, is_finish: bool) -> Iterator[str]:
    """A finish may name what anyone would then see: a status, or the first case past a limit."""
    pieces = re.split(r"(\s+)", references.URL.sub(" ", text))
    prose = "".join(
        "it" if any(map(references.is_path, references.tokens(p))) else p for p in pieces
    )
    named, presumed = list(_names(prose)), names.PRESUMED.findall(plain(prose))
    known = stems(source) if named or presumed else set()
    for name in named:
        word = plain(name).lstrip("-#@").removesuffix("'s")
        is_generic = len(word) == 1 or not names.GENERIC.isdisjoint((word, word.removesuffix("s")))
        is_shortened = word in names.CALENDAR and not known.isdisjoint((word[:3], word[:4]))
        is_known = stem(word) in known or all(stem(part) in known for part in word.split("-"))
        is_derived = word.endswith(("an", "ish", "ese")) and any(
            len(root) > 3 and word.startswith(root[:5]) for root in known
        )  # Italy vouches for Italian
        is_label = is_finish and word not in names.PRODUCTS and _LABEL.fullmatch(name)
        is_keyword = name.isupper() and (word in NOT_OPENERS or word in VERBS)
        if not (is_generic or is_shortened or is_known or is_derived or is_label or is_keyword):
            yield name
    yield from (word for word in presumed if stem(word) not in known)
    counted = list(_numbers(re.sub(r"(?i)\b(?:a4|utf-8)\b", "", prose)))
    given = _vouched_for(source) | chosen if counted else chosen
    for number in counted:
        follows = is_finish and _follows(number, given)
        if not (number.value in given or follows or _is_harmless(number)):
            yield number.written


def _names(prose: str) -> Iterator[str]:
    for sentence in _SENTENCE_END.split(prose):
        words = _NAME.findall(sentence)
        for at, word in enumerate(words):
            lower = word.lower()
            # A sentence's first word has its capital whether or not it is a name.
            is_proper = word[0].isupper() and (at > 0 or _opens_with_name(words))
            is_listed = lower in names.CALENDAR or lower.partition("-")[0] in _NAMED_PRODUCTS
            if is_proper or is_listed or _IDENTIFIER.search(word):
                yield word


def _opens_with_name(words: list[str]) -> bool:
    first = words[0].lower()
    if first in names.ONLY_PRODUCTS:
        return True
    is_common = first in NOT_OPENERS or first in names.ROLES
    return (
        not is_common
        and len(words) > 1
        and words[1] in names.DEEDS_OF_PEOPLE
        and first not in VERBS
    )


def _follows(number: Number, given: set[str]) -> bool:
    if number.value in names.HTTP_STATUSES and number.before in names.STATUS_WORDS | {"a"}:
        return True
    if number.written in names.UNITS and not _is_measure(number):  # a count of what is there
        return True
    is_count = number.value.isascii() and number.value.isdigit() and len(number.value) < 10
    return is_count and str(int(number.value) - 1) in given


def _is_measure(number: Number) -> bool:
    return number.after in names.MEASURES or number.after == "%" or number.before in tuple("$£€")


def _is_harmless(number: Number) -> bool:
    if number.value == "0" or number.before == "first":
        return True
    if _is_measure(number):
        return number.value == "1" and number.written == "one"
    if number.value == "1" or number.written == "two":
        return True
    if number.value == "200":
        return number.before in names.STATUS_WORDS or number.after in ("ok", "response", "status")
    return number.written in names.UNITS and number.before in names.COUNTS_BACK
