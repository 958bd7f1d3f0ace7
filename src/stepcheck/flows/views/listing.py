"""The table of a ledger's runs."""

from collections.abc import Sequence
from typing import Any

from stepcheck._terminal.diagnostics import Painter
from stepcheck._terminal.tables import aligned
from stepcheck.flows.views.details import moment
from stepcheck.flows.views.steps import STYLES
from stepcheck.flows.views.text import clean

_HEADINGS = ("RUN", "STATUS", "FLOW", "STARTED", "NOTE")


def table(runs: Sequence[dict[str, Any]], paint: Painter, *, is_terminal: bool) -> list[str]:
    rows = [_HEADINGS]
    for run in runs:
        name, status, flow = (clean(run[field]) for field in ("run", "status", "flow"))
        status = paint(STYLES[status], status) if status in STYLES else status
        rows.append((name, status, flow, moment(run["began_ms"]), clean(note(run), 80)))
    if not is_terminal:
        return aligned(rows)
    from stepcheck._terminal.screen import fitted

    return fitted(rows)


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
