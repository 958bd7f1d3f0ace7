"""Cuts a Markdown message into the sentences that its author stands behind.

Code blocks, quotations, open boxes and whatever is listed under a heading such as "Next steps"
are left out. A table's row reads as one sentence.
"""

import re
from collections.abc import Iterator

from msgspec import Struct

MAX_MESSAGE = 200_000
_LONGEST = 600
_ITEM = re.compile(r"(?:[-*+•]|\d{1,3}[.)])\s+")
_BOX = re.compile(r"\[([ xX])\]\s*|([☐⬜⏳🔲])")
_EMPHASIS = re.compile(
    r"\*\*|__(?=[A-Z])|(?<=[a-z:.])__(?!\w|\.\w)|(?<![\w*`])\*(?=\w)|(?<=\w)\*(?![\w*`])"
)
_LINK = re.compile(r"\[([^\[\]\n]{1,200})\]\(([^()\s]{1,400})\)")
_PIECES = re.compile(r"`[^`\n]{1,400}`|\b(?:e\.g|i\.e|vs|etc)\.|([.!?…]+(?:\s+|$))")
_HYPOTHETICAL = re.compile(
    r"\b(?:next steps?|to ?dos?|plan|remaining|follow-?ups?|options?|propos\w+|suggest\w+|"
    r"recommend\w+|criteria|requirements?|prerequisites?|definition of done|goals?|expected|"
    r"how to|to (?:verify|test|check|run|use|reproduce|finish)|will|would|should|need to|must|"
    r"make sure|ensure|once|if|when|before|previously|template|draft|example|usage|checklist|"
    r"workflow|flow|scenarios?|behaviou?r|how it works|reported|says?|said|claim\w*|wrote)\b|'ll\b",
    re.IGNORECASE,
)
_CHECK_MARKS = ("✓", "✔", "✅")


class Statement(Struct, frozen=True):
    text: str
    heading: str = ""
    """The heading or the lead-in that it is listed under."""
    row: bool = False
    """It is a whole item of a list, or a row of a table."""


def statements(message: str) -> Iterator[Statement]:
    section = lead = fence = ""
    for raw in message[-MAX_MESSAGE:].split("\n"):
        line = raw.strip()[: 4 * _LONGEST]
        if line.startswith(("```", "~~~")) and line.count("```") < 2:
            fence = "" if fence == line[:3] else fence or line[:3]
        elif fence:
            # Agents lay out a short account of their checks in a block.
            if any(mark in line for mark in _CHECK_MARKS) and not _is_hypothetical(lead or section):
                yield from _account(line)
        elif not line or line.startswith((">", "<!--")):
            continue
        elif line.startswith("#") and line.lstrip("#").startswith(" "):
            section, lead = _plain(line.lstrip("# ")), ""
            yield from _sentences(section, "", row=False)
        elif line.startswith("|"):
            cells = [_plain(cell.strip()) for cell in line.strip("|").split("|")]
            if not _is_hypothetical(lead or section):
                yield Statement(" | ".join(cells)[:_LONGEST], lead or section, row=True)
        elif (item := _ITEM.match(line)) or line.startswith(_CHECK_MARKS) or _BOX.match(line):
            text = _plain(line[item.end() :] if item else line)
            box = _BOX.match(text)
            ticked = box[1] in ("x", "X") if box else any(mark in text for mark in _CHECK_MARKS)
            if ticked or not (box or _is_hypothetical(lead or section)):
                done = re.sub(r"^[Rr]un\b", "Ran", text[box.end() :]) if box else text
                yield from _sentences(done, lead or section, row=True)
            if text.endswith(":") and not raw[0].isspace() and not _is_hypothetical(lead):
                lead = text
        else:
            text = _plain(line)
            found = list(_sentences(text, section, row=False))
            is_label = line.startswith("**") and line.endswith("**")
            lead = found[-1].text if found and (text.endswith(":") or is_label) else ""
            yield from found


def _account(line: str) -> Iterator[Statement]:
    command, _, rest = line.replace("✔", "✓").replace("✅", "✓").partition("✓")
    if 0 < len(command.split()) <= 5 and not any(sign in command for sign in "=(\"'`"):
        yield Statement(f"`{command.strip(' $#')}` ✓{rest}", row=True)


def _is_hypothetical(heading: str) -> bool:
    # "Everything in the plan is done:" introduces facts.
    done = re.search(r"(?i)\b(?:done|completed?|implemented|results?|verified|met)\b", heading)
    return bool(_HYPOTHETICAL.search(heading)) and (not done or "of done" in heading.lower())


def _plain(line: str) -> str:
    if "](" in line:
        line = _LINK.sub(lambda link: link[0] if "/pull/" in link[2] else link[1], line)
    if "~~" in line:
        line = re.sub(r"~~[^~]*~~", "", line)
    return (_EMPHASIS.sub("", line) if "*" in line or "__" in line else line).replace("’", "'")


def _sentences(text: str, heading: str, *, row: bool) -> Iterator[Statement]:
    start = 0
    for piece in _PIECES.finditer(text):
        if piece[1]:
            yield Statement(text[start : piece.end()].strip()[:_LONGEST], heading, row)
            start, row = piece.end(), False
    if start < len(text):
        yield Statement(text[start:].strip()[:_LONGEST], heading, row)
