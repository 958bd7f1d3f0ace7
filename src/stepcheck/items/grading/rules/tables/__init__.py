"""The words and phrases that the rules look for. Patterns match text as `text.plain` gives it."""

import re


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def phrases(text: str) -> re.Pattern[str]:
    """Alternatives, matched as whole words. A line break stands for `|`, in a group too.

    Gaps are bounded, to keep matching linear.
    """
    lines = (line.strip() for line in text.strip().splitlines())
    return re.compile(rf"(?<![\w'-])(?:{'|'.join(lines)})(?![\w-])")
