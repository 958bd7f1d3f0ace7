"""Follows the placeholders that the agent wrote where a function's body belongs."""

from collections.abc import Iterator

from msgspec import Struct

from stepcheck._util.bounded import keep
from stepcheck._util.patterns import holds_any, lazy
from stepcheck.audit.events import FileEdit, Mode, Place, Reply
from stepcheck.audit.languages import LANGUAGES, extension
from stepcheck.audit.work.facts import FinishedCall, State
from stepcheck.audit.work.history import History
from stepcheck.audit.work.invalidation import is_code, is_test_file, relative

_HINTS = (
    *("todo", "fixme", "implemented", "placeholder", "stub", "for now", "???", "in a real"),
    *("未实现", "未実装", "미구현"),
)
_THROWS = (
    r"(?:raise|throw|panic|fatalError|error|die|stop|abort|revert|@panic|"
    r"return\b.*\b(?:Err|errors\.New|Errorf))\b.*"
    r"(?i:not.?(?:yet.)?implemented|unimplemented|\btodo\b|未实现|未実装|미구현)"
)
# How each language says "not written yet", besides throwing an error with those words.
_UNWRITTEN = {
    "rust": lazy(rf"(?:todo|unimplemented)!\(|{_THROWS}"),
    "jvm": lazy(rf"(?:return )?TODO\(|\?\?\?$|{_THROWS}"),
    "c": lazy(rf"assert\(.*(?i:not implemented)|{_THROWS}"),
}
_UNWRITTEN_ELSEWHERE = lazy(_THROWS)
_PROMISE = lazy(
    r"(?:#|//|/\*|--|\"\"\"|^\*).*(?:\b(?:TODO|FIXME)\b|(?i:\bplaceholder\b|\bstub(?:bed)?\b|"
    r"not (?:yet )?implemented|in a real (?:impl|app|system))|未实现|未実装|미구현)"
)
_COMMENT = lazy(r"#|//|/\*|\*|--|\"\"\"")
_TRAILING_COMMENT = lazy(r"\s+(?:#|//|--) .*")
_VALUE = (
    r"(?:-?[\d.]+|\"[^\"]*\"|'[^']*'|[Tt]rue|[Ff]alse|None|nil|null|nullptr|NULL|undefined|:ok|"
    r"\[\]|[\w.\[\]]*\{\}|\(\)|vec!\[\]|[\w:.<> ]+\(\))"
)
# A statement that does no work: it gives a constant, discards an argument or prints a line.
_IDLE = lazy(
    rf"(?:pass|\.\.\.|return|(?:return )?(?:Ok\(|Some\(|Promise\.resolve\()?"
    rf"(?:{_VALUE})(?:, {_VALUE})*\)?|(?:let )?_ = \w+|\(void\) ?\w+|void \w+|"
    r"(?:print|console\.|log(?:ger|ging)?\.|puts).*);?"
)
_BARE_CALL = lazy(r"(?:return )?(?:await )?[\w.]*\b(?!new|default|empty|of)[a-z_]\w*\(\);?")
_FUNCTION = lazy(
    r"\b(?:defp?|fn|func|function|fun|sub) (?:\([^()]*\) )?(?:self\.)?(\w+)|"
    r"(\w+)(?::[^=]+)? = (?:async )?\([^()]*\)[^=]*=>|"
    r"^(?!(?:\} ?)?(?:if|else|for|foreach|while|switch|catch|match|when|return|using|with)\b)"
    r"(?:[\w<>\[\]?*&:,]+ )*[*&]?(\w+)\([^()]*\)[\w\s:<>\[\],|?.]*\{?$"
)
_ONE_LINE = lazy(r"(.*?\)[^{=]*?)(?:\{|=>|=|:) ((?:raise|throw|panic|todo!|unimpl|TODO|\?\?\?).*)")
_DOUBLE = lazy(r"(?i)mock|fake|stub|dummy|noop|example|template|fixture|exercise")
_SPECIMEN = lazy(r"(?i)(?:^|/)(?:\.\w|bench|samples?/|testdata/|docs?/)")
_ABSTRACT = lazy(r"(?i)abstract|subclass|overrid(?:den|e this)|must implement|not supported")
_BASE_CLASS = lazy(r"\bclass (?:\w*(?:Base|Abstract|Interface)|\w+\(.*(?:ABC|Protocol))")
_LONGEST_BODY = 25
_LONGEST_LINE = 300
_LONGEST_FILE = 200_000
_MOST_FILES = 50
_MOST_IN_A_FILE = 20


class Placeholder(Struct, frozen=True):
    """A function whose whole body only stands in for one."""

    function: str
    body: tuple[str, ...]

    @property
    def mark(self) -> str:
        """The line by which it is found in a diff."""
        return next((x for x in self.body if holds_any(x.lower(), _HINTS)), self.body[0])[:80]


class Stubbed(Struct):
    """A file in which the agent left placeholders."""

    path: str
    at: Place
    placeholders: list[Placeholder]
    state: State


