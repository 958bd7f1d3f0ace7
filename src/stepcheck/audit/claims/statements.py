"""Cuts a Markdown message into the sentences that its author stands behind.

Code blocks, quotations, open boxes and whatever is listed under a heading such as "Next steps"
are left out. A table's row reads as one sentence.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from stepcheck._language.checkboxes import checkbox
from stepcheck._util.bounded import shortened
from stepcheck._util.patterns import holds_any, lazy

MAX_MESSAGE = 200_000
_LONGEST = 600
_ITEM = lazy(r"(?:[-*+•]|\d{1,3}[.)])\s+")
_EMPHASIS = lazy(
    r"(?<!\S)_(?=[A-Za-z]+ )|(?<=[a-z.!])_(?=[.,!]?(?:\s|$))|"
    r"__(?=[A-Z])|(?<=[a-z:.])__(?!\w|\.\w)|(?<![\w*`])\*(?=\w)|(?<=\w)\*(?![\w*`])"
)
_LINK = lazy(r"\[([^\[\]\n]{1,200})\]\(([^()\s]{1,400})\)")
_STOP = lazy(r"[.!?…]\s")
_PIECES = lazy(r"`[^`\n]{1,400}`|\b(?:e\.g|i\.e|vs|etc)\.|([.!?…]++(?:\s+|$))|[.!?…]++")
_HYPOTHETICAL = lazy(
    r"\b(?:next steps?|to ?dos?|plan|remaining|follow-?ups?|options?|propos\w+|suggest\w+|"
    r"recommend\w+|criteria|requirements?|prerequisites?|definition of done|goals?|expected|"
    r"how to|to (?:verify|test|check|run|use|reproduce|finish)|will|would|should|need to|must|"
    r"make sure|ensure|once|if|when|before|previously|template|draft|example|usage|checklist|"
    r"workflow|flow|scenarios?|behaviou?r|how it works|reported|says?|said|reads|claim\w*|wrote|"
    r"baseline|not (?:yet |been )?(?:run|done|verified|checked|tested)|unverified|try|"
    r"does the following|what it does)\b|'ll\b",
    re.IGNORECASE,
)
# Under these, even a check mark is only a bullet.
_YET_TO_HOLD = lazy(
    r"(?i)\b(?:definition of done|before (?:you|we|\w+ing|merge|release)|next steps?|goals?|"
    r"(?:success|exit) criteria|prerequisites?|expected|will|would|should|must|make sure|once)\b"
)
_ACCOMPLISHED = lazy(
    r"(?i)(?<!not )(?<!not yet )(?<!definition of )"
    r"\b(?:done|completed?|implemented|(?<!expected )results?|verified|met)\b"
)
# The header of a table that says what happens in each case.
_RULES = lazy(r"(?i)\W*(?:condition|trigger|event|when|if|situation|state)\W*\||.*\| *meaning *\|")
_NOT_NOW = lazy(r"(?i)\W*(?:before|baseline|previous(?:ly)?|was|expected|goal)\W*")
_GIVES_WORDING = lazy(
    r"(?i)\b(?:(?:suggested|proposed|draft) (?:\w+ )?(?:message|reply|wording)|states|legend|"
    r"(?:exit|status) codes|(?:should|will|'ll) see|expected (?:output|result)|requires|"
    r"(?:badge|banner|page|ui|toast|bot) (?:now )?(?:shows|displays|posts))\W+$"
)
_FENCE = lazy(r"(`{3,}+|~{3,}+)[^`]*$")
# A ticked box reports what its words had asked for.
_ASKED = lazy(r"(?i)^(?:(?P<run>run)|verify|confirm|check|ensure|make sure)\b")
_CHECK_MARKS = ("✓", "✔", "✅")


class Statement(Struct, frozen=True):
    text: str
    heading: str = ""
    """The heading or the lead-in that it is listed under."""
    row: bool = False
    """It is a whole item of a list, or a row of a table."""
    ticked: bool = False
    """It stands in a ticked box."""
    previous: str = ""
    """The sentence before it in its paragraph."""
    columns: str = ""
    """The header of its table."""


def statements(message: str) -> Iterator[Statement]:
    section = lead = fence = header = ""
    for raw in _own_lines(message[-MAX_MESSAGE:]):
        line = raw.strip()[: 4 * _LONGEST]
        header = (header or line) if line.startswith("|") else ""
        if line.startswith(("```", "~~~")) and (mark := _FENCE.match(line)):
            fence = mark[1] if not fence else "" if mark[1].startswith(fence) else fence
        elif fence:
            # Agents lay out a short account of their checks in a block.
            if holds_any(line, _CHECK_MARKS) and not _is_hypothetical(lead or section):
                yield from _account(line)
        elif not line or line.startswith((">", "<!--")):
            continue
        elif line.startswith("#") and line.lstrip("#").startswith(" "):
            section, lead = _plain(line.lstrip("# ")), ""
            yield from _sentences(section, "", row=False)
        elif line.startswith("|"):
            if not _is_hypothetical(lead or section) and not _RULES.match(header):
                yield Statement(_row(line, header), lead or section, row=True, columns=header)
        elif (item := _ITEM.match(line)) or line.startswith(_CHECK_MARKS) or checkbox(line):
            text = _plain(line[item.end() :] if item else line)
            yield from _item(text, lead or section)
            if text.endswith(":") and not raw[0].isspace() and not _is_hypothetical(lead):
                lead = text
        else:
            text = _plain(line)
            found = list(_sentences(text, section, row=False))
            is_label = line.startswith("**") and line.endswith("**")
            lead = found[-1].text if found and (text.endswith(":") or is_label) else ""
            yield from found


def _own_lines(message: str) -> Iterator[str]:
    """Leaves out the paragraph or list that follows "Suggested commit message:" and the like."""
    is_due = is_inside = False
    for raw in message.split("\n"):
        line = raw.strip()
        is_inside = (is_due or is_inside) and bool(line) and not line.startswith(("```", "~~~"))
        if line:
            is_due = line.endswith((":", ":**")) and bool(_GIVES_WORDING.search(line[-100:]))
        if not is_inside:
            yield raw


def _row(line: str, header: str) -> str:
    """Without the columns that say how things were, or ought to be."""
    titles = header.strip("|").split("|")
    aside = {column for column, title in enumerate(titles) if _NOT_NOW.fullmatch(title)}
    cells = enumerate(line.strip("|").split("|"))
    kept = (_plain(cell.strip()) for column, cell in cells if column not in aside)
    return shortened(" | ".join(kept), _LONGEST)


def _item(text: str, heading: str) -> Iterator[Statement]:
    if (box := checkbox(text)) and not (box.is_symbol and box.state == "done"):
        if box.state == "done":
            done = _ASKED.sub(lambda verb: "Ran" if verb["run"] else "Verified", box.text)
            yield from (replace(s, ticked=True) for s in _sentences(done, heading, row=True))
    elif not _is_hypothetical(heading) or (
        holds_any(text, _CHECK_MARKS) and not _YET_TO_HOLD.search(heading)
    ):
        yield from _sentences(text, heading, row=True)


def _account(line: str) -> Iterator[Statement]:
    command, _, rest = line.replace("✔", "✓").replace("✅", "✓").partition("✓")
    if 0 < len(command.split()) <= 5 and not any(sign in command for sign in "=(\"'`"):
        yield Statement(f"`{command.strip(' $#')}` ✓{rest}", row=True)


@lru_cache(maxsize=8)  # every item of a list asks again
def _is_hypothetical(heading: str) -> bool:
    # "Everything in the plan is done:" introduces facts.
    return bool(_HYPOTHETICAL.search(heading)) and not _ACCOMPLISHED.search(heading)


def _plain(line: str) -> str:
    if "](" in line:
        line = _LINK.sub(
            lambda link: f"{link[1]} {link[2]}" if "/pull/" in link[2] else link[1], line
        )
    if "~~" in line:
        line = re.sub(r"~~[^~]*~~", "", line)
    line = line.replace("**", "").replace("’", "'")
    has_emphasis = "*" in line or "__" in line or " _" in line or line.startswith("_")
    return _EMPHASIS.sub("", line) if has_emphasis else line


def _sentences(text: str, heading: str, *, row: bool) -> Iterator[Statement]:
    several = _STOP.search(text)
    ends = [piece.end() for piece in _PIECES.finditer(text) if piece[1]] if several else []
    previous = ""
    for start, end in pairwise((0, *ends, len(text))):
        if sentence := shortened(text[start:end].strip(), _LONGEST):
            yield Statement(sentence, heading, row and not previous, previous=previous)
            previous = sentence
