"""The report as one page: the table of sessions, then each one's outcome, findings and timeline."""

import re
from collections import Counter
from collections.abc import Sequence
from heapq import nlargest

from stepcheck._util.words import plural
from stepcheck.audit.excerpts import MOST_DETAILED
from stepcheck.audit.findings import Report, Transcript
from stepcheck.audit.reports import account, overview
from stepcheck.audit.reports.account import skipped_kinds, summary, verdict
from stepcheck.audit.reports.html import points as signs
from stepcheck.audit.reports.html import table
from stepcheck.audit.reports.html.chart import chart
from stepcheck.audit.reports.html.listing import (
    brief_cards,
    entry_card,
    gaps_card,
    listing,
    outcome_card,
    stops_of,
)
from stepcheck.audit.reports.html.page import escaped, page
from stepcheck.audit.reports.html.points import Point, Sign, Timeline, timeline_of

# Edits and runs that nothing cites. Without a limit, a page could grow too large to open.
_MOST_UNCITED, _MOST_UNCITED_EACH = 20_000, 3_000
_MOST_IN_FULL = 300
_MOST_OPEN = 5
_MOST_SKIPPED = 1_000
_STEPPER = """<nav class="stepper" aria-label="Step through the findings" hidden>
<select id="stops" aria-label="What to step through"></select>
<button type="button" id="previous" aria-label="Previous">←</button>
<span id="position" aria-live="polite"></span>
<button type="button" id="next" aria-label="Next">→</button>
<span class="keys muted"><kbd>j</kbd> <kbd>k</kbd> next, previous · <kbd>f</kbd> flags
<kbd>c</kbd> claims <kbd>g</kbd> gaps</span></nav>"""
_COUNT = re.compile(
    r"(?P<count>[1-9][\d,]*) (?:(?P<flags>flagged(?: concerns?)?)|(?P<claims>claims?)"
    r"|(?P<ticks>ticks?)|(?P<concerns>concerns?)|(?P<unknown>unknown)|(?P<sessions>transcripts?)"
    r"|(?P<mended>more made good later)|(?P<errors>files? unreadable)"
    r"|(?P<partial>files? read only in part)|(?P<skipped>other files? skipped))"
    r"|(?i:(?P<state>failing|untested|unknown|tested)) in \d+"
)


def render(report: Report) -> str:
    title = f"stepcheck: {verdict(report)}"
    return page(title, body(report), styles=["audit.css"], scripts=["audit.js"])


def body(report: Report) -> str:
    """The markup for a page's `main`, with all outside text escaped. It needs `audit.css`."""
    ordered = account.worst_first(report)
    timelines = _timelines(ordered)
    firsts = _firsts(ordered, timelines)
    heading = _linked(verdict(report).capitalize(), firsts, only_flags=True)
    return (
        f'<header><p class="brand">stepcheck audit</p><h1>{heading}</h1>'
        f'<p class="muted">{_linked(summary(report), firsts)}</p></header>\n'
        f"{_errors(report)}{_sessions(ordered, timelines)}{_skipped(report)}"
    )


def sessions(ordered: Sequence[Transcript]) -> str:
    """The table, and then the section of each session, whose ids are `t0`, `t1` and so on.

    Use it once in a page that has `audit.css` and `audit.js`.
    """
    return _sessions(ordered, _timelines(ordered))


def _timelines(ordered: Sequence[Transcript]) -> list[Timeline]:
    return [timeline_of(one, f"t{number}") for number, one in enumerate(ordered)]


