"""Finds the tool calls in a code-mode script, and matches them with how they went.

It goes by the script's text, and runs nothing.
"""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial

from msgspec import Struct

from stepcheck._util.patterns import lazy
from stepcheck._util.text import without_half_pairs
from stepcheck.audit.events import (
    STEM,
    Action,
    Bookkeeping,
    Call,
    Edit,
    Event,
    Look,
    Other,
    Place,
    Reply,
    Shell,
    Status,
)
from stepcheck.audit.readers.codex import tools
from stepcheck.audit.readers.codex.processes import Processes
from stepcheck.audit.readers.codex.tools import Result
from stepcheck.audit.readers.fields import Json, mapping
from stepcheck.audit.readers.jsonl import json_in

_TOKEN = lazy(
    r"""//[^\n]*|/\*.*?(?:\*/|\Z)"""
    r"""|"(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?|`(?:[^`\\]++|\\.)*+`?"""
    r"""|(?<=[(,=])/(?:[^/\\\n]|\\.){1,200}+/"""  # a regular expression, which may hold quotes
    r"""|[\w$]+|=>|&&|\|\||\?\.|\S""",
    re.DOTALL,
)
_ESCAPE = lazy(
    r"\\(?:u\{([\da-fA-F]{1,5})\}|u([\da-fA-F]{4})|x([\da-fA-F]{2})|(.))|(\$\{(?:\w+\})?)",
    re.DOTALL,
)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}
_BRANCHES = frozenset("if else for while do switch try catch function => ? && ||".split())
_EXITS = ("return", "throw", "exit")
_TELLING = frozenset({*"([{}]);", *_BRANCHES, *_EXITS, "const", "tools"})
_VALUE_ENDS = (",", ")", "]", "}", ";", "const", "let", "await", "text", "")
_MOST_SITES = 200
_DEEPEST = 20
_MOST_FILLED_IN = 20_000  # characters; templates within templates can double without end


class _CallSite(Struct, frozen=True):
    """A place in the script that calls a tool."""

    name: str
    """Empty if the script computes it."""
    given: object
    """None, or None in each part, where it is computed."""
    certain: bool
    """It runs exactly once, unless the script fails first."""
    group: int
    """Shared by the calls that run side by side."""


class _Bracket(Struct):
    branched: bool = False
    """The statement that is being read within it is conditional, or repeats."""
    group: int | None = None


def _call_sites(script: str) -> list[_CallSite]:
    tokens = _TOKEN.findall(script)
    if "//" in script or "/*" in script:
        tokens = [token for token in tokens if not token.startswith(("//", "/*"))]
    literals = _Literals(tokens)
    sites: list[_CallSite] = []
    brackets = [_Bracket()]
    may_have_ended = False
    for index, token in enumerate(tokens):
        if token not in _TELLING and token[0] != "`":
            continue
        if token in "([{":
            parallel = tokens[max(index - 3, 0) : index - 1] == ["Promise", "."]
            brackets.append(_Bracket(group=index if parallel else brackets[-1].group))
        elif token in ")]}" and len(brackets) > 1:
            brackets.pop()
            brackets[-1].branched &= not (token == "}" and literals.at(index + 1) != ":")
        elif token in _BRANCHES or token == ";":
            brackets[-1].branched = token != ";"
        elif token in _EXITS:
            may_have_ended |= literals.at(index + 1) != ":"
        elif token == "const":
            literals.define(index + 1)
        elif token == "tools" and literals.at(index + 1) == "." and literals.at(index + 3) == "(":
            certain = not may_have_ended and not any(one.branched for one in brackets)
            given = literals.value(index + 4)[0]
            sites.append(_CallSite(tokens[index + 2], given, certain, brackets[-1].group or index))
        elif token == "tools" or (token[0] == "`" and "await tools." in token and "${" in token):
            sites.append(_CallSite("", None, certain=False, group=index))
        if len(sites) == _MOST_SITES:
            return [*sites, _CallSite("", None, certain=False, group=index)]
    return sites


