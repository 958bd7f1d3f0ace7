"""A page as it was at one moment, and the checks that are answered from it.

A snapshot is a stored format. Checks see nothing else, so a live look and a later one cannot
differ.
"""

import re
from collections.abc import Mapping
from typing import Any, Literal

import msgspec
import soupsieve
from bs4 import BeautifulSoup, Tag
from msgspec import field

from stepcheck._util.canonical_json import as_text
from stepcheck.flows.calls import ELEMENT_CHECK, Outcome
from stepcheck.flows.compiler.checks.shapes import shown
from stepcheck.flows.ir.model import ElementState, ElementText, Selector, TextMatch
from stepcheck.flows.providers.calls import failed, seen
from stepcheck.flows.providers.texts import search
from stepcheck.ledger.model import Stored


class Element(Stored, frozen=True):
    tag: str
    parent: int
    """Its index, which is lower than this one's, or -1."""
    start: int
    end: int
    """With `start`, its pieces of the page's text."""
    attributes: dict[str, str] = field(default_factory=dict)
    holds_text: bool = False
    """Whether it has a text node of its own, shown or not."""
    visible: bool = False
    enabled: bool = True
    value: str | None = None
    """Only a form's field has one."""
    withheld: bool = False
    """Its value is a password."""
    role: str | None = None
    """Only an element in the accessibility tree has one."""
    name: str = ""


class Snapshot(Stored, frozen=True):
    format: Literal[1]
    url: str
    text: tuple[str, ...] = ()
    """What the page shows, in pieces, so that masking a secret moves nothing else."""
    elements: tuple[Element, ...] = ()
    gap: str = ""
    """Why nothing was captured."""
    has_ui_tree: bool = False


def spaced(text: str) -> str:
    """Texts are compared with each run of white space as one space."""
    return " ".join(text.split())


_QUOTED = re.compile(r"""\\.|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""", re.DOTALL)
_PSEUDO_CLASS = re.compile(r":([\w-]+)")
# Any other, such as `:focus`, rests on what a snapshot lacks, and would silently match nothing.
_ANSWERABLE = """is where not has root scope empty lang checked disabled enabled required optional
any-link first-child last-child only-child nth-child nth-last-child first-of-type last-of-type
only-of-type nth-of-type nth-last-of-type""".split()


class _NoAnswerError(Exception):
    """The snapshot cannot tell."""


def answer(action: str, args: Mapping[str, Any], stored: bytes) -> Outcome:
    """Answers a probe or an element's check from an encoded snapshot."""
    try:
        page = msgspec.json.decode(stored, type=Snapshot)
    except msgspec.DecodeError as error:
        return failed(f"the page's snapshot cannot be read: {error}", sent=False)
    try:
        if page.gap:
            raise _NoAnswerError(page.gap)
        if action != ELEMENT_CHECK:
            return _probe(page, args)
        predicate = msgspec.convert(args["predicate"], ElementState | ElementText)
        return _predicate(page, predicate, args["channel"])
    except _NoAnswerError as error:
        return failed(str(error), sent=False)


def _probe(page: Snapshot, args: Mapping[str, Any]) -> Outcome:
    found = _by_css(page, args["css"])
    if "text" not in args or not found:
        return seen(bool(found), _count(found))
    wanted = spaced(as_text(args["text"]))
    readable = (_text(page, one) for one in found if not one.withheld)
    if any(wanted in text for text in readable):
        return seen(True, f"it contains {shown(wanted)}")
    texts = [_text(page, one) for one in found]
    if len(texts) > 1:
        return seen(False, f"{_count(found)}, and none contains {shown(wanted)}")
    return seen(False, f"it {search(texts, wanted)[1]}")


def _predicate(page: Snapshot, predicate: ElementState | ElementText, channel: str) -> Outcome:
    found = _selected(page, predicate.selector, channel)
    if isinstance(predicate, ElementState) and predicate.state in ("present", "absent"):
        return seen(bool(found) == (predicate.state == "present"), _count(found))
    if len(found) != 1:
        return seen(False, f"{_count(found)}, and exactly one must")
    if isinstance(predicate, ElementText):
        text = _text(page, found[0])
        return seen(_matches(text, predicate.match), f"its text is {shown(text)}")
    holds = found[0].visible if predicate.state == "visible" else found[0].enabled
    return seen(holds, f"it is {'' if holds else 'not '}{predicate.state}")


def _selected(page: Snapshot, selector: Selector, channel: str) -> list[Element]:
    context = selector.context
    if context and (context.context_kind != "web" or context.context_id):
        raise _NoAnswerError("a snapshot holds only the page itself, and no other context")
    if channel == "dom" and (selector.role or selector.name):
        raise _NoAnswerError("only the `uiTree` channel knows roles and names")
    if channel != "dom" and not (channel == "uiTree" and page.has_ui_tree):
        raise _NoAnswerError(f"the `{channel}` channel was not captured")
    found = [
        one
        for one in (_by_css(page, selector.css) if selector.css else page.elements)
        if channel == "dom" or one.role is not None
        if not selector.role or one.role == selector.role
        if not selector.name or spaced(one.name) == spaced(selector.name)
        if not selector.identifier or one.attributes.get("id") == selector.identifier
    ]
    if isinstance(selector.value, str):
        found = [one for one in found if _value(one) == selector.value]
    if selector.text:
        readable = (one for one in found if not one.withheld)
        found = _innermost(page, [e for e in readable if _matches(_text(page, e), selector.text)])
    return found


def _innermost(page: Snapshot, found: list[Element]) -> list[Element]:
    """An element's text is also in all that hold it, which are not what is meant."""
    outer: set[int] = set()
    for one in found:
        while one.parent >= 0 and id(one := page.elements[one.parent]) not in outer:
            outer.add(id(one))
    return [one for one in found if id(one) not in outer]


def _by_css(page: Snapshot, css: str) -> list[Element]:
    for name in _PSEUDO_CLASS.findall(_QUOTED.sub("", css)):
        if name.lower() not in _ANSWERABLE:
            raise _NoAnswerError(f"a snapshot cannot answer `:{name}`; select it in another way")
    try:
        pattern = soupsieve.compile(css)
    except (soupsieve.SelectorSyntaxError, NotImplementedError, ValueError, RecursionError):
        raise _NoAnswerError(f"{shown(css)} is not a CSS selector; correct it") from None
    document = BeautifulSoup("", "html.parser")
    tags: list[Tag] = []
    for one in page.elements:
        tags.append(document.new_tag(one.tag, attrs=one.attributes))
        (tags[one.parent] if one.parent >= 0 else document).append(tags[-1])
        if one.holds_text:
            tags[-1].append("text")  # for `:empty`
    matched = set(map(id, pattern.select(document)))
    return [one for one, tag in zip(page.elements, tags, strict=True) if id(tag) in matched]


def _value(element: Element) -> str | None:
    if element.withheld:
        raise _NoAnswerError("a password field's value is kept out of snapshots")
    return element.value


def _text(page: Snapshot, element: Element) -> str:
    value = None if element.tag == "option" else _value(element)
    return spaced("".join(page.text[element.start : element.end]) if value is None else value)


def _matches(text: str, match: TextMatch) -> bool:
    wanted = spaced(match.value)
    if not match.case_sensitive:
        text, wanted = text.casefold(), wanted.casefold()
    return text == wanted if match.mode == "exact" else wanted in text


def _count(found: list[Element]) -> str:
    words = {0: "no element matches", 1: "one element matches"}
    return words.get(len(found), f"{len(found)} elements match")
