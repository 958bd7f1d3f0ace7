"""The table of sessions, with which a report and the console's list of audits open."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime

from stepcheck._util.words import plural
from stepcheck.audit.findings import Transcript, WorkState
from stepcheck.audit.reports import account, overview
from stepcheck.audit.reports.html.page import escaped

TONES = {
    WorkState.FAILING: "bad",
    WorkState.UNTESTED: "warn",
    WorkState.UNKNOWN: "unsure",
    WorkState.TESTED: "good",
    WorkState.UNCHANGED: "quiet",
}
_LONGEST_ASKED = 140
_HEADINGS = ("When", "Agent", "Asked", "Files", "State", "Delivery", "Flags", "Notes", "Gaps")


def of_sessions(sessions: Iterable[tuple[Transcript, str]], *, filters: bool = True) -> str:
    """Each session comes with the address of its section, or of a page that opens with it.

    With `audit.js` the rows can be sorted and, with `filters`, filtered.
    """
    listed = list(sessions)
    headings = "".join(f'<th scope="col" class="of-{one.lower()}">{one}</th>' for one in _HEADINGS)
    rows = "".join(_row(session, address) for session, address in listed)
    tools = _filters({one.outcome.state for one, _ in listed}) if filters and listed[1:] else ""
    return (
        f'{tools}<div class="card sessions"><table aria-label="Sessions">'
        f"<thead><tr>{headings}</tr></thead><tbody>{rows}</tbody></table></div>"
    )


def _filters(states: set[WorkState]) -> str:
    options = "".join(f"<option>{state}</option>" for state in WorkState if state in states)
    return f"""<div class="tools" role="search" hidden>
<input type="search" id="search" placeholder="Filter by agent, file, code or text"
 aria-label="Filter sessions">
<select id="state" aria-label="State"><option value="">Any state</option>{options}</select>
<label><input type="checkbox" id="only-flagged"> Only flagged</label>
<span id="matches" class="muted" role="status"></span></div>"""


def job(session: Transcript) -> str:
    return escaped(overview.job(session), _LONGEST_ASKED)


def tone(session: Transcript) -> str:
    """A pass is not drawn green beside a flag, since the flag may be how it came about."""
    state = session.outcome.state
    return "quiet" if state is WorkState.TESTED and account.counts(session).flags else TONES[state]


def state_badge(session: Transcript) -> str:
    return f'<span class="badge {tone(session)}">{session.outcome.state}</span>'


def _row(session: Transcript, address: str) -> str:
    counts, outcome = account.counts(session), session.outcome
    flagged = ' class="flagged bad"' if counts.flags else ""
    section = escaped(address if "#" in address else f"{address}#t0")
    rank = list(WorkState).index(outcome.state)
    return (
        f'<tr{flagged} data-state="{outcome.state}">'
        f'<td class="of-when" data-rank="{_age(session)}">{overview.when(session)}</td>'
        f'<td class="of-agent">{escaped(session.agent or session.format, 40)}</td>'
        f'<th scope="row" class="of-asked"><a href="{escaped(address)}">{job(session)}</a></th>'
        f"{_count(len(outcome.files), 'file', '', section)}"
        f'<td class="of-state" data-rank="{rank}">{state_badge(session)}</td>'
        f'<td class="of-delivery">{account.delivery(outcome)}</td>'
        f"{_count(counts.flags, 'flag', 'badge bad', section)}"
        f"{_count(counts.notes, 'note', 'badge info', section)}"
        f"{_count(counts.gaps, 'gap', 'badge info', section)}</tr>\n"
    )


def _age(session: Transcript) -> int:
    """Ranks the newest first, and those with no date last."""
    with suppress(ValueError, OverflowError, OSError):
        return -int(datetime.fromisoformat(session.began or "").timestamp())
    return 0


def _count(count: int, noun: str, style: str, section: str) -> str:
    """The noun shows only on a phone, where there are no columns."""
    words = plural(count, noun)
    shown = (
        f'<a class="{style}" href="{section}-{noun}s" aria-label="{words}">'
        f'{count:,}<span class="unit"> {words.partition(" ")[2]}</span></a>'
    )
    return f'<td class="of-{noun}s" data-rank="{-count}">{shown if count else ""}</td>'
