"""Builds the tree from the parser's events, so that a limit stops it at once, with the line."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import yaml
from msgspec import Struct

from stepcheck._util.patterns import lazy
from stepcheck.errors import choose_from
from stepcheck.flows.compiler.document.hints import explain
from stepcheck.flows.compiler.document.nodes import Entry, Mapping, Node, Refused, Scalar, Sequence
from stepcheck.flows.diagnostics import MAX_BYTES, Diagnostic, Source, Span, decode

MAX_DEPTH = 64
MAX_VALUES = 65_536
MAX_CHARACTERS = 4 * MAX_BYTES
"""Few aliases of a long text would pass the other limits."""
_EXPRESSION_WEIGHT = MAX_CHARACTERS // MAX_BYTES
"""Expressions are slow to compile, so aliases may bring no more of them than a file could hold."""
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # a build without libyaml has only one
_FLOW_KEY = lazy(r"""\b(?:flow|steps)["']? *:""")
_CURLY = lazy("“[^“”]*”|‘[^‘’]*’")
_ANCHOR = lazy(r"&[\w-]+(?:\s|#.*)*+")


class Document(Struct, frozen=True):
    """A parsed file: its text, its root node if it has one, and its diagnostics."""

    text: str
    root: Mapping | None
    """Present, beside any errors, whenever the rest is still worth checking."""
    diagnostics: tuple[Diagnostic, ...]


def parse(file: str, data: bytes) -> Document:
    source, unreadable = decode(file, data)
    if unreadable:
        return Document(source.text, None, (unreadable,))
    if source.text.startswith("#!") and not _FLOW_KEY.search(source.text):
        help = "start with `flow: NAME`, and give each command a step under `steps:`, as its `run`"
        span = source.span(*source.line_around(0))
        script = Diagnostic("not-a-flow", "this is a script, not a flow", span, help)
        return Document(source.text, None, (script,))
    document, _ = _read(source)
    if document.root or (emptied := _without_blank_tabs(source.text)) == source.text:
        return document
    document, block_scalars = _read(Source(file, emptied))
    text = _without_blank_tabs_outside(source.text, block_scalars)
    return document if text == emptied else _read(Source(file, text))[0]


def _read(source: Source) -> tuple[Document, list[Any]]:
    """With the events of its block scalars."""
    builder = _Builder(source)
    root = None
    try:
        for event in yaml.parse(source.text, _LOADER):
            builder.take(event)
        root = builder.finish()
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in (error.problem or "") and error.problem_mark:
            # The scanner reads ahead, and from libyaml 0.2.6 it has a limit of its own.
            at = error.problem_mark.index
            builder.too_deep(source.span(at, at + 1))
        else:
            builder.diagnostics.append(explain(error, source, in_brackets=builder.in_brackets))
    except _StopError:
        pass
    return Document(source.text, root, tuple(builder.diagnostics)), builder.block_scalars


class _StopError(Exception):
    """Nothing after this point can be read."""


class _Built(NamedTuple):
    """A node, and its size with every alias expanded."""

    node: Node
    values: int = 1
    characters: int = 0
    height: int = 0


@dataclass
class _Open:
    """A collection whose end is yet to come."""

    event: Any
    values_before: int
    characters_before: int
    height: int = 0
    children: list[Node] = field(default_factory=list)

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.event, yaml.MappingStartEvent)


