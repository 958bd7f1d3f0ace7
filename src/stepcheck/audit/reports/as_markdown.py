"""The report as Markdown, for a pull-request comment or a job summary.

Outside text stands in code spans, the one place where GitHub makes no markup, link, mention or
reference of it. Backslashes would not stop the last three.
"""

import re
from collections.abc import Iterator

from stepcheck._terminal.escaping import one_line
from stepcheck._util.words import plural
from stepcheck.audit.findings import Claim, Code, Report, Step, Transcript, is_unchecked, stands
from stepcheck.audit.reports import account
from stepcheck.audit.reports.account import Focus, summary, verdict
from stepcheck.audit.reports.wording import headline, label

MOST_BYTES = 60_000
"""GitHub takes 65,536 characters in a comment. The rest is left for what a workflow adds."""
_LAST_NOTE_BYTES = 200


def render(report: Report, focus: Focus) -> str:
    parts = [f"## stepcheck: {verdict(report)}\n\n{summary(report)}\n"]
    room = MOST_BYTES - _LAST_NOTE_BYTES - len(parts[0].encode())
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


def _items(report: Report, focus: Focus) -> Iterator[str]:
    """The weightiest come first, since the last may be left out."""
    for error in report.errors:
        yield f"- ❌ **unreadable** {code(error.path)}: {prose(error.message)}\n"
    for transcript in sorted(report.transcripts, key=lambda one: not any(map(stands, one.entries))):
        items = [f"- ⚠️ **read only in part**: {prose(text)}\n" for text in transcript.warnings]
        items += [_entry(entry, transcript) for entry in filter(focus.shows, transcript.entries)]
        if items:
            yield f"### {code(account.title(transcript))}\n\n{items[0]}"
            yield from items[1:]
    for note in account.caveats(report):
        yield f"Note: {prose(note)}.\n"


def _entry(entry: Step | Claim, transcript: Transcript) -> str:
    lines = [f"- {_sign(entry)} **{label(entry)}**: {prose(headline(entry))}"]
    for row in account.rows(entry):
        text = code(row.text + account.elsewhere(row.at))
        said = f"**{row.verb}** {text}" if row.verb else text
        lines.append(f"  - {account.position(row.at.line, transcript)}: {said}")
    if remark := account.remark(entry, transcript):
        lines.append(f"  - {prose(remark)}")
    return "\n".join([*lines, ""])


def _sign(entry: Step | Claim) -> str:
    if stands(entry):
        return "❌" if entry.code is Code.CONTRADICTED else "⚠️"
    return "❔" if is_unchecked(entry) else "▫️"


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
