"""A Markdown text as headings, paragraphs and list items, and the open boxes among them."""

import re
import textwrap
from collections.abc import Iterator
from typing import Literal, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from stepcheck._language.checkboxes import SYMBOLS, checkbox
from stepcheck._util.patterns import without_escapes
from stepcheck.items.texts import DONE

_DRAWN_ITEM = re.compile(rf"^([ \t]*)(?:[•◦] |(?:[└⎿] +)?(?=[{SYMBOLS}]))", re.MULTILINE)
"""As a terminal or a word processor draws one."""
_STRUCK = re.compile(r"~~[^~]+~~")
_WRAPPER = re.compile(r"\A(\s*)(`{3,})(?:markdown|md)[ \t]*(\n.*\n)\2\s*\Z", re.DOTALL)
_STEP_COLUMNS = ("action", "task", "step")
_FRONT_MATTER = re.compile(r"\A---[ \t]*\n(?=[\w-]+:).*?\n---[ \t]*$", re.DOTALL | re.MULTILINE)
_COMMENT = re.compile(r"(`[^`]*`)|<!--.*?(?:-->|$)")


class Box(NamedTuple):
    """An open checkbox, with its task."""

    line: int
    text: str
    """A done-condition from a sub-bullet follows on a line of its own."""


class Block(NamedTuple):
    """A heading, a paragraph or a list item."""

    kind: Literal["heading", "paragraph", "item"]
    line: int
    text: str
    """On one line, with its inline markup. For an item, the first paragraph, less any box."""
    level: int = 0
    """Of a heading."""
    box: Literal["open", "closed"] | None = None
    is_numbered: bool = False
    children: tuple["Block", ...] = ()


def blocks(text: str) -> list[Block]:
    """Parses Markdown into blocks.

    Code, comments and front matter are left out. A table of steps gives an item a row.
    """
    text = _as_markdown(text)
    parser = MarkdownIt("commonmark", {"maxNesting": 100}).enable("table").disable("inline")
    return list(_blocks(SyntaxTreeNode(parser.parse(text)).children))


def _as_markdown(text: str) -> str:
    """Undoes what copying from a terminal or a chat adds. Every line keeps its number."""
    text = re.sub(r"\r\n?", "\n", without_escapes(text).removeprefix("\ufeff"))
    text = textwrap.dedent(_WRAPPER.sub(r"\1\3", text.replace("\xa0", " ")))
    text = _FRONT_MATTER.sub(lambda found: "\n" * found[0].count("\n"), text)
    return _DRAWN_ITEM.sub(lambda found: f"{found[1][:2]}- ", text)


def open_boxes(found: list[Block]) -> list[Box]:
    return [
        Box(block.line, "\n".join([block.text, *_kept(block)]))
        for top in found
        for block in walk(top)
        if block.box == "open" and block.text
    ]


def unboxed(found: list[Block]) -> list[Block]:
    """The list items that may be tasks, though they have no box and stand under none."""
    items = (top for top in found if top.kind == "item" and top.text)
    return [item for item in items if not any(block.box for block in walk(item))]


def walk(block: Block) -> Iterator[Block]:
    yield block
    for child in block.children:
        yield from walk(child)


def _kept(box: Block) -> Iterator[str]:
    for child in box.children:
        if child.box is None and DONE.match(child.text):
            yield " ".join(part.text for part in walk(child) if part.box is None)
        elif child.kind == "paragraph":
            yield child.text


def _blocks(nodes: list[SyntaxTreeNode]) -> Iterator[Block]:
    for node in nodes:
        line = _line(node)
        if node.type == "heading":
            yield Block("heading", line, _text(node), level=int(node.tag[1]))
        elif node.type == "paragraph":
            yield Block("paragraph", line, _text(node))
        elif node.type == "list_item":
            yield _item(node, line)
        elif node.type == "table":
            yield from _table_items(node)
        elif node.type in ("bullet_list", "ordered_list", "blockquote"):
            yield from _blocks(node.children)


def _item(node: SyntaxTreeNode, line: int) -> Block:
    inner = list(_blocks(node.children))
    text = inner.pop(0).text if inner and inner[0].kind != "item" else ""
    return _boxed(Block("item", line, text, is_numbered=bool(node.info), children=tuple(inner)))


def _boxed(item: Block) -> Block:
    if box := checkbox(item.text):
        item = item._replace(text=box.text, box="open" if box.state == "open" else "closed")
    return item._replace(box="closed") if _STRUCK.fullmatch(item.text) else item


def _table_items(table: SyntaxTreeNode) -> Iterator[Block]:
    """A table holds steps if a column is headed as theirs. The other cells are their details."""
    head, *rows = (row for part in table.children for row in part.children)
    titles = [_text(cell).strip("*").lower() for cell in head.children]
    if not (columns := [titles.index(title) for title in _STEP_COLUMNS if title in titles]):
        return
    for row in rows:
        line, cells = _line(row), [_text(cell) for cell in row.children]
        # A column headed `Step` may only number them.
        at = columns[0] + (cells[columns[0]].isdigit() and columns[0] + 1 < len(cells))
        others = (f"{titles[n]}: {cell}" for n, cell in enumerate(cells) if cell and n != at)
        details = tuple(Block("item", line, text) for text in others)
        yield _boxed(Block("item", line, cells[at], is_numbered=True, children=details))


def _line(node: SyntaxTreeNode) -> int:
    return node.map[0] + 1 if node.map else 0


def _text(node: SyntaxTreeNode) -> str:
    words = " ".join(node.children[0].content.split())
    return _COMMENT.sub(lambda found: found[1] or "", words).strip()