class _Builder:
    def __init__(self, source: Source) -> None:
        self.diagnostics: list[Diagnostic] = []
        self.block_scalars: list[Any] = []
        self._source = source
        self._open: list[_Open] = []
        self._anchors: dict[str, _Built | None] = {}
        self._root: Node | None = None
        self._document: Any = None
        self._values = self._characters = 0

    @property
    def in_brackets(self) -> bool:
        return bool(self._open and self._open[-1].event.flow_style)

    def take(self, event: Any) -> None:
        match event:
            case yaml.ScalarEvent():
                weight = _EXPRESSION_WEIGHT if "${{" in event.value else 1
                built = _Built(self._scalar(event), characters=weight * len(event.value))
                self._count(built, event)
                self._place(built, event)
            case yaml.AliasEvent():
                built = self._alias(event)
                self._count(built, event)
                self._attach(built)
            case yaml.CollectionStartEvent():
                opened = _Open(event, self._values, self._characters)
                self._count(_Built(Refused(self._span(event)), height=1), event)
                self._open.append(opened)
                if event.anchor:
                    self._anchors[event.anchor] = None
            case yaml.CollectionEndEvent():
                self._close(self._open.pop(), event)
            case yaml.DocumentStartEvent():
                self._document = event

    def finish(self) -> Mapping | None:
        if isinstance(self._root, Mapping):
            return self._root
        if not isinstance(self._root, Refused):
            self._error(
                "not-a-flow",
                "the file is not a mapping of keys" if self._root else "the file is empty",
                self._root.span if self._root else self._source.span(0, 0),
                "a flow starts with `flow: NAME`, and lists its steps under `steps:`",
            )
        return None

    def too_deep(self, span: Span) -> None:
        help = "flatten the value, or move the inner steps to a flow that you `call`"
        self._error("yaml-too-deep", f"values are nested more than {MAX_DEPTH} deep", span, help)

    def _scalar(self, event: Any) -> Scalar:
        start, end, text = event.start_mark.index, event.end_mark.index, self._source.text
        if event.anchor and (anchor := _ANCHOR.match(text, start, end)):
            start = anchor.end()
        if event.style in ("|", ">"):
            self.block_scalars.append(event)
            end = start + len(text[start:end].rstrip(" \t\n"))
        span = self._source.span(start, end)
        if start == end and self._open and self._open[-1].is_mapping and not self._wants_key():
            span = self._open[-1].children[-1].span  # a caret needs something to stand under
        if not event.style and _CURLY.fullmatch(event.value):
            message = "curly quotes do not quote, and are kept as part of the text"
            help = "write straight quotes in their place, or around them"
            self.diagnostics.append(Diagnostic("curly-quotes", message, span, help, "warning"))
        return Scalar(event.value, event.style or "", span, self._source, start, end)

    def _alias(self, event: Any) -> _Built:
        name, span = event.anchor, self._span(event)
        if built := self._anchors.get(name):
            return built
        if name in self._anchors:
            message = f"`*{name}` stands inside the value that it names"
            self._error("yaml-alias", message, span, "write the value out: it cannot hold itself")
        else:
            help = f"mark a value above with `&{name}`; if this is text, put it in quotes"
            if 0 < len(self._anchors) < 20:
                guess = choose_from(name, list(self._anchors))
                help = guess if guess.endswith("?") else help
            self._error("yaml-alias", f"no anchor `&{name}` comes before this alias", span, help)
        return _Built(Refused(span))

    def _close(self, opened: _Open, event: Any) -> None:
        first = self._span(opened.event)
        # The parser ends an indented collection only where the next thing starts.
        last = self._span(event) if opened.event.flow_style else opened.children[-1].span
        end = max((last.end_line, last.end_column), (first.end_line, first.end_column))
        span = Span(first.file, first.line, first.column, *end)
        children = opened.children
        built = _Built(
            self._mapping(children, span) if opened.is_mapping else Sequence(tuple(children), span),
            max(self._values - opened.values_before, 1),
            self._characters - opened.characters_before,
            opened.height + 1,
        )
        self._place(built, opened.event)

    def _mapping(self, children: list[Node], span: Span) -> Node:
        entries: dict[str, Entry] = {}
        merged: dict[str, Entry] = {}
        damaged = False
        for key, value in zip(children[::2], children[1::2], strict=True):
            if not isinstance(key, Scalar):
                if not isinstance(key, Refused):
                    help = 'if this is an expression, write `"${{ ... }}"`, with `$` and quotes'
                    self._error("yaml-key-type", "a key must be text", key.span, help)
                return Refused(span)
            if key.text == "<<" and not key.style:
                help = "write the keys out, or use the alias as a whole value, as in `env: *name`"
                self._error("yaml-merge-key", "YAML 1.2 has no merge keys", key.span, help)
                # Merged all the same, so that what it would have brought is not missed.
                for part in value.items if isinstance(value, Sequence) else (value,):
                    merged |= part.entries if isinstance(part, Mapping) else {}
                damaged = True
            elif key.text in entries:
                self._duplicate(key, entries[key.text].key)
                damaged = True
            elif isinstance(key.value, str):
                entries[key.text] = Entry(key, value)
            else:
                help = f'put it in quotes: `"{key.text}"`'
                self._error("yaml-key-type", "a key must be text", key.span, help)
                damaged = True
        return Mapping(merged | entries, span, damaged)

    def _duplicate(self, key: Scalar, first: Scalar) -> None:
        help = "remove one, or join their values"
        self.diagnostics.append(
            Diagnostic(
                "yaml-duplicate-key",
                f"the key `{key.text}` appears twice",
                key.span,
                f"{help}; a new step starts with `- `" if key.text == "id" else help,
                related=((first.span, "first written here"),),
            )
        )

    def _place(self, built: _Built, event: Any) -> None:
        if event.tag is not None:
            start = self._source.text.find("!", event.start_mark.index)
            tag = self._source.text[start : start + 80].split()[0]
            self._error(
                "yaml-tag",
                f"`{tag}` starts a YAML tag, and a flow has none",
                self._source.span(start, start + len(tag)),
                "remove it; if it is part of the text, put the whole value in quotes",
            )
            if isinstance(built.node, Scalar):
                built = _Built(Refused(built.node.span))
        if event.anchor:
            self._anchors[event.anchor] = built
        self._attach(built)

    def _attach(self, built: _Built) -> None:
        node = built.node
        if self._open:
            parent = self._open[-1]
            parent.children.append(node)
            parent.height = max(parent.height, built.height)
        elif isinstance(node, Scalar) and node.start == node.end:
            return  # a stray `---` makes an empty document, which says nothing
        elif self._root is None:
            self._root = node
        else:
            self._error(
                "yaml-several-documents",
                "a second YAML document starts here",
                self._span(self._document),
                "remove the `---`, or give each flow a file of its own",
            )

    def _count(self, built: _Built, event: Any) -> None:
        is_key = isinstance(built.node, Scalar) and self._wants_key()
        self._values += 0 if is_key else built.values
        self._characters += built.characters
        if len(self._open) + built.height > MAX_DEPTH:
            self.too_deep(self._span(event))
            raise _StopError
        if self._values > MAX_VALUES or self._characters > MAX_CHARACTERS:
            limit = "4 MiB of text, or 1 MiB that holds expressions"
            if self._values > MAX_VALUES:
                limit = f"{MAX_VALUES:,} values"
            subject = "this alias takes" if isinstance(event, yaml.AliasEvent) else "this takes"
            help = "repeat steps with `foreach`, or move some to a flow that you `call`"
            message = f"{subject} the file past {limit}"
            self._error("yaml-too-many-values", message, self._span(event), help)
            raise _StopError

    def _wants_key(self) -> bool:
        parent = self._open[-1] if self._open else None
        return parent is not None and parent.is_mapping and len(parent.children) % 2 == 0

    def _span(self, event: Any) -> Span:
        return self._source.span(event.start_mark.index, event.end_mark.index)

    def _error(self, code: str, message: str, span: Span, help: str) -> None:
        self.diagnostics.append(Diagnostic(code, message, span, help))


