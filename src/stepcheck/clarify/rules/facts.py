"""no-invented-facts: each path, id, name, number and tool comes from the source."""

import re
from collections.abc import Iterator

from stepcheck.clarify.model import Request, Submission
from stepcheck.clarify.rules import references
from stepcheck.clarify.rules.numbers import Number, numbers
from stepcheck.clarify.rules.tables import names
from stepcheck.clarify.rules.tables.grammar import NOT_OPENERS, VERBS
from stepcheck.clarify.rules.text import Fault, plain, quoted, stem, stems, words_of

_SENTENCE_END = re.compile(r"[.!?:;]\s|\n")
_NAME = re.compile(r"--[a-z][\w-]+|[#@][a-z][\w-]+|\w+(?:[-'’]\w+)*")
_IDENTIFIER = re.compile(r"^--|^[#@]|\w_\w|[a-z][A-Z]|^[A-Za-z]+-?\d")
_HOURS = frozenset(map(str, range(1, 12)))


def fault(submission: Submission) -> Fault | None:
    candidate, source = submission.candidate, "\n".join(submission.source.facts())
    for text in (candidate.next_action, candidate.done_condition):
        if invented := references.unsourced(text, source) or list(_unsourced_prose(text, source)):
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


def _unsourced_prose(text: str, source: str) -> Iterator[str]:
    pieces = re.split(r"(\s+)", references.URL.sub(" ", text))
    prose = "".join(
        "it" if any(map(references.is_path, references.tokens(p))) else p for p in pieces
    )
    known = stems(source)
    for name in _names(prose):
        word = plain(name).lstrip("-#@").removesuffix("'s")
        is_generic = len(word) == 1 or not names.GENERIC.isdisjoint((word, word.removesuffix("s")))
        is_shortened = word in names.CALENDAR and not known.isdisjoint((word[:3], word[:4]))
        is_known = stem(word) in known or all(stem(part) in known for part in word.split("-"))
        if not (is_generic or is_shortened or is_known):
            yield name
    yield from (word for word in names.PRESUMED.findall(plain(prose)) if stem(word) not in known)
    given = {number.value for number in numbers(source)}
    given |= {
        str(int(n.value) + 12) for n in numbers(source) if n.after == "pm" and n.value in _HOURS
    }
    given |= {part.lstrip("0") for value in given for part in re.split("[:]", value)}
    given |= {"6"} if "half a dozen" in plain(source) else set()
    given |= {names.IMPLIED[word] for word in words_of(source) if word in names.IMPLIED}
    for number in numbers(re.sub(r"(?i)\b(?:a4|utf-8)\b", "", prose)):
        if number.value not in given and not _is_harmless(number):
            yield number.written


def _names(prose: str) -> Iterator[str]:
    for sentence in _SENTENCE_END.split(prose):
        words = _NAME.findall(sentence)
        for at, word in enumerate(words):
            lower = word.lower()
            # A sentence's first word has its capital whether or not it is a name.
            is_proper = word[0].isupper() and (at > 0 or _opens_with_name(words))
            is_listed = lower in names.CALENDAR or lower.partition("-")[0] in names.PRODUCTS - {
                "git"
            }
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


def _is_harmless(number: Number) -> bool:
    if number.value == "0" or number.before == "first":
        return True
    if number.after in names.MEASURES or number.after == "%" or number.before in tuple("$£€"):
        return number.value == "1" and number.written == "one"
    if number.value == "1" or number.written == "two":
        return True
    if number.value == "200":
        return number.before in names.STATUS_WORDS or number.after in ("ok", "response", "status")
    return number.written in names.UNITS and number.before in names.COUNTS_BACK
