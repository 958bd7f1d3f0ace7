"""Collects the names of what failed and what passed in a run."""

from stepcheck.audit.commands.summaries.rows import PASSED
from stepcheck.audit.commands.summaries.scan import Hit

MAX_FAILURES = 50


def failures(hits: list[Hit]) -> tuple[str, ...]:
    """The failing tests and units. A test whose unit is shown apart reads `unit > test`."""
    found: dict[str, None] = {}
    named: set[str] = set()
    heading = ""
    for hit in hits:
        unit, name = hit.group("unit"), hit.group("name")
        if hit.rule.heads:
            heading = unit
        if not hit.fails():
            continue
        if name and not unit:
            if name in named:  # listed again at the end of the run, away from its heading
                continue
            named.add(name)
            unit = heading
        found[" > ".join(filter(None, (unit, name)))] = None
    # pytest's progress line names a file that its summary then narrows to tests.
    narrowed = {test.partition("::")[0] for test in found if "::" in test}
    return tuple(test for test in found if test and test not in narrowed)[:MAX_FAILURES]


def passes(hits: list[Hit]) -> tuple[str, ...]:
    units = (hit.group("unit") for hit in hits if hit.rule.result is PASSED)
    return tuple(dict.fromkeys(filter(None, units)))