_TABBED = lazy(r"(?m)^ *+\t[ \t]*+$")
_INDENTED = lazy(r"(?m)^( *+)[ \t]*+[^\n]")


def _without_blank_tabs(text: str) -> str:
    """Empties blank lines, whose tabs the parser would take for indentation and refuse.

    Every line keeps its number, and all that can be seen keeps its column.
    """
    return _TABBED.sub("", text)


def _without_blank_tabs_outside(text: str, block_scalars: Iterable[Any]) -> str:
    """Empties blank lines, but not inside block scalars.

    Past a block scalar's indentation, a tab is content. The events are of the emptied text.
    """
    written, lines = text.split("\n"), _without_blank_tabs(text).split("\n")
    for event in block_scalars:
        body = range(event.start_mark.line + 1, min(event.end_mark.line + 1, len(lines)))
        first = next((number for number in body if lines[number].strip(" ")), None)
        if first is None or not event.value.strip("\n"):
            continue
        margin = " " * (_indentation(lines[first]) - _indentation(event.value))
        for number in range(first, body.stop):
            if written[number].startswith(margin):
                lines[number] = written[number]
    return "\n".join(lines)


def _indentation(text: str) -> int:
    """Of the first line that is not blank."""
    found = _INDENTED.search(text)
    return len(found[1]) if found else 0
