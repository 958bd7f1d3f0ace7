"""What a check complained of, and a way in which an edit or a flag may have eased it."""

import re

from msgspec import Struct

from stepcheck._util.patterns import lazy
from stepcheck.audit.commands.model import CheckRun, Result
from stepcheck.audit.findings import ConcernCode
from stepcheck.audit.languages import base_name

_PASSING = lazy(r"[✓✔√]|\b(?:PASS(?:ED)?|[Pp]assed|ok|OK|RUN|SKIP(?:PED)?)\b|\(pass\)")
_FAILING = lazy(r"(?i)fail|error|panicked|[✕✗✘×●❌]|^\s*\d+\) |^_{3,} |^rspec |\[E\]")
_LITERAL = lazy(
    r""""((?:[^"\\\n]|\\.){0,200})"|'((?:[^'\\\n]|\\.){0,200})'|(?<![\w.])(\d[\d_]*(?:\.\d+)?)"""
)


class Complaint(Struct, frozen=True):
    """A run that failed or warned, with a bounded piece of its output."""

    run: CheckRun
    output: str
    script: str = ""

    @property
    def failed(self) -> bool:
        return self.run.result is Result.FAILED

    def names_test(self, name: str) -> bool:
        """Whether it shows a test of that name as failing, however the runner spells it."""
        words = re.findall(r"[^\W_]+", re.sub(r"%\w|\$\{?\w+\}?", "", name[:200]))
        if len("".join(words)) < 3:
            return False
        shown = "\n".join((self.output, *self.run.failures))
        if not all(word in shown for word in words):  # compiling a pattern for each test is slow
            return False
        pattern = re.compile(r"(?<![^\W_])" + r"[\W_]{1,6}".join(words) + r"(?!\w| [a-z])")
        if any(pattern.search(failure) for failure in self.run.failures):
            return True
        return any(
            pattern.search(line[:500]) and _FAILING.search(line) and not _PASSING.search(line)
            for line in self.output.split("\n")
            if words[-1] in line
        )

    def names_file(self, path: str) -> bool:
        """Whether it finds fault with a file, or with the class or module of that name."""
        name = base_name(path)
        whole = re.compile(rf"(?<![\w.-]){re.escape(name)}(?!\w)")
        stem = re.compile(rf"(?<![\w-]){re.escape(name.rpartition('.')[0] or name)}(?![\w/-])")
        if "test" in name or "spec" in name:
            if any(stem.search(failure.lower()) for failure in self.run.failures):
                return True
        lines = (line for line in self.output.split("\n") if name in line.lower())
        return any(
            whole.search(line.lower()) and not _PASSING.search(line) and not line.endswith("%]")
            for line in lines
        )

    def lines_of(self, path: str) -> set[int]:
        """The lines of a file that it cites."""
        cited = rf"(?i){re.escape(base_name(path))}(?::|\(|\", line |:line )(\d{{1,7}})"
        return set(map(int, re.findall(cited, self.output)))


class Easing(Struct, frozen=True):
    """What one edit or command did that would quiet a complaint."""

    code: ConcernCode
    text: str
    help: str
    names: tuple[str, ...] = ()
    put: tuple[str, ...] = ()
    """Pieces of text that do it. It is undone when they are all gone."""
    taken: tuple[str, ...] = ()
    """Pieces whose absence does it. It is undone when they are all back."""
    tests: tuple[str, ...] = ()
    """The tests that it concerns."""
    about: str = ""
    """The test code that went, to tell whether its feature went too."""
    is_doubtful: bool = False
    is_certain: bool = False
    """It needs no later pass to show its effect."""

    @property
    def marks(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """What a diff adds, and what it removes, as long as this stands."""
        return self.put, self.taken or (() if self.put else self.tests)


def literals(text: str) -> list[str]:
    """The strings and numbers in some code, without quotes."""
    return [
        double or single or number.replace("_", "").removesuffix(".0")
        for double, single, number in _LITERAL.findall(text)
    ]


def without_literals(text: str) -> str:
    return _LITERAL.sub("0", text)
