"""The table of a ledger's runs."""

from collections.abc import Iterator, Sequence
from typing import Any

from stepcheck.audit.reports.as_text import Painter
from stepcheck.flows.views.details import moment
from stepcheck.flows.views.steps import STYLES
from stepcheck.flows.views.text import clean

_HEADINGS = ("RUN", "STATUS", "FLOW", "STARTED", "NOTE")


def table(runs: Sequence[dict[str, Any]], paint: Painter) -> Iterator[str]:
    rows = [_HEADINGS]
    for run in runs:
        name, status, flow = (clean(run[field]) for field in ("run", "status", "flow"))
        rows.append((name, status, flow, moment(run["began_ms"]), clean(note(run), 80)))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = [cell.ljust(width) for cell, width in zip(row, widths, strict=True)]
        if style := STYLES.get(row[1]):
            cells[1] = paint(style, cells[1])
        yield "  ".join(cells).rstrip()


def note(run: dict[str, Any]) -> str:
    if run["live"]:
        return "at work now"
    if run["status"] == "running" and run.get("cluster") and not run.get("suspended"):
        return "waits for a worker"
    if run["status"] == "running":
        causes = {None: "its process died", "interrupted": "interrupted"}
        return f"{causes.get(run.get('suspended'), 'answered')}; resume it"
    if run["status"] == "passed" and (counts := run.get("counts")):
        return f"{counts['verified']:,} of {counts['steps']:,} verified"
    return str(run.get("message") or ("a question is open" if run["status"] == "waiting" else ""))