class _Literals:
    def __init__(self, tokens: list[str]) -> None:
        self._tokens = tokens
        self._uses: Counter[str] | None = None
        self._constants: dict[str, object] = {}

    def at(self, index: int) -> str:
        try:
            return self._tokens[index]
        except IndexError:
            return ""

    def define(self, index: int) -> None:
        if self.at(index + 1) == "=":
            name, value = self.at(index), self.value(index + 2)[0]
            # A list or an object that is named again may be changed before it is used.
            is_fixed = value is None or isinstance(value, str) or self._count(name) <= 2
            self._constants[name] = value if is_fixed and name not in self._constants else None

    def _count(self, name: str) -> int:
        self._uses = self._uses or Counter(self._tokens)
        return self._uses[name]

    def value(self, index: int, depth: int = 0) -> tuple[object, int]:
        """The value that starts at a token, or None, and the first token that was not read."""
        token, end = self.at(index), index + 1
        value: object
        if token in ("[", "{") and depth < _DEEPEST:
            value, end = self._collection(index, depth + 1)
            if isinstance(value, list) and self._tokens[end : end + 3] == [".", "join", "("]:
                glue, end = self.value(end + 3, depth + 1)
                is_text = all(isinstance(part, str) for part in value)
                value, end = (
                    glue.join(value) if is_text and isinstance(glue, str) else None,
                    end + 1,
                )
        elif token == "String" and self._tokens[end : end + 2] == [".", "raw"]:
            raw, end = self.at(index + 3), index + 4
            value = None if "${" in raw else raw[1:-1]
        elif token.startswith(('"', "'", "`")):
            value = _string(token, self._constants)
        else:
            value = token if token.isdigit() else self._constants.get(token)
        return (value, end) if self.at(end) in _VALUE_ENDS else (None, end)

    def _collection(self, index: int, depth: int) -> tuple[object, int]:
        """It ends early at a part that is computed. Of an object, the fields so far are kept."""
        is_object = self.at(index) == "{"
        fields: dict[str, object] = {}
        index += 1
        while self.at(index) not in ("]", "}", ""):
            key = self.at(index).strip("\"'") if is_object else str(index)
            index += 2 if is_object and self.at(index + 1) == ":" else 0
            fields[key], index = self.value(index, depth)
            if self.at(index) not in (",", "]", "}"):
                return (fields if is_object and depth == 1 else None), len(self._tokens)
            index += self.at(index) == ","
        return (fields if is_object else list(fields.values())), index + 1


def _string(token: str, constants: dict[str, object]) -> str | None:
    """The text of a literal; None for a template that holds anything but constant texts."""
    has_slots = token[0] == "`" and "${" in token
    if not has_slots and "\\" not in token:
        return token[1:-1]
    slots = [found[5] for found in _ESCAPE.finditer(token) if found[5]] if has_slots else []
    known = {slot: value for slot in slots if isinstance(value := constants.get(slot[2:-1]), str)}
    if len(known) < len(set(slots)) or sum(len(known[slot]) for slot in slots) > _MOST_FILLED_IN:
        return None
    words = _ESCAPE.sub(partial(_replacement, known), token[1:-1])
    return str(without_half_pairs(words)) if "\\u" in token else words


def _replacement(known: dict[str, str], escape: re.Match[str]) -> str:
    if letter := escape[4]:
        return _ESCAPED.get(letter, letter)
    if slot := escape[5]:
        return known.get(slot, slot)
    return chr(int(escape[1] or escape[2] or escape[3], 16))


_HEADER = lazy(r"Script (\w+)(?: with cell ID (\S+))?.*\n?(?:Wall time.*\n)?(?:Output:\n?)?")
_ERROR = "Script error:\n"
_KEPT_PARTS = 200


class _ScriptCall(Struct):
    site: _CallSite
    id: str
    given: Json
    action: Action
    begun: bool = False
    ended: bool = False

    @property
    def is_command(self) -> bool:
        return self.site.name in tools.SHELLS

    @property
    def awaits_own_command(self) -> bool:
        """A poll whose process is computed is of a command in the same script."""
        is_poll = self.site.name == tools.POLL and not self.given.get("chars")
        return is_poll and self.given.get("session_id") is None


