"""Parts a done-condition from its action, in a task, an answer or a step."""

import re

from stepcheck.patterns import lazy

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
    for mark in DONE.finditer(text, start):
        before, done = _LEAD_IN.sub("", text[: mark.start()]), text[mark.end() :].strip()
        is_quoted = before.count("`") % 2
        is_prose = ":" not in mark[0] and _GETTING.search(text[: mark.start()][-100:])
        if not is_quoted and not is_prose:
            if before.rstrip(" *_").endswith("("):
                done = done.rstrip(".").removesuffix(")")
            return before.rstrip(" \t\n,;(*_+-\u2013\u2014"), done
    return text, ""
