"""A Markdown text as headings, paragraphs and list items, and the open boxes among them."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from stepcheck.clarify.clauses import DONE

_BOX = re.compile(r"\[([ xX~-]?)\](?:\s+|$)")
_FRONT_MATTER = re.compile(r"\A---[ \t]*\n(?=[\w-]+:).*?\n---[ \t]*$", re.DOTALL | re.MULTILINE)
_COMMENT = re.compile(r"(`[^`]*`)|<!--.*?(?:-->|$)")


class Box(NamedTuple):
    line: int
    text: str
    """A done-condition from a sub-bullet follows on a line of its own."""


class Block(NamedTuple):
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
    """Code, comments and front matter are left out."""
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")).replace("\xa0", " ")
    text = _FRONT_MATTER.sub(lambda found: "\n" * found[0].count("\n"), text)
    parser = MarkdownIt("commonmark", {"maxNesting": 100}).enable("table").disable("inline")
    return list(_blocks(SyntaxTreeNode(parser.parse(text)).children))


def open_boxes(text: str) -> list[Box]:
    return [
        Box(block.line, "\n".join([block.text, *_kept(block)]))
        for top in blocks(text)
        for block in walk(top)
        if block.box == "open" and block.text
    ]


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
        line = node.map[0] + 1 if node.map else 0
        if node.type == "heading":
            yield Block("heading", line, _text(node), level=int(node.tag[1]))
        elif node.type == "paragraph":
            yield Block("paragraph", line, _text(node))
        elif node.type == "list_item":
            yield _item(node, line)
        elif node.type in ("bullet_list", "ordered_list", "blockquote"):
            yield from _blocks(node.children)


def _item(node: SyntaxTreeNode, line: int) -> Block:
    inner = list(_blocks(node.children))
    text = inner.pop(0).text if inner and inner[0].kind != "item" else ""
    item = Block("item", line, text, is_numbered=bool(node.info), children=tuple(inner))
    if found := _BOX.match(text):
        return item._replace(text=text[found.end() :], box="closed" if found[1].strip() else "open")
    return item


def _text(node: SyntaxTreeNode) -> str:
    words = " ".join(node.children[0].content.split())
    return _COMMENT.sub(lambda found: found[1] or "", words).strip()
