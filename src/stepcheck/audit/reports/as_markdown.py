"""The report as Markdown, for a pull-request comment or a job summary.

Outside text stands in code spans, the one place where GitHub makes no markup, link, mention or
reference of it. Backslashes would not stop the last three.
"""

import re
from collections.abc import Iterator

from msgspec.structs import astuple

from stepcheck._terminal.escaping import one_line
from stepcheck._util.words import plural
from stepcheck.audit.findings import Code, Report, Transcript
from stepcheck.audit.reports import account, overview
from stepcheck.audit.reports.account import Entry, Focus, summary, verdict
from stepcheck.audit.reports.wording import headline, label

MOST_BYTES = 60_000
"""GitHub takes 65,536 characters in a comment. The rest is left for what a workflow adds."""
_LAST_NOTE_BYTES = 200
_MOST_OPENING_BYTES = 20_000  # the rest is for the flags
_LONGEST_JOB = 60


def render(report: Report, focus: Focus) -> str:
    parts = [f"## stepcheck: {verdict(report)}\n\n{summary(report)}\n"]
    if sessions := account.worst_first(report):
        parts.append(_opening(_table(sessions) if sessions[1:] else _receipt(sessions[0])))
    room = MOST_BYTES - _LAST_NOTE_BYTES - len("\n".join(parts).encode())
    items = list(_items(report, focus))
    for shown, item in enumerate(items):
        room -= len(item.encode()) + 1
        if room < 0:
            parts.append(
                f"**{plural(len(items) - shown, 'more item')} left out** to stay under "
                f"{MOST_BYTES:,} bytes. `--format html` and `--format json` hold them all.\n"
            )
            break
        parts.append(item)
    return "\n".join(parts)


def _opening(rows: list[str]) -> str:
    room = _MOST_OPENING_BYTES
    for shown, row in enumerate(rows):
        room -= len(row.encode()) + 1
        if room < 0:
            rest = f"**{plural(len(rows) - shown, 'more row')} left out.**"
            return "\n".join([*rows[:shown], "", rest, ""])
    return "\n".join([*rows, ""])


def _table(sessions: list[Transcript]) -> list[str]:
    rows = ["When | Agent | Asked | Files | State | Delivery | Flags | Notes | Gaps"]
    rows.append("--- | --- | --- | --: | --- | --- | --: | --: | --:")
    for one in sessions:
        outcome, counts = one.outcome, account.counts(one)
        job = cell(one_line(overview.job(one), _LONGEST_JOB))
        work = (len(outcome.files), outcome.state, account.delivery(outcome))
        row = (overview.when(one), cell(one.agent), job, *work, *astuple(counts))
        rows.append(" | ".join(map(str, row)))
    return [f"| {row} |" for row in rows]


def _receipt(transcript: Transcript) -> list[str]:
    outcome = transcript.outcome
    paths, rest = overview.files(transcript, every=False)
    facts = {
        "asked": transcript.asked and code(overview.job(transcript)),
        "state": f"{outcome.state}: {prose(outcome.why)}",
        "files": f"{', '.join(map(code, paths))} {rest}".strip(),
        **{
            str(check.kind): f"{overview.standing(check, transcript)}: {code(check.run.summary)}"
            for check in outcome.checks
        },
        "delivery": account.delivery(outcome),
    }
    return [f"- **{name}** {text}" for name, text in facts.items() if text]


def _items(report: Report, focus: Focus) -> Iterator[str]:
    """The weightiest come first, since the last may be left out."""
    for error in report.errors:
        yield f"- ❌ **unreadable** {code(error.path)}: {prose(error.message)}\n"
    for transcript in account.worst_first(report):
        items = [f"- ⚠️ **read only in part**: {prose(text)}\n" for text in transcript.warnings]
        shown = filter(focus.shows, account.entries(transcript))
        items += [_entry(entry, transcript) for entry in shown]
        for gap in transcript.gaps:
            place = account.position(gap.at.line, transcript)
            items.append(f"- ▫️ **gap** on {place}: {code(gap.text)}\n")
        if items:
            yield f"### {code(account.title(transcript))}\n\n{items[0]}"
            yield from items[1:]
    for note in account.caveats(report):
        yield f"Note: {prose(note)}.\n"


def _entry(entry: Entry, transcript: Transcript) -> str:
    lines = [f"- {_sign(entry)} **{label(entry)}**: {prose(headline(entry))}"]
    for row in account.rows(entry):
        text = code(row.text + account.elsewhere(row.at))
        said = f"**{row.verb}** {text}" if row.verb else text
        lines.append(f"  - {account.position(row.at.line, transcript)}: {said}")
    if remark := account.remark(entry, transcript):
        lines.append(f"  - {prose(remark)}")
    return "\n".join([*lines, ""])


def _sign(entry: Entry) -> str:
    if account.is_flag(entry):
        return "❌" if entry.code is Code.CONTRADICTED else "⚠️"
    return "❔" if account.is_unknown(entry) else "▫️"


_LONGEST = 240
_PLAIN_WORD = re.compile(r"\(?(?:[A-Za-z]+(?:['-][a-z]+)*|[0-9]{1,6})\)?[,.:;]?")
_QUOTED_OR_WORD = re.compile(r"`([^`]+)`([,.:;]?)(?!\S)|\S+")


def code(text: str) -> str:
    # GitHub does not take a fence of more than 80 backticks for one.
    text = re.sub("`{4,}", "```", one_line(text, _LONGEST)).strip() or " "
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"{fence}{text}{fence}"


def cell(text: str) -> str:
    """Outside text for a table's cell.

    A bar ends a table's cell even inside a code span, and dialects differ on how to stop it.
    """
    return code(text.replace("|", r"\x7c"))


def prose(text: str) -> str:
    """Our own sentence, which may quote the transcript: all but plain words become code."""
    words = []
    for match in _QUOTED_OR_WORD.finditer(one_line(text, 2 * _LONGEST)):
        if match[1]:
            words.append(code(match[1]) + match[2])
        elif _PLAIN_WORD.fullmatch(match[0]):
            words.append(match[0])
        else:
            word = match[0].removesuffix(",")
            words.append(code(word) + match[0][len(word) :])
    return " ".join(words)
