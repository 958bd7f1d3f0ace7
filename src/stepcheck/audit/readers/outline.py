"""Counts the turns, calls and results in a file by its general shape, in whatever format it is.

It is a second witness beside the readers, and knows no client. It is asked only when no reader
knows a file, or when a reader has found none of something.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from functools import lru_cache
from io import BytesIO
from itertools import chain, islice
from typing import Any

from stepcheck.audit.readers.fields import Json, text
from stepcheck.audit.readers.jsonl import json_in, values_in
from stepcheck.audit.readers.transcript_file import TranscriptFile, first_values
from stepcheck.audit.understanding import Part
from stepcheck.errors import InputError

_MOST_OBJECTS = 20_000
_SPARSEST_WORK, _SPARSEST_TALK = 100, 20  # objects for each part of a conversation
_DEEPEST = 12
_MOST_TABLES, _MOST_ROWS = 50, 200
_SQLITE = b"SQLite format 3\0"


_Words = frozenset[str]
_NONE: _Words = frozenset()


def _set(words: str) -> _Words:
    return frozenset(words.split())


_MODEL = _set("assistant ai gpt gemini model llm")
_AGENT = _MODEL | _set("agent bot")  # a help desk has these two as well
_SOME_AGENT = _set("agent")
_ANSWERS = (_set("response"), _set("reply"), _set("answer"))
_USER = _set("user human")
_TURN = _set("message msg turn text reply response input prompt content output event chunk item")
_TOOL = _set("tool tools function call calls action invocation command exec")
_RESULT = _set("result results output response observation return stdout")
_NO_SPEECH = _TOOL | (_RESULT - _TURN)
_VERSION = _set("v")
_ARGUMENTS = _set("input arguments args parameters params")
_WORK = _set("command cmd path file")
# What stands beside the conversation: thoughts, instructions, errors and catalogues of tools.
_ASIDE = _set(
    "thinking thought thoughts reasoning system developer error errors summary title description "
    "instructions schema properties usage snapshot attachment synthetic meta compaction copied "
    "custom label doc help hint tooltip placeholder"
)
_TAG = re.compile(r"<?[A-Za-z][\w.:/-]{0,39}>?")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


@lru_cache(maxsize=4_096)
def _words(name: str) -> _Words:
    """The words of a key, or of a value that could name a role or a type."""
    return frozenset(map(str.lower, _WORD.findall(name) if _TAG.fullmatch(name) else ()))


def _speaker(words: _Words) -> _Words:
    """The role in a name such as `assistant`, `AIMessage` or `user.input`."""
    role = words - _TURN - _VERSION
    return role if len(role) == 1 and role <= _AGENT | _USER else _NONE


def _tags(record: Json) -> list[_Words]:
    """What its short values and its set flags say of it."""
    names = (key if value is True else value for key, value in record.items())
    return [_words(name) for name in names if isinstance(name, str) and len(name) <= 40]


class Outline:
    """How many of each part of a conversation some JSON values seem to hold."""

    def __init__(self, values: Iterable[Any]) -> None:
        self.parts: Counter[Part] = Counter()
        self._names_a_model = False
        self._has_roles = False
        self._bare_texts = 0
        self._left = _MOST_OBJECTS
        for value in values:
            self._visit(value, _NONE, None, 0)
            if self._left <= 0:
                break
        if not self._has_roles:  # a client's printed stream holds only the agent's side
            self.parts[Part.WORDS] = self._bare_texts

    @property
    def is_conversation(self) -> bool:
        """Whether the values are about a conversation, and do not just have some of its words."""
        words, calls, results, prompts = (self.parts[part] for part in Part)
        objects = _MOST_OBJECTS - self._left
        if calls > 1:
            is_one = (words and (results or self._has_roles)) or (results and self._names_a_model)
            return bool(is_one) and objects <= self.parts.total() * _SPARSEST_WORK
        is_one = words and (calls or results or prompts) and self._names_a_model
        return bool(is_one) and objects <= self.parts.total() * _SPARSEST_TALK

    def _visit(self, value: Any, key: _Words, role: _Words | None, depth: int) -> None:
        """`role` is who speaks here: None if that is not known, and empty if nobody does."""
        if depth > _DEEPEST or self._left <= 0:
            return
        if isinstance(value, dict):
            self._left -= 1
            self._record(value, key, role, depth)
        elif isinstance(value, list):
            for item in islice(value, _MOST_OBJECTS):
                self._visit(item, key, role, depth + 1)
        elif isinstance(value, str) and role and _is_prose(value, key):
            self.parts[Part.PROMPTS if role <= _USER else Part.WORDS] += 1

    def _record(self, record: Json, key: _Words, role: _Words | None, depth: int) -> None:
        tags = _tags(record)
        kinds = [key, *tags]
        is_call, is_result = _is_call(record, kinds), _is_result(record, kinds)
        self.parts[Part.CALLS] += is_call
        self.parts[Part.RESULTS] += is_result
        own = _role(record, tags) or (_speaker(key) if depth > 1 and role is None else _NONE)
        if not own and role is None and key - _VERSION in _ANSWERS and not any(tags):
            own = _SOME_AGENT
        self._has_roles |= bool(own)
        self._names_a_model |= bool(own & _MODEL) or (is_call and "thought" in record)
        is_work = is_call or is_result or any(tag & _TOOL for tag in tags if len(tag) < 3)
        if role == _NONE or any(tag & _ASIDE for tag in tags) or (is_work and not own - _USER):
            role = _NONE
        elif own:
            role = own
        elif role is None and any(tag - _VERSION == {"text"} for tag in tags):
            self._bare_texts += any(_is_prose(v, _NONE) for v in record.values() if type(v) is str)
        for name, value in record.items():
            words = _words(name)
            if not (words & _ASIDE or (is_call and words & _ARGUMENTS)):
                self._visit(value, words, _NONE if words & _NO_SPEECH else role, depth + 1)


def _role(record: Json, tags: list[_Words]) -> _Words:
    """Who speaks in a record, by a field of its own or of a header within it."""
    headers = (v for k, v in record.items() if isinstance(v, dict) and not _words(k) & _TOOL)
    inner = (tag for header in headers for tag in _tags(header) if len(tag - _VERSION) == 1)
    if found := next(filter(None, map(_speaker, chain(tags, inner))), None):
        return found
    # Whoever has a role, and is neither the user nor a tool, may be the agent by another name.
    other = _words(text(record, "role", "speaker"))
    return _SOME_AGENT if other and not other & (_USER | _TOOL | _ASIDE) else _NONE


def _is_prose(value: str, key: _Words) -> bool:
    opening = value[:200].strip()
    has_words = " " in opening or not opening.isascii()
    is_data = opening[:1] in "{[<(/" or opening[:4].isdigit() or key & {"cwd", "path", "name"}
    return has_words and not is_data


def _is_a_step(record: Json) -> bool:
    """It holds a thought, with an action or what came of it."""
    return "thought" in record and bool(text(record, "action", "observation"))


def _is_call(record: Json, kinds: list[_Words]) -> bool:
    """It names a tool and gives it arguments, or is marked as a call and holds a command."""
    is_marked = any(kind & _TOOL for kind in kinds)
    if is_marked and any(_words(name) & _RESULT for name in record) and text(record, "command"):
        return True
    if _is_a_step(record):
        return True
    is_named = is_marked or any(_words(name) & _TOOL for name in record)
    for name, value in record.items():
        words = _words(name)
        given = json_in(value) if isinstance(value, str) and words & _ARGUMENTS else value
        if not isinstance(given, dict) or "properties" in given or words & (_RESULT | _ASIDE):
            continue
        does_work = any(_words(k) & _WORK and isinstance(v, str | dict) for k, v in given.items())
        if (is_named and words & _ARGUMENTS) or (does_work and (is_marked or words & _ARGUMENTS)):
            return True
    return False


def _is_result(record: Json, kinds: list[_Words]) -> bool:
    """It is marked as a tool's answer, or holds one beside the name of a tool or a call."""
    if any(kind & _TOOL and kind & _RESULT for kind in kinds) or _is_a_step(record):
        return True
    if {"input", "output"} <= record.keys() and isinstance(record["output"], str):
        return isinstance(record["input"], dict)
    if {"tool"} in kinds and "content" in record:
        return True
    keys = [_words(name) for name, value in record.items() if value]
    return any(key & _RESULT for key in keys) and any(one & _TOOL for one in (*kinds, *keys))


