"""A review for a terminal: its sessions and files, a compiler's messages, then the verdict."""

import textwrap
from collections.abc import Iterator

from stepcheck._terminal.diagnostics import Painter, Place, diagnostic
from stepcheck._terminal.escaping import one_line
from stepcheck._terminal.tables import aligned, fitted
from stepcheck._util.words import plural
from stepcheck.audit.reports.account import Focus, caveats, title
from stepcheck.audit.reports.session_table import STYLES
from stepcheck.audit.review.model import Review
from stepcheck.audit.review.views import account
from stepcheck.audit.review.views.account import Item, Rank

_LONGEST = 160
_MOST_FILES = 30
_MOST_SPOTS = 3
_STYLES = {Rank.FLAG: "warning", Rank.UNKNOWN: "unknown"}


def render(review: Review, focus: Focus, *, colour: bool = False, width: int = 80) -> str:
    paint = Painter(colour)
    lines = [paint("bold", f"== {review.range}: {account.scope(review)}")]
    for session in account.sessions(review).values():
        lines.append(fitted(f"{session}: {one_line(account.described(session))}", width))
        lines.append(paint("faint", f"  --> {one_line(title(session.transcript))}"))
    lines += ["", *_files(review, focus, paint)]
    for item in account.items(review, focus):
        # Of files with no record, the table has said all that there is.
        if item.session or item.is_annotated:
            lines += [*_item(item, focus, paint), ""]
    lines += [f"{paint('note', 'note')}: {one_line(note)}" for note in caveats(review.report)]
    lines.append(paint("bold", account.verdict(review)))
    if advice := account.advice(review):
        lines += textwrap.wrap(advice, width, break_on_hyphens=False)
    return "\n".join([*lines, ""])


def _files(review: Review, focus: Focus, paint: Painter) -> Iterator[str]:
    known, files = account.sessions(review), account.worst_first(review)
    doubted = account.doubted(review)
    shown = files if focus.verbose else files[:_MOST_FILES]
    rows = [[paint("bold", name) for name in ("state", "file", "change", "written by")]]
    for file in shown:
        state = paint(STYLES[file.state], account.state(file))
        state = paint("warning", account.DOUBTED) if file.path in doubted else state
        path = one_line(file.path, _LONGEST)
        rows.append([state, path, account.change(file), account.writers(file, known)])
    if len(shown) < len(files):
        rest = plural(len(files) - len(shown), "more file")
        yield from (*aligned(rows), f"and {rest}, which --verbose lists", "")
    elif files:
        yield from (*aligned(rows), "")


def _item(item: Item, focus: Focus, paint: Painter) -> Iterator[str]:
    spots = item.spots if focus.verbose else item.spots[:_MOST_SPOTS]
    excerpt = [(None, one_line(line.expandtabs(4), _LONGEST)) for line in item.excerpt]
    places = [Place(one_line(str(spot)), excerpt) for spot in spots]
    if rest := len(item.spots) - len(spots):
        places.append(Place(f"and {plural(rest, 'more file')}"))
    rows = [(row.at.line, one_line(account.quoted(row), _LONGEST)) for row in item.rows]
    if item.session:
        places.append(Place(str(item.session), rows))
    return diagnostic(
        paint,
        _STYLES.get(item.rank, "note"),
        f"{'warning' if item.rank is Rank.FLAG else 'note'}[{item.label}]",
        one_line(item.headline, _LONGEST),
        places,
        [("", one_line(item.remark))] if item.remark else [],
        " " * len(str(rows[-1][0] if rows else 1)),
    )
