"""A review as a pull request's comment: the verdict, what to look at first, and the rest folded.

As in the audit's Markdown, outside text stands only in code.
"""

import re
from collections.abc import Iterable, Iterator

from stepcheck._terminal.escaping import one_line
from stepcheck._util.words import plural
from stepcheck.audit.reports import overview
from stepcheck.audit.reports.account import Focus, caveats, title
from stepcheck.audit.reports.as_markdown import MOST_BYTES, cell, code, prose
from stepcheck.audit.review.model import Review
from stepcheck.audit.review.views import account
from stepcheck.audit.review.views.account import Item, Rank

_MOST_OPEN = 10  # items; every flag is shown open, even beyond these
_MOST_SPOTS = 6
_MOST_ROWS = 6
_MOST_LINES = 12
_LONGEST_LINE = 160
_LONGEST_JOB = 60
_FRAME_BYTES = 3_000  # for the verdict, the headings, and the words on what is left out
_SIGNS = {Rank.FLAG: "🚩", Rank.FAILING: "❌", Rank.UNTESTED: "⚠️", Rank.UNKNOWN: "❔"}
_FILES = "| File | State | Change | Written by |\n| --- | --- | --- | --- |\n"
_SESSIONS = "| Session | Agent | When | Asked | Record |\n| --: | --- | --- | --- | --- |\n"


def render(review: Review, focus: Focus) -> str:
    items = account.items(review, focus)
    flags = sum(item.rank is Rank.FLAG for item in items)
    # Of files with no record, the verdict and the table say all that there is.
    items = [item for item in items if item.session or item.is_annotated]
    weighty = sum(item.rank is not Rank.MINOR for item in items)
    first = max(flags, min(weighty, _MOST_OPEN))
    advice = _advice(review)
    room = _Room(MOST_BYTES - _FRAME_BYTES - len(advice.encode()))
    problems = room.fill(_problems(review), share=0.1)
    opened = room.fill(map(_item, items[:first]), share=0.7)
    sessions = room.fill(_sessions(review), share=0.3)
    files = room.fill(_files(review), share=0.7 if items[first:] else 0.95)
    notes = [f"- Note: {prose(note)}.\n" for note in caveats(review.report)]
    rest = room.fill([*map(_item, items[first:]), *notes], share=1)
    more = len(items) - first + len(notes)
    parts = [
        f"## stepcheck: {account.verdict(review)}\n",
        f"{code(review.range)}: {account.scope(review)}\n",
        problems,
        advice,
        opened and f"### Look at first\n\n{opened}",
        rest and _folded(plural(more, "more note" if opened else "note"), rest),
        files and _folded(_files_heading(review), _FILES + files),
        sessions and _folded(plural(len(review.sessions), "session"), _SESSIONS + sessions),
    ]
    return "\n".join(filter(None, parts))


class _Room:
    """Shares out the bytes of a comment, so that no one part crowds out the others."""

    def __init__(self, size: int) -> None:
        self._left = size

    def fill(self, pieces: Iterable[str], share: float) -> str:
        """As many pieces as fit in that share of what is left, and a count of the others."""
        listed, least = list(pieces), self._left * (1 - share)
        for shown, piece in enumerate(listed):
            if self._left - len(piece.encode()) < least:
                note = f"**{len(listed) - shown:,} more left out.** `--format html` holds them all."
                return "".join([*listed[:shown], f"\n{note}\n"])
            self._left -= len(piece.encode())
        return "".join(listed)


def _folded(heading: str, body: str) -> str:
    return f"<details><summary>{heading}</summary>\n\n{body}\n</details>\n"


def _problems(review: Review) -> Iterator[str]:
    for error in review.report.errors:
        help = f"  - help: {prose(error.help)}\n" if error.help else ""
        yield f"- ❌ **unreadable** {code(error.path)}: {prose(error.message)}\n{help}"
    for session in account.sessions(review).values():
        for warning in session.transcript.warnings:
            yield f"- ⚠️ **{session} was read only in part**: {prose(warning)}\n"


def _listed(paths: list[str]) -> str:
    named, rest = ", ".join(map(code, paths[:_MOST_SPOTS])), len(paths) - _MOST_SPOTS
    return f"{named} and {plural(rest, 'more file')}" if rest > 0 else named


def _advice(review: Review) -> str:
    paths = [file.path for file in review.files if file.unrecorded or not file.sessions]
    if not paths:
        return account.advice(review) and f"{account.advice(review)}\n"
    return f"> No record accounts for changes in {_listed(paths)}. {account.HOW_TO_SUPPLY}\n"


def _item(item: Item) -> str:
    sign, where = _SIGNS.get(item.rank, "💬"), _listed([str(spot) for spot in item.spots])
    lines = [f"- {sign} **{item.label}**{where and ' in '}{where} · {prose(item.headline)}"]
    if item.excerpt:
        shown = [one_line(one.expandtabs(4), _LONGEST_LINE) for one in item.excerpt[:_MOST_LINES]]
        ticks = max(map(len, re.findall("`+", "".join(shown))), default=0)
        fence = "`" * max(3, ticks + 1)
        lines += [f"  {line}" for line in (f"{fence}diff", *shown, fence)]
    # Where nobody is accused, the diff says enough.
    rows = () if item.rank is Rank.CONCERN and item.excerpt else item.rows
    for row in rows[-_MOST_ROWS:]:
        said = f"{row.verb} {code(row.text)}" if row.verb else code(account.quoted(row))
        lines.append(f"  - {item.session}, {item.position(row)}: {said}")
    if earlier := rows[:-_MOST_ROWS]:
        lines.append(f"  - and {len(earlier)} earlier, from {item.position(earlier[0])}")
    if item.remark:
        lines.append(f"  - {prose(item.remark)}")
    return "\n".join([*lines, ""])


def _files_heading(review: Review) -> str:
    return f"{plural(len(review.files), 'file')}: {account.states(review)}"


def _files(review: Review) -> Iterator[str]:
    known, doubted = account.sessions(review), account.doubted(review)
    for file in account.worst_first(review):
        state = account.DOUBTED if file.path in doubted else account.state(file)
        facts = (state, account.change(file), account.writers(file, known))
        yield f"| {' | '.join([cell(file.path), *facts])} |\n"


def _sessions(review: Review) -> Iterator[str]:
    for number, one in account.sessions(review).values():
        job = cell(one_line(overview.job(one), _LONGEST_JOB))
        facts = (str(number), cell(one.agent), account.when(one), job, cell(title(one)))
        yield f"| {' | '.join(facts)} |\n"