def outline_of(source: TranscriptFile) -> Outline:
    """Outlines the start of a file, even after it has been read."""
    if source.document:
        return Outline(source.document)
    with suppress(InputError, RecursionError):
        if source.path is None or not source.path.is_file():
            return outline_of_lines(source.start)
        with TranscriptFile.open(source.path) as again:
            if again.start.startswith(_SQLITE):
                return Outline(_rows(again))
            return Outline(() if again.is_binary else first_values(again))
    return Outline(())


def outline_of_lines(data: bytes) -> Outline:
    return Outline(value for line in BytesIO(data) for value in values_in(line))


def _rows(source: TranscriptFile) -> Iterator[Any]:
    """The first rows of each table in a database, with the JSON in their cells decoded."""
    import sqlite3

    with source.as_file() as path, suppress(sqlite3.Error):
        # As immutable, it takes no lock and leaves no file beside the database.
        address = f"{path.absolute().as_uri()}?mode=ro&immutable=1"
        with closing(sqlite3.connect(address, uri=True)) as database:
            database.text_factory = bytes
            listing = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage LIMIT ?"
            for (table,) in database.execute(listing, (_MOST_TABLES,)).fetchall():
                quoted = table.decode(errors="replace").replace('"', '""')
                rows = database.execute(f'SELECT * FROM "{quoted}" LIMIT {_MOST_ROWS}')
                names = [column[0] for column in rows.description]
                yield from (dict(zip(names, map(_cell, row), strict=True)) for row in rows)


def _cell(value: object) -> object:
    if not isinstance(value, bytes):
        return value
    decoded = values_in(value) if value.startswith((b"{", b"[")) else []
    return decoded[0] if decoded else value[:200].decode(errors="replace")
