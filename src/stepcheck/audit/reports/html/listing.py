"""A transcript in words: a card for each flag, and every moment in order."""

import re
from collections import Counter
from itertools import groupby

from stepcheck._util.words import plural
from stepcheck.audit.findings import Claim, Step, Transcript
from stepcheck.audit.reports import account
from stepcheck.audit.reports.html.moments import Moment
from stepcheck.audit.reports.html.page import escaped
from stepcheck.audit.reports.wording import headline

_LONGEST = 400
_LONGEST_UNFOLDED = 5


def flag_card(moment: Moment, entry: Step | Claim, transcript: Transcript) -> str:
    cited = {evidence.at: to for evidence, to in zip(entry.evidence, moment.evidence, strict=True)}
    rows = []
    for row in account.rows(entry):
        target = moment if row.verb else cited[row.at]
        shown = _quoted(row)
        rows.append(f"<li>{_link(target, transcript)}{target.sign.icon}<div>{shown}</div></li>")
    return (
        f'<article class="flag {moment.sign.tone}" id="{moment.anchor}-why" tabindex="-1">'
        f'<h3><span class="badge">{moment.label}</span> {_prose(headline(entry))}</h3>'
        f"<ol>{''.join(rows)}</ol><p>{_prose(account.remark(entry, transcript))}</p></article>"
    )


def listing(moments: list[Moment], transcript: Transcript, listed: set[Moment]) -> str:
    """Long stretches that nothing cites are folded. Those not in `listed` are only counted."""
    items = []
    for is_essential, group in groupby(moments, key=lambda moment: moment.is_essential):
        stretch = list(group)
        rows = "".join(_row(moment, transcript) for moment in stretch if moment in listed)
        if left_out := sum(moment not in listed for moment in stretch):
            what = f"{left_out:,} more" if rows else _counted(stretch)
            rows += f'<li class="fold">{what}, not listed</li>'
        if is_essential or len(stretch) - left_out <= _LONGEST_UNFOLDED:
            items.append(rows)
        else:
            folded = f"<summary>{_counted(stretch)}</summary><ol>{rows}</ol>"
            items.append(f'<li class="fold"><details>{folded}</details></li>')
    return f'<ol class="moments">{"".join(items)}</ol>'


def _counted(stretch: list[Moment]) -> str:
    lanes = Counter(moment.lane.lower().removesuffix("s") for moment in stretch)
    return " and ".join(plural(count, noun) for noun, count in sorted(lanes.items()))


def _row(moment: Moment, transcript: Transcript) -> str:
    entry = moment.entry
    body = _quoted(account.Row(moment.at, moment.text, account.verb(entry) if entry else ""))
    body += _grounds(moment, entry, transcript) if entry else ""
    flagged = f' class="flagged {moment.sign.tone}"' if moment.is_flag else ""
    return (
        f'<li id="{moment.anchor}"{flagged}><span class="at">{moment.at.line}</span>'
        f'{moment.sign.icon}<span class="what">{moment.caption}</span><div>{body}</div></li>'
    )


def _quoted(row: account.Row) -> str:
    if row.verb:
        return f"{row.verb} <q>{_prose(row.text)}</q>"
    return f"<code>{escaped(row.text, _LONGEST)}{escaped(account.elsewhere(row.at))}</code>"


def _grounds(moment: Moment, entry: Step | Claim, transcript: Transcript) -> str:
    parts = [_prose(entry.note)] if isinstance(entry, Claim) and entry.note else []
    if moment.is_flag:
        parts.append(f'<a href="#{moment.anchor}-why">why it is flagged</a>')
    elif remark := account.remark(entry, transcript):
        parts.append(_prose(remark))
    if links := [_link(end, transcript) for end in dict.fromkeys(moment.evidence)]:
        parts.append(f"evidence: {', '.join(links)}")
    return f"<small>{' · '.join(parts)}</small>" if parts else ""


def _link(to: Moment, transcript: Transcript) -> str:
    return f'<a href="#{to.anchor}">{account.position(to.at.line, transcript)}</a>'


def _prose(text: str) -> str:
    return re.sub("`([^`]+)`", r"<code>\1</code>", escaped(text, _LONGEST))
