"""The report as one page: the table of sessions, then each one's outcome, findings and timeline."""

from collections import Counter
from heapq import nlargest

from stepcheck._util.words import plural
from stepcheck.audit.findings import Report, Transcript, is_unchecked
from stepcheck.audit.reports import account, overview
from stepcheck.audit.reports.account import skipped_kinds, summary, verdict
from stepcheck.audit.reports.html import points as signs
from stepcheck.audit.reports.html import table
from stepcheck.audit.reports.html.chart import chart
from stepcheck.audit.reports.html.listing import entry_card, gaps_card, listing, outcome_card
from stepcheck.audit.reports.html.page import escaped, page
from stepcheck.audit.reports.html.points import Point, Sign, timeline_of
from stepcheck.audit.reports.wording import label

# Edits and runs that nothing cites. Without a limit, a page could grow too large to open.
_MOST_UNCITED, _MOST_UNCITED_EACH = 20_000, 3_000
_MOST_OPEN = 5
_MOST_SKIPPED = 1_000
_TOOLS = """<div class="tools" role="search" hidden>
<input type="search" id="search" placeholder="Filter by state, agent, file, code or text"
 aria-label="Filter transcripts">
<label><input type="checkbox" id="only-flagged"> Only flagged</label>
<button type="button" id="toggle-all">Expand all</button>
<span id="matches" class="muted" role="status"></span></div>"""
_KEYS = """<p class="keys muted" hidden><kbd>j</kbd> <kbd>k</kbd> next and previous flag</p>"""


def render(report: Report) -> str:
    title = f"stepcheck: {verdict(report)}"
    return page(title, body(report), styles=["audit.css"], scripts=["audit.js"])


def body(report: Report) -> str:
    """The markup for a page's `main`, with all outside text escaped. It needs `audit.css`."""
    ordered = account.worst_first(report)
    room = min(_MOST_UNCITED // max(len(ordered), 1), _MOST_UNCITED_EACH)
    parts = [
        signs.definitions(),
        f'<header><p class="brand">stepcheck audit</p><h1>{verdict(report).capitalize()}</h1>',
        f'<p class="muted">{summary(report)}</p></header>',
        _errors(report),
        _TOOLS if len(ordered) > 1 else "",
        table.of_sessions((one, f"#t{n}") for n, one in enumerate(ordered)) if ordered else "",
        signs.legend() if ordered else "",
        *(_transcript(one, n, room, is_alone=len(ordered) == 1) for n, one in enumerate(ordered)),
        _skipped(report),
        _KEYS,
    ]
    return "\n".join(parts)


def _errors(report: Report) -> str:
    items = "".join(
        f"<li><code>{escaped(error.path)}</code>: {escaped(error.message)}</li>"
        for error in report.errors
    )
    heading = f"<h2>{plural(len(report.errors), 'input')} could not be read</h2>"
    return f'<section class="notice bad">{heading}<ul>{items}</ul></section>' if items else ""


def _skipped(report: Report) -> str:
    if not report.skipped:
        return ""
    items = [
        f"<li><code>{escaped(one.path)}</code>: {escaped(one.why)}</li>"
        for one in report.skipped[:_MOST_SKIPPED]
    ]
    if rest := len(report.skipped) - len(items):
        items.append(f"<li>{rest:,} more, which <code>stepcheck audit -v</code> names</li>")
    heading = f"Skipped as not transcripts: {escaped(skipped_kinds(report))}"
    listed = f"<summary>{heading}</summary><ul>{''.join(items)}</ul>"
    return f'<details class="card muted">{listed}</details>'


def _transcript(transcript: Transcript, number: int, room: int, *, is_alone: bool) -> str:
    timeline = timeline_of(transcript, f"t{number}")
    points = timeline.points
    flags = [entry_card(one, one.entry, transcript) for one in points if one.entry and one.is_flag]
    notes = [entry_card(one, one.entry, transcript) for one in points if one.entry and one.is_note]
    parts = [
        f'<p class="notice warn">Read only in part: {escaped(warning)}</p>'
        for warning in transcript.warnings
    ]
    if unseen := account.format_limits(transcript):
        parts.append(f'<p class="notice quiet">Note: {escaped(unseen)}.</p>')
    if earlier := transcript.earlier_marks:
        note = f"The timeline leaves out the first {earlier:,} of the edits and commands."
        parts.append(f'<p class="notice quiet">{note}</p>')
    parts.append(outcome_card(transcript, timeline))
    if points:
        listed, unit = _listed(points, room), account.unit(transcript)
        parts += [
            chart(points, transcript, listed),
            *flags,
            *notes,
            gaps_card(timeline.gaps, transcript),
            f'<details class="timeline"{" open" * is_alone}>',
            f"<summary>Timeline, {unit} by {unit}</summary>",
            f"{listing(points, transcript, listed)}</details>",
        ]
    else:
        parts.append('<p class="muted">It holds no edit, run, tick or claim.</p>')
    is_open = is_alone or (bool(flags) and number < _MOST_OPEN)
    return (
        f'<details class="card transcript" id="t{number}"{" open" * is_open}>'
        f"<summary>{_heading(transcript)}</summary>{''.join(parts)}</details>"
    )


def _listed(points: list[Point], room: int) -> set[Point]:
    uncited = (point for point in points if not point.is_essential)
    latest = nlargest(room, uncited, key=lambda point: point.index)
    return {*latest, *(point for point in points if point.is_essential)}


def _heading(transcript: Transcript) -> str:
    counts = account.counts(transcript)
    standing = filter(account.is_flag, account.entries(transcript))
    flags = Counter((signs.of_entry(one).tone, label(one)) for one in standing)
    badges = [(tone, f"{count} {code}") for (tone, code), count in sorted(flags.items())]
    for count, noun in ((counts.notes, "note"), (counts.gaps, "gap")):
        if count:
            badges.append(("info", plural(count, noun)))
    if transcript.warnings:
        badges.append(("warn", "read only in part"))
    for noun, entries in (("claim", transcript.claims), ("tick", transcript.steps)):
        if unchecked := sum(map(is_unchecked, entries)):
            badges.append((Sign.UNKNOWN.tone, plural(unchecked, f"unknown {noun}")))
    facts = [
        transcript.agent,
        transcript.model,
        transcript.began and overview.when(transcript),
        plural(transcript.calls, "call"),
        plural(len(transcript.claims), "claim"),
        plural(len(transcript.steps), "tick"),
    ]
    shown = "".join(f'<span class="badge {tone}">{text}</span> ' for tone, text in badges)
    return (
        f"<h2>{table.job(transcript)}</h2>"
        f'<span class="facts">{escaped(" · ".join(filter(None, facts)))} · '
        f"<code>{escaped(account.title(transcript))}</code></span>"
        f'<span class="badges">{table.state_badge(transcript)} {shown}</span>'
    )
