"""The table of sessions, with which a report and the console's list of audits open."""

from collections.abc import Iterable

from stepcheck._util.words import plural
from stepcheck.audit.findings import Transcript, WorkState
from stepcheck.audit.reports import account, overview
from stepcheck.audit.reports.html.page import escaped

_TONES = {
    WorkState.FAILING: "bad",
    WorkState.UNTESTED: "warn",
    WorkState.UNKNOWN: "unsure",
    WorkState.TESTED: "good",
    WorkState.UNCHANGED: "quiet",
}
_LONGEST_ASKED = 140
_HEADINGS = ("When", "Agent", "Asked", "Files", "State", "Delivery", "Flags", "Notes", "Gaps")


def of_sessions(sessions: Iterable[tuple[Transcript, str]]) -> str:
    """Each session comes with the address that its row leads to."""
    headings = "".join(f'<th scope="col" class="of-{one.lower()}">{one}</th>' for one in _HEADINGS)
    rows = "".join(_row(session, address) for session, address in sessions)
    return (
        '<div class="card sessions"><table aria-label="Sessions, the worst first">'
        f"<thead><tr>{headings}</tr></thead><tbody>{rows}</tbody></table></div>"
    )


def job(session: Transcript) -> str:
    return escaped(overview.job(session), _LONGEST_ASKED)


def tone(session: Transcript) -> str:
    """A pass is not drawn green beside a flag, since the flag may be how it came about."""
    state = session.outcome.state
    return "quiet" if state is WorkState.TESTED and account.counts(session).flags else _TONES[state]


def state_badge(session: Transcript) -> str:
    return f'<span class="badge {tone(session)}">{session.outcome.state}</span>'


def _row(session: Transcript, address: str) -> str:
    counts, outcome = account.counts(session), session.outcome
    flagged = ' class="flagged bad"' if counts.flags else ""
    return (
        f'<tr{flagged}><td class="of-when">{overview.when(session)}</td>'
        f'<td class="of-agent">{escaped(session.agent or session.format, 40)}</td>'
        f'<th scope="row" class="of-asked"><a href="{escaped(address)}">{job(session)}</a></th>'
        f"{_count(len(outcome.files), 'file', '')}"
        f'<td class="of-state">{state_badge(session)}</td>'
        f'<td class="of-delivery">{account.delivery(outcome)}</td>'
        f"{_count(counts.flags, 'flag', 'badge bad')}{_count(counts.notes, 'note', 'badge info')}"
        f"{_count(counts.gaps, 'gap', 'badge info')}</tr>\n"
    )


def _count(count: int, noun: str, style: str) -> str:
    """The noun shows only on a phone, where the headings do not."""
    unit = plural(count, noun).partition(" ")[2]
    shown = f'<span class="{style}">{count:,}<span class="unit"> {unit}</span></span>'
    return f'<td class="of-{noun}s">{shown if count else ""}</td>'
