"""A transcript in words: a card for each flag, and every point in order."""

import re
from collections import Counter
from itertools import groupby

from stepcheck._util.words import plural
from stepcheck.audit.findings import Claim, Step, Transcript
from stepcheck.audit.reports import account
from stepcheck.audit.reports.html.page import escaped
from stepcheck.audit.reports.html.points import Point
from stepcheck.audit.reports.wording import headline

_LONGEST = 400
_LONGEST_UNFOLDED = 5


def flag_card(point: Point, entry: Step | Claim, transcript: Transcript) -> str:
    cited = {evidence.at: to for evidence, to in zip(entry.evidence, point.evidence, strict=True)}
    rows = []
    for row in account.rows(entry):
        target = point if row.verb else cited[row.at]
        shown = _quoted(row)
        rows.append(f"<li>{_link(target, transcript)}{target.sign.icon}<div>{shown}</div></li>")
    return (
        f'<article class="flag {point.sign.tone}" id="{point.anchor}-why" tabindex="-1">'
        f'<h3><span class="badge">{point.label}</span> {_prose(headline(entry))}</h3>'
        f"<ol>{''.join(rows)}</ol><p>{_prose(account.remark(entry, transcript))}</p></article>"
    )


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
    body = _quoted(account.Row(point.at, point.text, account.verb(entry) if entry else ""))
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


def _grounds(point: Point, entry: Step | Claim, transcript: Transcript) -> str:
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
