"""A Markdown text as headings, paragraphs and list items."""

import re
import textwrap
from collections.abc import Iterator
from typing import Literal, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from stepcheck._language.checkboxes import SYMBOLS, checkbox
from stepcheck._util.patterns import without_escapes

_DRAWN_ITEM = re.compile(rf"^([ \t]*)(?:[•◦] |(?:[└⎿] +)?(?=[{SYMBOLS}]))", re.MULTILINE)
"""As a terminal or a word processor draws one."""
_LOOSE_BOX = re.compile(r"^([ \t]*)(?:[-*+]|(\d+[.)]))?(?=\[[ xX]?\][ *])", re.MULTILINE)
"""With no bullet, or no space after it."""
_STRUCK = re.compile(r"~~[^~]+~~")
_WRAPPER = re.compile(r"\A(\s*)(`{3,})(?:markdown|md)[ \t]*(\n.*\n)\2\s*\Z", re.DOTALL)
_STEP_COLUMNS = ("action", "task", "step")
_FRONT_MATTER = re.compile(r"\A---[ \t]*\n(?=[\w-]+:).*?\n---[ \t]*$", re.DOTALL | re.MULTILINE)
_COMMENT = re.compile(r"(`[^`]*`)|<!--.*?(?:-->|$)")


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
    source: str = ""
    """What `text` was made from, with its box and its line breaks."""
    end: int = 0
    """Its last line."""


def blocks(text: str) -> list[Block]:
    """Parses Markdown into blocks.

    Code, comments and front matter are left out. A table of steps gives an item a row.
    """
    text = _as_markdown(text)
    parser = MarkdownIt("commonmark", {"maxNesting": 100}).enable("table").disable("inline")
    return list(_blocks(SyntaxTreeNode(parser.parse(text)).children))


def lines_of(text: str) -> list[str]:
    """The lines as blocks number them, without a terminal's colours."""
    return re.split(r"\r\n?|\n", without_escapes(text).removeprefix("\ufeff"))


def one_line(source: str) -> str:
    """A paragraph on one line, without its comments."""
    return _COMMENT.sub(lambda found: found[1] or "", " ".join(source.split())).strip()


def _as_markdown(text: str) -> str:
    """Undoes what copying from a terminal or a chat adds. Every line keeps its number."""
    text = "\n".join(lines_of(text))
    text = textwrap.dedent(_WRAPPER.sub(r"\1\3", text.replace("\xa0", " ")))
    text = _FRONT_MATTER.sub(lambda found: "\n" * found[0].count("\n"), text)
    text = _LOOSE_BOX.sub(lambda found: f"{found[1]}{found[2] or '-'} ", text)
    return _DRAWN_ITEM.sub(lambda found: f"{found[1][:2]}- ", text)


def walk(block: Block) -> Iterator[Block]:
    yield block
    for child in block.children:
        yield from walk(child)


def _blocks(nodes: list[SyntaxTreeNode]) -> Iterator[Block]:
    for node in nodes:
        line = _line(node)
        if node.type == "heading":
            heading = _leaf("heading", node)._replace(level=int(node.tag[1]))
            yield _boxed(heading) if heading.text.startswith("[") else heading
        elif node.type == "paragraph":
            yield _leaf("paragraph", node)
        elif node.type == "list_item":
            yield _item(node, line)
        elif node.type == "table":
            yield from _table_items(node)
        elif node.type in ("bullet_list", "ordered_list", "blockquote"):
            yield from _blocks(node.children)


def _leaf(kind: Literal["heading", "paragraph"], node: SyntaxTreeNode) -> Block:
    return Block(kind, _line(node), _text(node), source=node.children[0].content, end=_end(node))


def _item(node: SyntaxTreeNode, line: int) -> Block:
    inner = list(_blocks(node.children))
    first = inner.pop(0) if inner and inner[0].kind != "item" else Block("paragraph", line, "")
    item = Block("item", line, first.text, is_numbered=bool(node.info), children=tuple(inner))
    return _boxed(item._replace(source=first.source, end=_end(node)))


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
        item = Block("item", line, cells[at], is_numbered=True, children=details)
        yield _boxed(item._replace(source=item.text, end=line))


def _line(node: SyntaxTreeNode) -> int:
    return node.map[0] + 1 if node.map else 0


def _end(node: SyntaxTreeNode) -> int:
    return node.map[1] if node.map else 0


def _text(node: SyntaxTreeNode) -> str:
    return one_line(node.children[0].content)