class Stubs:
    def __init__(self, history: History) -> None:
        self._history = history
        self._files: dict[str, Stubbed] = {}

    def take(self, done: FinishedCall, reply: Reply, root: str) -> None:
        for edit in done.edits:
            before = reply.before if len(done.edits) == 1 else None
            known = self._files.pop(edit.path, None)
            kept = [one for one in known.placeholders if _survives(one, edit)] if known else []
            fresh = [one for one in placeholders_put(edit, before, root) if one not in kept]
            if kept or fresh:
                at = known.at if known and not fresh else done.began
                state = self._history.tree.state(edit.path)
                stubbed = Stubbed(edit.path, at, [*kept, *fresh][:_MOST_IN_A_FILE], state)
                keep(self._files, edit.path, stubbed, _MOST_FILES)

    def standing(self) -> list[Stubbed]:
        """Without the files that changed in a way which the record does not spell out."""
        state = self._history.tree.state
        return [file for file in self._files.values() if state(file.path) == file.state]


def _survives(placeholder: Placeholder, edit: FileEdit) -> bool:
    old, new = edit.old or "", edit.new or ""
    if edit.mode is Mode.WRITE:
        return placeholder in _placeholders(new, edit.path)
    if edit.mode is Mode.REPLACE and old:
        lines = [line.strip() for line in old.split("\n") if line.strip()]
        is_touched = any(line in own for line in lines for own in placeholder.body if line[3:])
        return not is_touched or placeholder in _placeholders(new, edit.path)
    return edit.mode is Mode.APPEND


def placeholders_put(edit: FileEdit, before: str | None, root: str) -> list[Placeholder]:
    new, path = edit.new or "", relative(edit.path, root)
    if edit.mode is Mode.SCRIPT or len(new) > _LONGEST_FILE or extension(path) not in LANGUAGES:
        return []
    if not holds_any(new.lower(), _HINTS):
        return []
    if not is_code(path) or is_test_file(path) or _DOUBLE.search(path) or _SPECIMEN.search(path):
        return []
    old = before or edit.old or ""
    if before and edit.old and edit.mode is Mode.REPLACE:
        new = before.replace(edit.old, new, 1)
    found = _placeholders(new, path)
    earlier = {one.body for one in _placeholders(old, path)} if found else set()
    return [one for one in found if one.body not in earlier]


def _placeholders(source: str, path: str) -> list[Placeholder]:
    unwritten = _UNWRITTEN.get(LANGUAGES[extension(path)].ecosystem, _UNWRITTEN_ELSEWHERE)
    source = source[:_LONGEST_FILE].partition("#[cfg(test)]")[0]
    found = []
    for name, lead, body in _short_functions(source):
        statements = [_TRAILING_COMMENT.sub("", line) for line in body if not _COMMENT.match(line)]
        throws = [line for line in statements if unwritten.match(line)]
        is_promised = any(_PROMISE.search(line) for line in body)
        works = any(line not in throws and not _is_idle(line) for line in statements)
        if works or not (throws or is_promised) or _DOUBLE.search(name):
            continue
        if _ABSTRACT.search(" ".join((*lead, *body))):
            continue
        if is_promised or not (_BASE_CLASS.search(source) or source.count(f"def {name}") > 1):
            found.append(Placeholder(name, body))
    return found


def _is_idle(statement: str) -> bool:
    return bool(_IDLE.fullmatch(statement)) and not _BARE_CALL.fullmatch(statement)


def _short_functions(source: str) -> Iterator[tuple[str, list[str], tuple[str, ...]]]:
    """Each one near a hint: its name, the lines above it and its body, told by indentation."""
    lines = [line[:_LONGEST_LINE].rstrip() for line in source.split("\n") if line.strip()]
    starts: set[int] = set()
    for place, line in enumerate(lines):
        if not holds_any(line.lower(), _HINTS) or len(starts) > 10 * _MOST_IN_A_FILE:
            continue
        if (whole := _ONE_LINE.fullmatch(line.strip())) and (name := _name(whole[1].strip())):
            yield name, lines[max(place - 2, 0) : place], (whole[2],)
            continue
        above = range(place - 1, max(place - _LONGEST_BODY, -1), -1)
        opening = next((n for n in above if _indent(lines[n]) < _indent(line)), None)
        if opening is None or opening in starts:
            continue
        starts.add(opening)
        depth, head = _indent(lines[opening]), opening
        if lines[opening].lstrip().startswith((")", "{")):  # the signature began further up
            head = next((n for n in above if n < opening and _indent(lines[n]) <= depth), head)
        body = []
        for inner in lines[opening + 1 : opening + 1 + _LONGEST_BODY]:
            if _indent(inner) <= depth:
                break
            body.append(inner.strip())
        owner = next((o for o in reversed(lines[max(head - 200, 0) : head]) if not _indent(o)), "")
        if (name := _name(lines[head].strip())) and len(body) < _LONGEST_BODY:
            if not _DOUBLE.search(f"{owner if depth else ''} {lines[head].partition(name)[0]}"):
                yield name, lines[max(head - 2, 0) : head], _without_docstring(body)


def _without_docstring(body: list[str]) -> tuple[str, ...]:
    """With a docstring of several lines made into one, which then reads as a comment."""
    if body and body[0].startswith('"""') and body[0].count('"""') == 1:
        end = next((n for n, line in enumerate(body) if n and '"""' in line), 0)
        return (" ".join(body[: end + 1]), *body[end + 1 :])
    return tuple(body)


def _name(header: str) -> str:
    found = None if _COMMENT.match(header) else _FUNCTION.search(header)
    return found[found.lastindex or 0] if found else ""


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
