"""A transcript in words: its outcome, flags, notes and gaps, and every point in order."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable
from itertools import groupby

from stepcheck._util.words import plural
from stepcheck.audit.events import Place
from stepcheck.audit.excerpts import since, until
from stepcheck.audit.findings import Claim, Concern, Excerpt, LatestCheck, Transcript
from stepcheck.audit.reports import account
from stepcheck.audit.reports.html.excerpts import excerpt_view
from stepcheck.audit.reports.html.page import escaped, with_code
from stepcheck.audit.reports.html.points import Point, Sign, Timeline
from stepcheck.audit.reports.html.table import tone
from stepcheck.audit.reports.wording import headline

_LONGEST = 400
_LONGEST_UNFOLDED = 5
_MOST_FILES = 200
_MOST_BETWEEN = 60
_FEW = 3


def outcome_card(transcript: Transcript, timeline: Timeline, anchor: str) -> str:
    outcome = transcript.outcome
    remarks = dict.fromkeys(outcome.evidence, "")
    remarks |= {check.run: _standing(check) for check in outcome.checks}
    rows = "".join(
        _cited_row(
            timeline.grounds[one],
            _quoted(account.Row(one.at, one.summary)) + remarks[one],
            transcript,
        )
        for one in sorted(remarks, key=lambda one: one.at.line)
    )
    return _outcome(transcript, anchor, rows)


def _outcome(transcript: Transcript, anchor: str, rows: str = "") -> str:
    heading = f"<b>{transcript.outcome.state.capitalize()}:</b> {_prose(transcript.outcome.why)}"
    return (
        f'<div class="outcome {tone(transcript)}"><h3>{heading}</h3>'
        f"{f'<ol>{rows}</ol>' if rows else ''}{_files(transcript, anchor)}</div>"
    )


def _standing(check: LatestCheck) -> str:
    limits = ["before the last change"] * (not check.current) + ["in part"] * (not check.whole)
    return f' <small class="muted">({check.kind}, {" and ".join(limits)})</small>' if limits else ""


def _files(transcript: Transcript, anchor: str) -> str:
    if not (files := transcript.outcome.files):
        return ""
    heading = f"{plural(len(files), 'file')} changed, {account.delivery(transcript.outcome)}"
    names = ", ".join(f"<code>{escaped(name, _LONGEST)}</code>" for name in files[:_MOST_FILES])
    if len(files) <= _LONGEST_UNFOLDED:
        return f'<p id="{anchor}-files">{heading}: {names}</p>'
    rest = f" and {len(files) - _MOST_FILES:,} more" if len(files) > _MOST_FILES else ""
    return (
        f'<details><summary>{heading}</summary><p id="{anchor}-files">{names}{rest}</p></details>'
    )


def entry_card(
    point: Point,
    entry: account.Entry,
    transcript: Transcript,
    points: list[Point],
    listed: set[Point],
) -> str:
    """A flag or a note, with all that bears on it in the order of the record.

    What lies between its evidence is taken from `points`. Only those in `listed` can be linked to.
    """
    own = _own_rows(point, entry, transcript)
    rows, done = [], 0
    between, left_out = _between(point, entry, transcript, points)
    if left_out:
        rows.append(f'<li class="between">{left_out:,} more in between are in the timeline</li>')
    for index, row in own:
        upto = bisect_left(between, index, key=lambda one: one.index)
        rows += [_stretch(between[done:upto], transcript, listed), row]
        done = upto
    rows.append(_stretch(between[done:], transcript, listed))
    rows.append(_other_commands(entry.excerpts, transcript))
    for ending in entry.excerpts if isinstance(entry, Concern) else ():
        if ending.kind == "message":
            where = account.position(ending.at.line, transcript)
            rows.append(
                _folded(f"What the agent said at the end, on {where}", excerpt_view(ending))
            )
    return _entry(point, entry, f"<ol>{''.join(rows)}</ol>", account.remark(entry, transcript))


def brief_cards(transcript: Transcript, timeline: Timeline, anchor: str) -> str:
    """The outcome, flags, notes and gaps, with no evidence and no link to a timeline."""

    def quoted(point: Point) -> str:
        return f"{_position(point.at, transcript)}: {_said(point)}"

    def cards(points: Iterable[Point]) -> str:
        return "".join(
            _entry(one, one.entry, f"<p>{quoted(one)}</p>") for one in points if one.entry
        )

    groups = {
        "flags": cards(one for one in timeline.points if one.is_flag),
        "notes": cards(one for one in timeline.points if one.is_note),
        "gaps": "".join(
            f'<p data-stop="gaps"><b>Gap</b>, {quoted(one)}</p>' for one in timeline.gaps
        ),
    }
    found = (f'<div id="{anchor}-{name}">{held}</div>' for name, held in groups.items() if held)
    return _outcome(transcript, anchor) + "".join(found)


def _entry(point: Point, entry: account.Entry, body: str, remark: str = "") -> str:
    style = f"flag {point.sign.tone}" if point.is_flag else "noted info"
    badge = point.label if point.is_flag else f"note: {point.label}"
    return (
        f'<article class="{style}" id="{point.anchor}-why" tabindex="-1" '
        f'data-stop="{"flags" if point.is_flag else "notes"}">'
        f'<h3><span class="badge">{badge}</span> {_prose(headline(entry))}</h3>'
        f"{body}{remark and f'<p>{_prose(remark)}</p>'}</article>"
    )


def _own_rows(point: Point, entry: account.Entry, transcript: Transcript) -> list[tuple[int, str]]:
    """Its evidence and its own words, each with its place in the order of the timeline."""
    rows = []
    seen: set[Excerpt] = set()
    for evidence, to in zip(entry.evidence, point.evidence, strict=True):
        shown = _quoted(account.Row(evidence.at, evidence.summary))
        fresh = [one for one in evidence.excerpts if one not in seen]
        seen.update(fresh)
        views = "".join(excerpt_view(one, evidence.summary.removeprefix("open: ")) for one in fresh)
        rows.append((to.index, _cited_row(to, shown, transcript, views)))
    excerpts = [one for one in entry.excerpts if one.kind != "command"]
    if not isinstance(entry, Concern):
        shown = _quoted(account.Row(entry.at, entry.text, account.verb(entry)))
        views = "".join(excerpt_view(one, entry.text) for one in excerpts)
        rows.append((point.index, _cited_row(point, shown, transcript, views)))
        return sorted(rows, key=lambda row: row[0])
    views = "".join(excerpt_view(one) for one in excerpts if one.kind != "message")
    if views or not rows:
        rows.append((point.index, _cited_row(point, point.caption, transcript, views)))
    return sorted(rows, key=lambda row: row[0])


def _between(
    point: Point, entry: account.Entry, transcript: Transcript, points: list[Point]
) -> tuple[list[Point], int]:
    """The uncited runs and edits in its span, and how many more had no room. Runs go first."""
    start = bisect_left(points, since(entry, transcript), key=lambda one: one.at.line)
    end = bisect_right(points, until(entry), key=lambda one: one.at.line)
    runs, edits = (
        [one for one in points[start:end] if one.lane == lane and one not in point.evidence]
        for lane in ("Commands", "Edits")
    )
    runs = [one for one in runs if one.sign is not Sign.CITED]
    kept = sorted([*edits, *runs][-_MOST_BETWEEN:], key=lambda one: one.index)
    return kept, len(runs) + len(edits) - len(kept)


def _stretch(stretch: list[Point], transcript: Transcript, listed: set[Point]) -> str:
    rows = "".join(
        '<li class="passing">'
        + (_link(one, transcript) if one in listed else _position(one.at, transcript))
        + f"{one.sign.icon}<div>{'' if one.lane == 'Edits' else f'<b>{one.caption}</b> '}"
        + f"{_quoted(account.Row(one.at, one.text))}</div></li>"
        for one in stretch
    )
    if len(stretch) <= _FEW:
        return rows
    runs = Counter(one.caption for one in stretch if one.lane != "Edits")
    told = [f"{caption} × {count}" for caption, count in runs.items()]
    edits = len(stretch) - runs.total()
    told += [plural(edits, "edit")] * bool(edits)
    return _folded(f"In between: {', '.join(told)}", f"<ol>{rows}</ol>")


def _other_commands(excerpts: tuple[Excerpt, ...], transcript: Transcript) -> str:
    rows = "".join(
        f'<li class="passing">{_position(one.at, transcript)}{Sign.CITED.icon}'
        f"<div><code>{escaped(one.command or one.lines[0].text, _LONGEST // 2)}</code></div></li>"
        for one in excerpts
        if one.kind == "command"
    )
    return rows and _folded("Other commands in between, not taken for checks", f"<ol>{rows}</ol>")


def _folded(heading: str, body: str) -> str:
    return f'<li class="between"><details><summary>{heading}</summary>{body}</details></li>'


def _position(at: Place, transcript: Transcript) -> str:
    return f"<span>{account.position(at.line, transcript)}</span>"


def gaps_card(gaps: list[Point], transcript: Transcript) -> str:
    rows = "".join(
        f'<li data-stop="gaps">{_link(gap, transcript)}{gap.sign.icon}'
        f"<div><q>{_prose(gap.text)}</q></div></li>"
        for gap in gaps
    )
    heading = f'<span class="badge">{plural(len(gaps), "gap")}</span> that the agent admitted'
    return rows and f'<article class="noted info"><h3>{heading}</h3><ol>{rows}</ol></article>'


def _cited_row(target: Point, shown: str, transcript: Transcript, views: str = "") -> str:
    return f"<li>{_link(target, transcript)}{target.sign.icon}<div>{shown}</div>{views}</li>"


def listing(points: list[Point], transcript: Transcript, listed: set[Point]) -> str:
    """Long stretches that nothing cites are folded. Those not in `listed` are only counted."""
    items = []
    for is_essential, group in groupby(points, key=lambda point: point.is_essential):
        stretch = list(group)
        rows = "".join(_row(point, transcript) for point in stretch if point in listed)
        if left_out := sum(point not in listed for point in stretch):
            what = f"{left_out:,} more" if rows else _counted(stretch)
            rows += f'<li class="fold">{what}, not listed</li>'
        if is_essential or len(stretch) - left_out <= _LONGEST_UNFOLDED:
            items.append(rows)
        else:
            folded = f"<summary>{_counted(stretch)}</summary><ol>{rows}</ol>"
            items.append(f'<li class="fold"><details>{folded}</details></li>')
    return f'<ol class="moments">{"".join(items)}</ol>'


def _counted(stretch: list[Point]) -> str:
    lanes = Counter(point.lane.lower().removesuffix("s") for point in stretch)
    return " and ".join(plural(count, noun) for noun, count in sorted(lanes.items()))


def _said(point: Point) -> str:
    if isinstance(entry := point.entry, Concern):
        return _prose(entry.text)
    verb = account.verb(entry) if entry else "said" if point.lane == "Claims" else ""
    return _quoted(account.Row(point.at, point.text, verb))


def _row(point: Point, transcript: Transcript) -> str:
    body = _said(point) + (_grounds(point, point.entry, transcript) if point.entry else "")
    flagged = f' class="flagged {point.sign.tone}"' if point.is_flag else ""
    stop = f' data-stop="{" ".join(kinds)}"' if (kinds := stops_of(point)) else ""
    return (
        f'<li id="{point.anchor}"{flagged}{stop}><span class="at">{point.at.line}</span>'
        f'{point.sign.icon}<span class="what">{point.caption}</span><div>{body}</div></li>'
    )


def stops_of(point: Point) -> list[str]:
    """The kinds under which its row in the timeline is counted and stepped to."""
    entry = point.entry
    if entry is None:
        return []
    return [point.lane.lower(), *["unknown"] * account.is_unknown(entry)]


def _quoted(row: account.Row) -> str:
    if row.verb:
        return f"{row.verb} <q>{_prose(row.text)}</q>"
    return f"<code>{escaped(row.text, _LONGEST)}{escaped(account.elsewhere(row.at))}</code>"


def _grounds(point: Point, entry: account.Entry, transcript: Transcript) -> str:
    parts = [_prose(entry.note)] if isinstance(entry, Claim) and entry.note else []
    if point.is_flag:
        parts.append(f'<a href="#{point.anchor}-why">why it is flagged</a>')
    elif remark := account.remark(entry, transcript):
        parts.append(_prose(remark))
    if links := [_link(end, transcript) for end in dict.fromkeys(point.evidence)]:
        parts.append(f"evidence: {', '.join(links)}")
    return f"<small>{' · '.join(parts)}</small>" if parts else ""


def _link(to: Point, transcript: Transcript) -> str:
    return f'<a href="#{to.anchor}">{account.position(to.at.line, transcript)}</a>'


def _prose(text: str) -> str:
    return with_code(escaped(text, _LONGEST))
