"""The table of sessions for a terminal or a log: one row each, within a given width."""

from stepcheck._terminal.diagnostics import Painter
from stepcheck._terminal.escaping import one_line
from stepcheck._terminal.tables import cells, fitted
from stepcheck.audit.findings import Transcript, WorkState
from stepcheck.audit.reports import account, overview
from stepcheck.audit.reports.overview import NOTHING

STYLES = {
    WorkState.FAILING: "error",
    WorkState.UNTESTED: "warning",
    WorkState.UNKNOWN: "unknown",
    WorkState.TESTED: "good",
    WorkState.UNCHANGED: "faint",
}
_DOUBTED = "tested*"
_COUNTS = {"flags": "error", "notes": "note", "gaps": "note"}
_NUMBERS = ("files", *_COUNTS)
_ROOMY = 110  # from this width on, the counts have their names and the columns more air
_NARROWEST_JOB = 16
_LONGEST_AGENT = 8


def lines(sessions: list[Transcript], paint: Painter, width: int) -> list[str]:
    rows = [_row(one) for one in sessions]
    is_roomy = width >= _ROOMY
    heads = {name: name if is_roomy or name not in _COUNTS else name[0].upper() for name in rows[0]}
    widths = {name: max(cells(row[name]) for row in (heads, *rows)) for name in heads}
    gap = "  " if is_roomy else " "
    others = sum(widths.values()) - widths["asked"] + len(gap) * (len(heads) - 1)
    widths["asked"] = min(widths["asked"], max(width - others, _NARROWEST_JOB))

    def line(row: dict[str, str], styles: dict[str, str]) -> str:
        parts = []
        for name, room in widths.items():
            text = fitted(row[name], room)
            padding = " " * (room - cells(text))
            text = paint(styles[name], text) if name in styles and text != NOTHING else text
            parts.append(padding + text if name in _NUMBERS else text + padding)
        return gap.join(parts)

    table = [paint("bold", line(heads, {}))]
    styles = {_DOUBTED: "warning"} | {state.value: style for state, style in STYLES.items()}
    table += [line(row, _COUNTS | {"state": styles[row["state"]]}) for row in rows]
    legend = [] if is_roomy else ["F: flags, N: notes, G: gaps"]
    if any(row["state"] == _DOUBTED for row in rows):
        legend.append("*: with a flagged concern")
    if any(row["state"] == WorkState.UNCHANGED and row["files"] != NOTHING for row in rows):
        legend.append("unchanged: no code")
    return [*table, paint("faint", ", ".join(legend))] if legend else table


def _row(transcript: Transcript) -> dict[str, str]:
    outcome, counts = transcript.outcome, account.counts(transcript)
    is_doubted = outcome.state is WorkState.TESTED and any(c.stands for c in transcript.concerns)
    agent = one_line(transcript.agent).removesuffix("-code").removesuffix("-cli")
    return {
        "when": overview.when(transcript),
        "agent": fitted(agent, _LONGEST_AGENT) or NOTHING,
        "asked": one_line(overview.job(transcript)),
        "files": str(len(outcome.files) or NOTHING),
        "state": _DOUBTED if is_doubted else outcome.state,
        "delivered": account.delivery(outcome).replace("uncommitted", "no") or NOTHING,
        **{name: str(getattr(counts, name) or NOTHING) for name in _COUNTS},
    }