class ScriptRun:
    """One run of a script (Codex calls it a cell), with the state of each call in it."""

    def __init__(
        self, at: Place, call: str, script: str, cwd: str, processes: Processes, *, plans: bool
    ) -> None:
        self.id = ""
        """Set while it goes on after its call has returned."""
        self._at, self._call, self._processes, self._plans = at, call, processes, plans
        self._catches = "catch" in script or "allSettled" in script
        self._names_codes = "exit_code" in script
        self._printed: list[str] = []
        self._inner: list[_ScriptCall] = []
        for index, site in enumerate(_call_sites(script)):
            given = {"input": site.given} if isinstance(site.given, str) else mapping(site.given)
            action = processes.action_of(site.name, given, cwd)
            if not site.name:
                action = Other("a script", opaque=True)
            self._inner.append(_ScriptCall(site, f"{call}/{index}", given, action))

    def reported(self, at: Place, action: Action, result: Result) -> list[Event] | None:
        """The events for a report of finished work, or None if it is not of this script."""
        waiting = (one for one in self._inner if not one.ended)
        inner = next((one for one in waiting if is_same(one.action, action)), None)
        if inner is None:
            return None
        events = list(self._reach(inner))
        if result.status is not Status.SKIPPED:  # the script's error will tell why
            events += self._end(inner, at, result)
        return events

    def computed(self, action: Action) -> Iterator[Event]:
        """A report of work that the script's text does not spell out is about to be entered."""
        if not isinstance(action, Shell | Edit):
            return
        names = tools.SHELLS if isinstance(action, Shell) else {tools.PATCH}
        for inner in self._inner:
            if inner.site.name in names and isinstance(inner.action, Other) and not inner.begun:
                yield from self._reach(inner)
                inner.begun = inner.ended = True
                return

    def output(self, at: Place, parts: list[str]) -> Iterator[Event]:
        first = parts[0] if parts else ""
        header = _HEADER.match(first)
        state, self.id = (header[1], header[2] or "") if header else ("", "")
        *parts, last = [first[header.end() :] if header else first, *parts[1:]]
        last, _, error = last.partition(_ERROR) if state == "failed" else (last, "", "")
        shown = [part for part in (*parts, last) if part and not part.startswith(STEM)]
        self._printed = (self._printed + shown)[-_KEPT_PARTS:]
        if self.id:
            work = (one for one in self._inner if not one.ended and one.site.name != tools.PLAN)
            if (current := next(work, None)) and current.site.certain:
                yield from self._reach(current)
                yield from self._begin(current)
        elif self._never_ran(error) or not self._inner:
            yield Call(self._at, self._call, Other("a script"))
            yield Reply(at, self._call, Status.FAILED if error else Status.OK, error)
        else:
            yield from self.close(at, completed=state == "completed", error=error)

    def close(self, at: Place, *, completed: bool = False, error: str = "") -> Iterator[Event]:
        """Enter each call that nothing has reported."""
        shown = self._shown_results()
        trouble = tools.trouble_in(error) or next(iter(tools.headed_results(error)), None)
        culprit = self._culprit(error) if trouble else None
        reached = completed or culprit is not None
        commands = [one for one in self._inner if one.is_command]
        all_reported = bool(commands) and all(one.ended for one in commands)
        for inner in self._inner:
            if inner is culprit and trouble:
                yield from self._end(inner, at, trouble)
                reached = False
            elif inner.ended or (all_reported and inner.awaits_own_command):
                continue
            elif culprit and not (reached or inner.begun or inner.site.group == culprit.site.group):
                continue  # the script never got there
            elif inner.site.name == tools.PLAN:
                yield from self._plan(inner, at) if reached else ()
            else:
                result = shown.get(inner.id) or self._implied(inner, reached=reached)
                yield from self._end(inner, at, result)

    def _never_ran(self, error: str) -> bool:
        """`JSON.parse` throws the same kind of error as a script that does not compile."""
        has_begun = bool(self._printed) or any(one.begun for one in self._inner)
        return error.startswith("SyntaxError") and "JSON" not in error and not has_begun

    def _implied(self, inner: _ScriptCall, *, reached: bool) -> Result:
        """A tool that fails throws, except for a command or a service."""
        throws = isinstance(inner.action, Edit | Look | Bookkeeping) and not self._catches
        if throws and reached and inner.site.certain:
            return Result(Status.OK)
        if isinstance(inner.action, Edit) and not inner.begun:  # it may never have been applied
            inner.action = Other(tools.PATCH, opaque=True)
        return Result(Status.UNSEEN)

    def _shown_results(self) -> dict[str, Result]:
        """What was printed, where it can be told to which command each part belongs."""
        askers = [one for one in self._inner if one.is_command or one.site.name == tools.POLL]
        parts = [part for part in self._printed if part != "{}"]  # as other tools return
        chunks = [result for part in parts for result in self._results_in(part)]
        if len(askers) == 1 and (len(chunks) != 1 or not askers[0].site.certain):
            whole = "\n".join([chunk.output for chunk in chunks] or parts)
            is_alone = all(one in askers or _is_silent(one.action) for one in self._inner)
            return {askers[0].id: tools.printed(whole, None)} if is_alone else {}
        shown = chunks or [tools.printed(part, None) for part in parts]
        if len(shown) != len(askers) or not all(one.site.certain for one in askers):
            return {}
        return {one.id: result for one, result in zip(askers, shown, strict=True)}

    def _results_in(self, part: str) -> list[Result]:
        """The commands' results in one printed part, which may quote, label or gather them."""
        has_chunks = '"wall_time_seconds"' in part or (self._names_codes and '"exit_code"' in part)
        found = self._chunks_in(json_in(f'{{"all": {part}}}'), _DEEPEST) if has_chunks else ()
        return list(found) or tools.headed_results(part)

    def _chunks_in(self, value: object, depth: int) -> Iterator[Result]:
        body = mapping(value)
        if "wall_time_seconds" in body or (self._names_codes and "exit_code" in body):
            yield tools.of_chunk(body)
        elif depth:
            for inner in value if isinstance(value, list) else body.values():
                yield from self._chunks_in(inner, depth - 1)

    def _culprit(self, error: str) -> _ScriptCall | None:
        """The call that threw this error, if only one can have."""
        is_patch = error.startswith((tools.PATCH, "patch "))
        suspects = [
            one
            for one in self._inner
            if not one.ended and (one.site.name == tools.PATCH if is_patch else one.is_command)
        ]
        if len(suspects) > 1:
            suspects = [one for one in suspects if _is_named(one.action, error)]
        return suspects[0] if len(suspects) == 1 else None

    def _reach(self, target: _ScriptCall) -> Iterator[Event]:
        """The script has come this far, so what stands before has begun."""
        for inner in self._inner:
            if inner is target:
                return
            if inner.site.name == tools.PLAN:
                yield from self._plan(inner, self._at)
            elif inner.site.certain and isinstance(inner.action, Shell):
                yield from self._begin(inner)
            elif inner.site.certain and not inner.ended and isinstance(inner.action, Edit):
                yield from self._end(inner, self._at, self._implied(inner, reached=True))

    def _plan(self, inner: _ScriptCall, at: Place) -> Iterator[Event]:
        if self._plans and inner.site.certain and not inner.ended:
            yield from self._end(inner, at, Result(Status.OK))
            if change := tools.plan_change(self._at, inner.given):
                yield change

    def _begin(self, inner: _ScriptCall) -> Iterator[Event]:
        if not inner.begun:
            inner.begun = True
            yield Call(self._at, inner.id, inner.action, f"{self._call} {inner.site.group}")

    def _end(self, inner: _ScriptCall, at: Place, result: Result) -> Iterator[Event]:
        yield from self._begin(inner)
        inner.ended = True
        yield from self._processes.take_result(at, inner.id, inner.site.name, inner.given, result)


def _is_silent(action: Action) -> bool:
    return isinstance(action, Edit | Bookkeeping)


def is_same(asked: Action, reported: Action) -> bool:
    match asked, reported:
        case Shell(command), Shell(other):
            return command.strip() == other.strip()
        case Edit(), Edit():
            return _file_names(asked) == _file_names(reported)
        case Other(name), Other(other):
            return name == other
    return asked == reported


def _is_named(action: Action, error: str) -> bool:
    if isinstance(action, Edit):
        return any(name in error for name in _file_names(action))
    return isinstance(action, Shell) and action.command in error


def _file_names(edit: Edit) -> set[str]:
    return {one.path.replace("\\", "/").rpartition("/")[2] for one in edit.edits}
