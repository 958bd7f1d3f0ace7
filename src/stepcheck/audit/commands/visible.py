"""Which part of a call's output is each command's, and what its filters let through."""

import re
from bisect import bisect_left
from functools import cached_property

from stepcheck._util.patterns import lazy
from stepcheck.audit.commands.script import Command
from stepcheck.audit.commands.wrappers import Argv

KEEPS_LAST_LINES = frozenset({"tail", "cat", "tee"})
_GREPS = frozenset({"grep", "egrep", "rg"})
_MOST_MARKS = 40  # each costs a search of the output
_STATUS = lazy(r"\d{1,3}")
_ALTERNATIVES = lazy(r"\\?\|")
_LITERAL = lazy(r"[\w :;,'/=<>@#%!-]+")
_FAILURE_WORDS = lazy(r"(?i)fail|error|panic|issue|problem")
_SHOWS_NEIGHBOURS = lazy(r"-[a-zA-Z]{0,5}[ABC]\d*|--\w{0,6}-?context.*")
_HIDES_LINES = lazy(r"-[a-zA-Z]{0,5}[clLqom][a-zA-Z0-9]{0,5}|--.*")


def said_by(command: Command) -> str:
    """The line that an `echo` or a `printf` prints, with `$?` for a status."""
    if command.argv[0] not in ("echo", "printf") or command.writes or len(command.argv) == 1:
        return ""
    name, *words = command.argv
    if name == "printf":
        words = [re.sub("%[ds]", "$?", words[0]) if words[1:] == ["$?"] else words[0]]
    text = " ".join(words[words[0] in ("-e", "-n") :])[:200]
    return text.replace("\\n", "\n").strip("\n")


def echoes_in(output: str, before: str, after: str, *, has_status: bool) -> list[str]:
    """The status in each line that reads `before`, a status and `after`; or else empty texts.

    A pattern for each echo would take longer to compile than this takes to search.
    """
    text, opening, closing = f"\n{output}\n", f"\n{before}", f"{after}\n"
    seen, at = [], -1
    while (at := text.find(opening, at + 1)) >= 0:
        start = end = at + len(opening)
        if has_status and (status := _STATUS.match(text, start)):
            end = status.end()
        if (end > start) == has_status and text.startswith(closing, end):
            seen.append(text[start:end])
            at = end + len(after) - 1
    return seen


class Sections:
    """A call's output, cut at the lines that its script echoed between commands."""

    def __init__(self, commands: list[Command], output: str) -> None:
        self._commands, self._output = commands, output
        self._flattened: dict[int, str] = {}

    @cached_property
    def _cuts(self) -> tuple[list[int], list[str]]:
        """The positions of the echoes that were found, and the text around them."""
        said = [(i, said_by(c)) for i, c in enumerate(self._commands) if not c.optional]
        marks, texts, rest = [], [], f"\n{self._output}\n"
        for index, text in [pair for pair in said if pair[1]][:_MOST_MARKS]:
            fixed, variable, _ = text.partition("$")
            start = rest.find(f"\n{fixed}" if variable else f"\n{fixed}\n") if fixed else -1
            if start >= 0:
                marks.append(index)
                texts.append(rest[:start])
                rest = rest[rest.index("\n", start + 1 + len(fixed)) :]
        return marks, [*texts, rest]

    @property
    def texts(self) -> list[str]:
        return self._cuts[1]

    def number(self, index: int) -> int:
        return bisect_left(self._cuts[0], index)

    def of(self, index: int) -> str:
        """What the command printed, with what its neighbours did if no echo parts them."""
        return self.texts[self.number(index)]

    def could_hold(self, index: int, line: str) -> bool:
        """Whether the command could have put this line, its spaces collapsed, where it stands."""
        if not all(_may_keep(argv, line) for argv in self._commands[index].filters):
            return False
        if not self._cuts[0]:
            return True
        number = self.number(index)
        if number not in self._flattened:
            self._flattened[number] = " ".join(self.of(index).split())
        return line in self._flattened[number]


def _sought(argv: Argv) -> list[str]:
    """The alternatives that a grep looks for, without their anchors and brackets."""
    patterns = (word for word in argv[1:] if not word.startswith("-"))
    return [part.strip("^$() ") for word in patterns for part in _ALTERNATIVES.split(word)]


def _is_inverted(argv: Argv) -> bool:
    return any(word[:1] == "-" and word[1:2] != "-" and "v" in word for word in argv)


def _may_keep(argv: Argv, line: str) -> bool:
    if argv[0] not in _GREPS or _is_inverted(argv) or any(map(_SHOWS_NEIGHBOURS.fullmatch, argv)):
        return True
    return any(not _LITERAL.fullmatch(p) or p.lower() in line.lower() for p in _sought(argv))


def window(command: Command) -> int | None:
    """The most lines that `head` and `tail` leave of its output."""
    cutters = (" ".join(argv) for argv in command.filters if argv[0] in ("head", "tail"))
    return min((int((re.findall(r"\d{1,6}", w) or ["10"])[0]) for w in cutters), default=None)


def shares_a_filter(commands: list[Command], index: int) -> bool:
    """As `a` and `b` do in `(a; b) | tail`."""
    filters = commands[index].filters
    following = tuple(command.argv for command in commands[index + 1 : index + 1 + len(filters)])
    before = commands[index - 1].filters if index else ()
    return following != filters or (bool(filters) and before[-1:] == filters[-1:])


def shows_complaints(command: Command, *, says_error: bool) -> bool:
    """Whether a complaint would get through its filters.

    `says_error`: each of the program's complaints holds the word "error".
    """
    for argv in command.filters:
        if argv[0] in KEEPS_LAST_LINES or argv[0] in ("head", "sort", "uniq"):
            continue
        if argv[0] not in _GREPS or any(map(_HIDES_LINES.fullmatch, argv[1:])):
            return False
        sought = _sought(argv)
        if _is_inverted(argv):
            # A pattern with a path in it may hide the very findings.
            if any(
                _FAILURE_WORDS.search(p) or not _LITERAL.fullmatch(p) or "/" in p for p in sought
            ):
                return False
        elif not (says_error and _seeks_errors(argv, command)):
            return False
    return not command.writes and not command.drops_errors


def _seeks_errors(argv: Argv, command: Command) -> bool:
    """Only Rust's compiler starts a line with the word."""
    is_anchored = any("^" in word for word in argv)
    return "error" in _sought(argv) and (not is_anchored or command.argv[0] == "cargo")


def hides_failures(argv: Argv) -> bool:
    """As `grep ^ok` and `grep -v FAIL` do."""
    return argv[0] in _GREPS and ("fail" in " ".join(argv).lower()) == _is_inverted(argv)
