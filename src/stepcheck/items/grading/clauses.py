"""Parts a done-condition from its action, in a task, an answer or a step."""

import re

from stepcheck._util.patterns import lazy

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
