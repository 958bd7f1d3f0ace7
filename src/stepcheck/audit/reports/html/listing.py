"""A transcript in words: its outcome, flags, notes and gaps, and every point in order."""

import re
from collections import Counter
from itertools import groupby

from stepcheck._util.words import plural
from stepcheck.audit.findings import Claim, Concern, LatestCheck, Transcript
from stepcheck.audit.reports import account
from stepcheck.audit.reports.html.page import escaped
from stepcheck.audit.reports.html.points import Point, Timeline
from stepcheck.audit.reports.html.table import tone
from stepcheck.audit.reports.wording import headline

_LONGEST = 400
_LONGEST_UNFOLDED = 5
_MOST_FILES = 200


def outcome_card(transcript: Transcript, timeline: Timeline) -> str:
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
    heading = f"<b>{outcome.state.capitalize()}:</b> {_prose(outcome.why)}"
    return (
        f'<div class="outcome {tone(transcript)}"><h3>{heading}</h3>'
        f"{f'<ol>{rows}</ol>' if rows else ''}{_files(transcript)}</div>"
    )


def _standing(check: LatestCheck) -> str:
    limits = ["before the last change"] * (not check.current) + ["in part"] * (not check.whole)
    return f' <small class="muted">({check.kind}, {" and ".join(limits)})</small>' if limits else ""


def _files(transcript: Transcript) -> str:
    if not (files := transcript.outcome.files):
        return ""
    heading = f"{plural(len(files), 'file')} changed, {account.delivery(transcript.outcome)}"
    names = ", ".join(f"<code>{escaped(name, _LONGEST)}</code>" for name in files[:_MOST_FILES])
    if len(files) <= _LONGEST_UNFOLDED:
        return f"<p>{heading}: {names}</p>"
    rest = f" and {len(files) - _MOST_FILES:,} more" if len(files) > _MOST_FILES else ""
    return f"<details><summary>{heading}</summary><p>{names}{rest}</p></details>"


def entry_card(point: Point, entry: account.Entry, transcript: Transcript) -> str:
    """For a flag or a note."""
    cited = {evidence.at: to for evidence, to in zip(entry.evidence, point.evidence, strict=True)}
    rows = [
        _cited_row(point if row.verb else cited[row.at], _quoted(row), transcript)
        for row in account.rows(entry)
    ] or [_cited_row(point, point.caption, transcript)]
    style = f"flag {point.sign.tone}" if point.is_flag else "noted info"
    badge = point.label if point.is_flag else f"note: {point.label}"
    remark = _prose(account.remark(entry, transcript))
    return (
        f'<article class="{style}" id="{point.anchor}-why" tabindex="-1">'
        f'<h3><span class="badge">{badge}</span> {_prose(headline(entry))}</h3>'
        f"<ol>{''.join(rows)}</ol>{remark and f'<p>{remark}</p>'}</article>"
    )


def gaps_card(gaps: list[Point], transcript: Transcript) -> str:
    rows = "".join(_cited_row(gap, f"<q>{_prose(gap.text)}</q>", transcript) for gap in gaps)
    heading = f'<span class="badge">{plural(len(gaps), "gap")}</span> that the agent admitted'
    return rows and f'<article class="noted info"><h3>{heading}</h3><ol>{rows}</ol></article>'


def _cited_row(target: Point, shown: str, transcript: Transcript) -> str:
    return f"<li>{_link(target, transcript)}{target.sign.icon}<div>{shown}</div></li>"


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


def _row(point: Point, transcript: Transcript) -> str:
    entry = point.entry
    if isinstance(entry, Concern):
        body = _prose(entry.text)
    else:
        verb = account.verb(entry) if entry else "said" if point.lane == "Claims" else ""
        body = _quoted(account.Row(point.at, point.text, verb))
    body += _grounds(point, entry, transcript) if entry else ""
    flagged = f' class="flagged {point.sign.tone}"' if point.is_flag else ""
    return (
        f'<li id="{point.anchor}"{flagged}><span class="at">{point.at.line}</span>'
        f'{point.sign.icon}<span class="what">{point.caption}</span><div>{body}</div></li>'
    )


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
    return re.sub("`([^`]+)`", r"<code>\1</code>", escaped(text, _LONGEST))
