"""Takes a live page's snapshot and screenshot. What cannot be had is a gap, never an error.

A snapshot is made from what Chromium's `DOMSnapshot` and `Accessibility` domains report.
"""

import asyncio
import re
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct
from playwright.async_api import Error, Page

from stepcheck.flows.providers.browser.snapshots import Element, Snapshot

_TIMEOUT_S = 10  # seconds, for each part
_LARGEST = 8 << 20


def has_failed_to_load(page: Page) -> bool:
    return page.url.startswith("chrome-error:")


async def snapshot(page: Page) -> Snapshot:
    gap = ""
    for _ in range(3):  # a navigation may get in the way
        try:
            taken = await _snapshot(page)
        except TimeoutError:
            return Snapshot(1, page.url, gap="the page did not respond")
        except Error as error:
            gap = f"the page could not be captured: {first_line(error)}"
            continue
        if len(msgspec.json.encode(taken)) <= _LARGEST:
            return taken
        return Snapshot(1, page.url, gap="the page's snapshot is larger than the limit of 8 MiB")
    return Snapshot(1, page.url, gap=gap)


async def screenshot(page: Page) -> bytes | None:
    """A picture of the window alone, which bounds its size."""
    with suppress(Error):
        return await page.screenshot(timeout=_TIMEOUT_S * 1000, caret="initial")
    return None


def first_line(error: Error) -> str:
    """An error's first line. The rest is Playwright's log, which quotes what was typed."""
    return error.message.partition("\n")[0].split(": ", 1)[-1]


async def _snapshot(page: Page) -> Snapshot:
    async with asyncio.timeout(_TIMEOUT_S):
        await page.wait_for_load_state("domcontentloaded")  # half a page would lack elements
        session = await page.context.new_cdp_session(page)
        dom = await session.send("DOMSnapshot.captureSnapshot", {"computedStyles": _STYLES})
    url, ui_tree = page.url, None
    is_too_large = len(dom["documents"][0]["nodes"]["parentIndex"]) > _MOST_NODES
    with suppress(TimeoutError):
        async with asyncio.timeout(_TIMEOUT_S):
            ui_tree = None if is_too_large else await session.send("Accessibility.getFullAXTree")
            await session.detach()
    if has_failed_to_load(page):
        return Snapshot(1, url, gap="the page did not load")
    if is_too_large:
        return Snapshot(1, url, gap=f"the page has more than the limit of {_MOST_NODES} nodes")
    root = dom["documents"][0]["nodes"]["backendNodeId"][0]
    if ui_tree and ui_tree["nodes"][0].get("backendDOMNodeId") != root:
        raise Error("it changed as it was read")
    return _snapshot_of(url, dom, ui_tree)


_STYLES = ["display", "visibility"]
_MOST_NODES = 100_000
_ELEMENT, _TEXT = 1, 3
_CONTROLS = {"button", "input", "select", "textarea", "option", "optgroup", "fieldset"}
_TYPED_OVER = {"input", "textarea"}
_NEVER_LAID_OUT = {"title", "option"}  # yet a person reads them
_SPACE = re.compile(r"\s+")


class _Node(Struct):
    index: int
    tag: str
    attributes: dict[str, str]
    parent: "_Node | None"
    source: int
    start: int
    is_block: bool
    is_folded: bool
    """It is within a closed `details`."""
    is_locked: bool
    """A disabled group holds it."""
    visible: bool
    end: int = 0
    holds_text: bool = False
    value: str | None = None


def _snapshot_of(url: str, dom: dict[str, Any], ui_tree: dict[str, Any] | None) -> Snapshot:
    page = _Page(dom)
    known = {
        node.get("backendDOMNodeId"): node
        for node in (ui_tree["nodes"] if ui_tree else ())
        if not node["ignored"]
    }
    elements = (_element(node, known.get(page.ids[node.source], {})) for node in page.nodes)
    return Snapshot(1, url, tuple(page.pieces), tuple(elements), has_ui_tree=bool(ui_tree))


