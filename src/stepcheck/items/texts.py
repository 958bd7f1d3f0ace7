"""Checks the operator's texts, and finds the title, action and done-condition in them."""

import re
import unicodedata

from stepcheck._util.bounded import shortened
from stepcheck._util.patterns import lazy
from stepcheck.errors import InputError

LONGEST = 10_000
"""Characters, in any one text."""
LARGEST_LIST_MIB = 4
_LONGEST_TITLE = 120
_INVISIBLE = ("Cc", "Cf", "Zs", "Zl", "Zp")
_INTENT = lazy(
    r"(?i)(?:(?:ok(?:ay)?|well|so|right),? )?(?:"
    r"(?:to-?do|task|reminder|(?:next|first)(?: step| action)?): ?|"
    r"(?:(?:the|my) )?(?:next|first) (?:step|action|thing)(?: to do)? (?:is|would be)(?: to|:)? |"
    r"(?:first,? )?(?:(?:i|we)(?:['\u2019]ll| will)? )?(?:really |just |still |first )?"
    r"(?:(?:needs?|have|got|want|plan|ought) to|should|must) |"
    r"(?:i['\u2019]m|i am|we['\u2019]re|we are) going to |"
    r"(?:remember|remind me|don['\u2019]t forget) to )+(?=\S)"
)
DONE = re.compile(
    r"(?:^|(?<=[\s(]))[*_]{0,2}(?:"
    r"(?:done(?: when| if|[- ]condition)?|definition of done|acceptance(?: criteria)?|"
    r"success criteria|expected(?: result| output| outcome)?|verify|verification)[*_]{0,2}:|"
    r"(?:done|finished|(?:(?<=[,;.] )|(?<=\()|^)complete) (?:when|once)\b)[*_]{0,2}\s*",
    re.IGNORECASE,
)
"""What opens a done-condition."""
_LEAD_IN = lazy(r"(?i)\b(?:it['\u2019]s|it is|this is|i['\u2019]m|i am) $")
_GETTING = lazy(r"(?i)\b(?:get|gets|getting|got|have|be)\b[\w '\u2019]{0,80} $")
"""In "get the taxes done when possible", no finish is named."""


def checked(what: str, text: str) -> str:
    """Returns the text trimmed, with plain line ends. Refuses one that is blank or too long."""
    text = text.replace("\r\n", "\n").strip().lstrip("\ufeff")
    if len(text) > LONGEST:
        message = f"{what} has {len(text):,} characters, and the limit is {LONGEST:,}"
        raise InputError(message, "shorten it: put the details in a file, and name the file")
    if all(unicodedata.category(character) in _INVISIBLE for character in text):
        raise InputError(f"{what} is blank", "say it in a few words")
    if "\0" in text or text.encode("utf-8", "replace").decode() != text:
        raise InputError(f"{what} holds bytes that are not text", "give it as UTF-8")
    return text


def title_of(text: str) -> str:
    return shortened(text.partition("\n")[0].rstrip(), _LONGEST_TITLE)


def as_order(action: str) -> str:
    """Turns an intention into an order: "I need to email Sam" becomes "Email Sam"."""
    if action.endswith("?") or not (intent := _INTENT.match(action)):
        return action
    first, space, rest = action[intent.end() :].partition(" ")
    if first == "not" or (first == "be" and rest.startswith("able ")):  # a requirement
        return action
    return (first.capitalize() if first.isalpha() and first.islower() else first) + space + rest


def split_done(text: str, start: int = 0) -> tuple[str, str]:
    """What comes before a "Done:" or "done when", and what follows it. Either may be empty."""
    backticks = counted = 0
    for mark in DONE.finditer(text, start):
        at = mark.start()
        backticks, counted = backticks + text.count("`", counted, at), at
        is_prose = ":" not in mark[0] and _GETTING.search(text[max(0, at - 100) : at])
        if backticks % 2 == 0 and not is_prose:
            before, done = _LEAD_IN.sub("", text[:at]), text[mark.end() :].strip()
            if before.rstrip(" *_").endswith("("):
                done = done.rstrip(".").removesuffix(")")
            return before.rstrip(" \t\n,;(*_+-\u2013\u2014"), done
    return text, ""
