"""Reads the numbers in a summary line."""

import re

from stepcheck.audit.commands.summaries.lines import regex

Counts = dict[str, int]

_WORDS = {
    "passed": "passed pass passes passing ok succeeded successful success",
    "failed": "failed fail fails failing failure failures error errors errored invalid timed",
    "skipped": "skipped skip skips pending ignored todo excluded incomplete disabled",
    "total": "total test tests run runs example examples spec specs doctest doctests property "
    "properties",
    # Tests that ran and did not fail the run, but are not plain passes.
    "other": "xfailed xpassed flaky risky deprecated",
}
_BUCKET = {word: bucket for bucket, words in _WORDS.items() for word in words.split()}
_LISTS = {
    "counts": r"(?<![\d.])(?P<n>\d+) (?:tests? (?=passed|failed|skipped))?(?P<word>[A-Za-z]+)",
    "pairs": r"(?<![A-Za-z])(?<!expected )(?P<word>[A-Za-z]+)(?:[:=] *| +)(?P<n>\d+)",
}


def read_counts(match: re.Match[str]) -> Counts:
    counts: Counts = {}
    for group, text in match.groupdict().items():
        if text is None:
            continue
        if group in _WORDS:
            counts[group] = counts.get(group, 0) + int(text)
        elif group in _LISTS:
            for entry in regex(_LISTS[group]).finditer(text):
                if bucket := _BUCKET.get(entry["word"].lower()):
                    counts[bucket] = counts.get(bucket, 0) + int(entry["n"])
    return counts


def with_passed(counts: Counts) -> Counts:
    """Work out the passes for runners that print a total and the exceptions to it."""
    if "passed" in counts or "total" not in counts:
        return counts
    rest = sum(counts.get(bucket, 0) for bucket in ("failed", "skipped", "other"))
    return counts | {"passed": max(counts["total"] - rest, 0)}
