"""The words that part a done-condition from its action."""

import re

DONE = re.compile(
    r"(?:^|(?<=[\s(]))[*_]{0,2}(?:"
    r"(?:done(?: when| if|[- ]condition)?|definition of done|acceptance(?: criteria)?|"
    r"success criteria|expected(?: result| output| outcome)?|verify|verification)[*_]{0,2}:|"
    r"(?:done|finished|(?:(?<=[,;.] )|(?<=\()|^)complete) (?:when|once)\b)[*_]{0,2}\s*",
    re.IGNORECASE,
)
"""What opens a done-condition."""