class _Page:
    """Chromium lists the nodes in document order, as columns of indexes into `strings`."""

    def __init__(self, dom: dict[str, Any]) -> None:
        self._strings = [*dom["strings"], ""]  # -1 stands for none
        columns, layout = dom["documents"][0]["nodes"], dom["documents"][0]["layout"]
        self._columns, self.ids = columns, columns["backendNodeId"]
        boxes = zip(layout["styles"], layout["bounds"], strict=True)
        self._boxes = dict(zip(layout["nodeIndex"], boxes, strict=True))
        self._values = self._rare("inputValue") | self._rare("textValue")
        self._checked = set(columns["inputChecked"]["index"])
        self._selected = set(columns["optionSelected"]["index"])
        self.nodes: list[_Node] = []
        self.pieces: list[str] = []
        self._open: list[_Node] = []
        skipped = set(columns["pseudoType"]["index"])
        for source, parent in enumerate(columns["parentIndex"]):
            if source in skipped or parent in skipped:
                skipped.add(source)
                continue
            self._close_to(parent)
            if columns["nodeType"][source] == _ELEMENT:
                self._enter(source)
            elif columns["nodeType"][source] == _TEXT and self._open:
                self._text(source, self._open[-1])
        self._close_to(-1)

    def _rare(self, column: str) -> dict[int, str]:
        data = self._columns[column]
        return {at: self._strings[n] for at, n in zip(data["index"], data["value"], strict=True)}

    def _look(self, source: int) -> tuple[str, bool, bool]:
        """Its `display`, whether it is drawn, and whether it takes up room."""
        styles, bounds = self._boxes.get(source, ((), ()))
        if not styles:
            return "", False, False
        display, visibility = (self._strings[n] for n in styles)
        return display, visibility == "visible", bounds[2] > 0 and bounds[3] > 0

    def _enter(self, source: int) -> None:
        tag = self._strings[self._columns["nodeName"][source]].lower()
        words = [self._strings[n] for n in self._columns["attributes"][source]]
        attributes = dict(zip(words[::2], words[1::2], strict=True))
        # `:checked` is judged by these attributes, so they must follow what the user did.
        for owner, name, chosen in (
            ("input", "checked", self._checked),
            ("option", "selected", self._selected),
        ):
            if tag == owner:
                attributes.pop(name, None)
                attributes |= {name: ""} if source in chosen else {}
        parent = self._open[-1] if self._open else None
        display, is_drawn, has_room = self._look(source)
        is_block = tag in ("br", "option") or not (display or "inline").startswith("inline")
        is_folded = parent is not None and (
            parent.is_folded or (_is_shut(parent) and tag != "summary")
        )
        is_locked = parent is not None and (
            parent.is_locked or (_is_disabled(parent) and tag != "legend")
        )
        if is_block:
            self.pieces.append("\n")
        visible = is_drawn and has_room and not is_folded
        place = (len(self.nodes), tag, attributes, parent, source, len(self.pieces))
        node = _Node(*place, is_block, is_folded, is_locked, visible)
        node.value = self._values.get(source, "") if tag in _TYPED_OVER else None
        self.nodes.append(node)
        self._open.append(node)

    def _text(self, source: int, parent: _Node) -> None:
        parent.holds_text = True
        is_shown = self._look(source)[1] and not (parent.is_folded or _is_shut(parent))
        if parent.tag not in _TYPED_OVER and (is_shown or parent.tag in _NEVER_LAID_OUT):
            text = _SPACE.sub(" ", self._strings[self._columns["nodeValue"][source]])
            self.pieces.append(text)
            if parent.tag == "option":
                parent.value = (parent.value or "") + text
            if is_shown and text.strip():
                self._show_through(parent)

    def _close_to(self, source: int) -> None:
        while self._open and self._open[-1].source != source:
            node = self._open.pop()
            node.end = len(self.pieces)
            if node.is_block or node.tag == "title":
                self.pieces.append("\n")
            if node.visible and node.parent:
                self._show_through(node.parent)
            if node.tag == "option":
                node.value = node.attributes.get("value", (node.value or "").strip())
                menu = next((one for one in reversed(self._open) if one.tag == "select"), None)
                if menu and menu.value is None and "selected" in node.attributes:
                    menu.value = node.value

    def _show_through(self, node: _Node) -> None:
        """With `display: contents` an element has no box, and is seen by what it holds."""
        node.visible |= node.source not in self._boxes


def _is_shut(node: _Node) -> bool:
    return node.tag == "details" and "open" not in node.attributes


def _is_disabled(node: _Node) -> bool:
    return node.tag in _CONTROLS and "disabled" in node.attributes


def _element(node: _Node, accessible: dict[str, Any]) -> Element:
    attributes = node.attributes
    withheld = node.tag == "input" and attributes.get("type", "").lower() == "password"
    if withheld:
        attributes.pop("value", None)
    is_off = _is_disabled(node) or (node.is_locked and node.tag in _CONTROLS)
    return Element(
        node.tag,
        node.parent.index if node.parent else -1,
        node.start,
        node.end,
        attributes,
        holds_text=node.holds_text,
        visible=node.visible,
        enabled=not is_off and attributes.get("aria-disabled") != "true",
        value=None if withheld else node.value,
        withheld=withheld,
        role=accessible.get("role", {}).get("value"),
        name=accessible.get("name", {}).get("value", ""),
    )
