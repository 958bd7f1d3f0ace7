"""The reference of codes: all that `stepcheck explain` knows."""

from collections.abc import Iterator

from manual.markdown import table
from stepcheck.audit.reports.wording import CODES, CONCERNS, REASONS, STATES, UNFLAGGED
from stepcheck.flows.compiler.codes import all_codes


def page() -> Iterator[str]:
    yield "# Codes\n\n`stepcheck explain CODE` tells more of each.\n"
    yield "## Flags\n"
    rows = ((f"`{code}`", one.title) for code, one in CODES.items())
    yield table(("Code", "Meaning"), rows)
    yield "## Concerns\n"
    yield table(("Code", "Meaning"), ((f"`{code}`", one.title) for code, one in CONCERNS.items()))
    yield "## States of the work\n"
    yield table(("State", "Meaning"), ((f"`{state}`", one.title) for state, one in STATES.items()))
    yield "## Not flagged\n"
    titles = {code: one.title for code, one in UNFLAGGED.items()} | REASONS
    yield table(("Code", "Meaning"), ((f"`{code}`", title) for code, title in titles.items()))
    yield "## Errors and warnings in flows\n"
    titled = sorted((f"`{name}`", code.title) for name, code in all_codes().items())
    yield table(("Code", "Meaning"), titled)