def _sessions(ordered: Sequence[Transcript], timelines: list[Timeline]) -> str:
    if not ordered:
        return ""
    full, is_alone = ordered[:_MOST_IN_FULL], len(ordered) == 1
    room = min(_MOST_UNCITED // len(full), _MOST_UNCITED_EACH)
    parts = [
        signs.definitions(),
        '<div id="sessions">',
        table.of_sessions((one, f"#t{n}") for n, one in enumerate(ordered)),
        f'</div>{signs.legend()}<div class="sections">',
        *(_section(one, timelines[n], n, room, is_alone=is_alone) for n, one in enumerate(full)),
        *(_brief(ordered[n], timelines[n], n) for n in range(len(full), len(ordered))),
        f"</div>{_STEPPER}",
    ]
    return "\n".join(parts)


def _firsts(ordered: Sequence[Transcript], timelines: list[Timeline]) -> dict[str, str]:
    """For each thing that is counted, the id of the first one on the page."""
    firsts = {name: name for name in ("sessions", "errors", "skipped")}
    for number, (one, timeline) in enumerate(zip(ordered, timelines, strict=True)):
        firsts.setdefault(f"state {one.outcome.state}", f"t{number}")
        if one.warnings:
            firsts.setdefault("partial", f"t{number}")
        firsts = _first_points(timeline.points, number) | firsts
    return firsts


def _first_points(points: list[Point], number: int) -> dict[str, str]:
    """A brief section has no timeline, so the section stands for its rows."""
    firsts: dict[str, str] = {}
    for point in reversed(points):
        if point.entry is None:
            continue
        kinds, noun = stops_of(point), point.lane.lower()
        kinds += [f"unknown {noun}"] * ("unknown" in kinds)
        kinds += ["mended"] * (point.entry.resolved_line is not None)
        firsts |= dict.fromkeys(kinds, point.anchor if number < _MOST_IN_FULL else f"t{number}")
        if point.is_flag:
            firsts |= dict.fromkeys(
                ("flags", f"flagged {noun}", point.label), f"{point.anchor}-why"
            )
    return firsts


def _linked(words: str, firsts: dict[str, str], *, only_flags: bool = False) -> str:
    """Our own sentence, with each count as a link to the first of what it counts."""

    def link(match: re.Match[str]) -> str:
        if state := (match["state"] or "").lower():
            return f'<a href="#{firsts[f"state {state}"]}" data-state="{state}">{match[0]}</a>'
        kind = match.lastgroup or ""
        if only_flags:
            noun = match[0].rpartition(" ")[2].removesuffix("s")
            return _link(match[0], firsts[f"flagged {noun}s"], "flags")
        return _link(match[0], firsts[kind], kind) if kind in firsts else match[0]

    return _COUNT.sub(link, words)


def _link(words: str, anchor: str, stops: str = "", style: str = "") -> str:
    """`stops` is what the stepper goes on with."""
    more = (stops and f' data-stops="{stops}"') + (style and f' class="{style}"')
    return f'<a href="#{anchor}"{more}>{words}</a>'


def _errors(report: Report) -> str:
    items = "".join(
        f"<li><code>{escaped(error.path)}</code>: {escaped(error.message)}</li>"
        for error in report.errors
    )
    heading = f"<h2>{plural(len(report.errors), 'input')} could not be read</h2>"
    return items and f'<section class="notice bad" id="errors">{heading}<ul>{items}</ul></section>'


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
    return f'<details class="card muted" id="skipped">{listed}</details>'


def _section(
    transcript: Transcript, timeline: Timeline, number: int, room: int, *, is_alone: bool
) -> str:
    points, anchor = timeline.points, f"t{number}"
    listed = _listed(points, room)
    flags, notes = [one for one in points if one.is_flag], [one for one in points if one.is_note]
    detailed = set([*notes, *flags][-MOST_DETAILED:])

    def cards(group: list[Point]) -> str:
        return "".join(
            entry_card(one, one.entry, transcript, points if one in detailed else [], listed)
            for one in group
            if one.entry
        )

    parts = _limits(transcript)
    if earlier := transcript.earlier_marks:
        note = f"The timeline leaves out the first {earlier:,} of the edits and commands."
        parts.append(f'<p class="notice quiet">{note}</p>')
    if len(detailed) < len(flags) + len(notes):
        note = f"Only the latest {MOST_DETAILED} flags and notes are shown with their context."
        parts.append(f'<p class="notice quiet">{note}</p>')
    parts.append(outcome_card(transcript, timeline, anchor))
    if points:
        unit = account.unit(transcript)
        parts += [
            chart(points, transcript, listed),
            f'<div id="{anchor}-flags">{cards(flags)}</div>',
            f'<div id="{anchor}-notes">{cards(notes)}</div>',
            f'<div id="{anchor}-gaps">{gaps_card(timeline.gaps, transcript)}</div>',
            f'<details class="timeline" id="{anchor}-timeline"{" open" * is_alone}>',
            f"<summary>Timeline, {unit} by {unit}</summary>",
            f"{listing(points, transcript, listed)}</details>",
        ]
    else:
        parts.append('<p class="muted">It holds no edit, run, tick or claim.</p>')
    is_open = is_alone or (bool(flags) and number < _MOST_OPEN)
    return _card(transcript, points, number, parts, is_open=is_open)


def _brief(transcript: Transcript, timeline: Timeline, number: int) -> str:
    note = f"In brief, since it is not among the first {_MOST_IN_FULL}. Audit it alone to see all."
    parts = [*_limits(transcript), brief_cards(transcript, timeline, f"t{number}")]
    parts.append(f'<p class="muted">{note}</p>')
    return _card(transcript, timeline.points, number, parts, is_open=False)


def _card(
    transcript: Transcript, points: list[Point], number: int, parts: list[str], *, is_open: bool
) -> str:
    return (
        f'<details class="card transcript" id="t{number}"{" open" * is_open}>'
        f"<summary>{_heading(transcript, points, number)}</summary>{''.join(parts)}</details>"
    )


def _limits(transcript: Transcript) -> list[str]:
    notices = [
        f'<p class="notice warn">Read only in part: {escaped(warning)}</p>'
        for warning in transcript.warnings
    ]
    if unseen := account.format_limits(transcript):
        notices.append(f'<p class="notice quiet">Note: {escaped(unseen)}.</p>')
    return notices


def _listed(points: list[Point], room: int) -> set[Point]:
    uncited = (point for point in points if not point.is_essential)
    latest = nlargest(room, uncited, key=lambda point: point.index)
    return {*latest, *(point for point in points if point.is_essential)}


def _heading(transcript: Transcript, points: list[Point], number: int) -> str:
    anchor, is_full = f"t{number}", number < _MOST_IN_FULL
    counts, firsts = account.counts(transcript), _first_points(points, number)
    flags = Counter((one.sign.tone, one.label) for one in points if one.is_flag)
    badges = [
        _link(f"{count} {code}", firsts[code], "flags", f"badge {tone}")
        for (tone, code), count in sorted(flags.items())
    ]
    for count, noun in ((counts.notes, "note"), (counts.gaps, "gap")):
        if count:
            badges.append(_link(plural(count, noun), f"{anchor}-{noun}s", style="badge info"))
    if transcript.warnings:
        badges.append('<span class="badge warn">read only in part</span>')
    calls = plural(transcript.calls, "call")
    known = (transcript.agent, transcript.model, transcript.began and overview.when(transcript))
    facts = [escaped(fact) for fact in known if fact]
    facts.append(_link(calls, f"{anchor}-timeline") if points and is_full else calls)
    for noun, entries in (("claim", transcript.claims), ("tick", transcript.steps)):
        words = plural(len(entries), noun)
        facts.append(_link(words, firsts[f"{noun}s"], f"{noun}s") if entries and is_full else words)
        if unchecked := sum(map(account.is_unknown, entries)):
            words, first = plural(unchecked, f"unknown {noun}"), firsts[f"unknown {noun}s"]
            badges.append(_link(words, first, "unknown", f"badge {Sign.UNKNOWN.tone}"))
    return (
        f'<h2>{table.job(transcript)}</h2><span class="facts">{" · ".join(facts)} · '
        f"<code>{escaped(account.title(transcript))}</code></span>"
        f'<span class="badges">{table.state_badge(transcript)} {" ".join(badges)}</span>'
    )
