"""The result that a step names, put as a done-condition. It adds no fact to the step's words."""

import re
from collections.abc import Iterator

_PURPOSE = re.compile(
    r"\b(?:so that|such that|until|so(?= (?:the|it|an?|no|every|all|each)\b| `)|"
    r"(?:and|then|to) (?:confirm|verify|check|ensure|make sure|see|expect)(?: that)?)\s+(.+)",
    re.I,
)
_CHECK = re.compile(r"(?:confirm|verify|check|ensure|assert|make sure)(?: that)?\s+(.+)", re.I)
_STATE = re.compile(
    r"\b(?:is|are|has|have|pass(?:es)?|fails?|succeeds?|returns?|exits?|prints?|shows?|lists?|"
    r"contains?|exists?|raises?|loads?|builds|renders?|responds?|appears?|match(?:es)?)\b",
    re.I,
)
_PATH = re.compile(
    r"(?<![\w./\\-])(?:[\w.~/\\-]*\w\.[A-Za-z]\w{1,4}\b(?![(/])|[\w./-]+/(?![\w.])|\.[a-z]{3,}\b|"
    r"README\b|CHANGELOG\b|Makefile\b|Dockerfile\b)"
)
_CODE = re.compile(r"`[^`]+`|\b[a-z]+(?:_\w+|[A-Z]\w+)\b")
_PRODUCT = re.compile(
    r"\b(?:test|migration|endpoint|route|column|index|table|flag|option|field|function|method|"
    r"class|script|file|page|section|entry|button|branch|tag|pull request|PR|issue|ticket|report|"
    r"workflow|fixture|command|component)(?:e?s)?\b"
)
_MAKING = ("add", "create", "write", "generate", "define", "insert", "draft", "open", "implement")
_REMOVING = ("remove", "delete", "drop")
_CHANGE = re.compile(
    r"(?:(?:rename|move|bump|upgrade|set|change|pin|raise|lower) (.+?) to|replace (.+?) with) (.+)",
    re.I,
)
_LONGEST = 1_000


def named_results(action: str, details: list[str]) -> Iterator[str]:
    """Those that the action or its details state, and then those that they imply."""
    lead, _, rest = action.partition(": ")
    texts = [text[:_LONGEST].rstrip(".") for text in (lead, rest, action, *details) if text]
    yield from filter(None, map(_stated, texts))
    yield from filter(None, (_implied(_PURPOSE.sub("", text).rstrip(" ,")) for text in texts))


def _stated(text: str) -> str | None:
    found = _PURPOSE.search(text) or _CHECK.match(text)
    if found is None:
        return None
    is_order_to_check = not found[0].lower().startswith(("so", "such", "until"))
    if is_order_to_check and not _STATE.search(found[1]):
        return None
    subject = re.search(r"\b(?:re-?)?run (.+?),? $", text[: found.start()], re.I)
    return re.sub(r"^(?:it|they)\b", lambda it: subject[1] if subject else it[0], found[1])


def _implied(text: str) -> str | None:
    verb, _, rest = text.partition(" ")
    verb = verb.lower()
    path, code = _PATH.search(rest), _CODE.search(rest)
    if text.startswith("`") and text.endswith("`") and " " in text:
        return f"{text} exits without an error"
    if verb in ("run", "rerun", "re-run", "execute") and rest:
        return f"{code[0] if code else rest} exits without an error"
    if verb in ("commit", "push", "tag", "merge") and rest:
        return f"The log shows the {verb}"
    if (change := _CHANGE.match(text)) and (path or code or re.search(r"\d", change[3])):
        return f"The diff shows {change[3]} for {change[1] or change[2]}"
    if verb in _REMOVING and (path or code):
        return f"A search finds nothing left of {rest}"
    if verb in _MAKING and (path or code or (_PRODUCT.search(rest) and len(rest.split()) > 2)):
        return f"The diff shows {rest}"
    # A file alone is a place, and no result: `Update README.md` does not say what it will hold.
    if path and (len(rest.split()) > 4 or len(_CODE.findall(rest)) > 1):
        return f"The diff of {path[0]} shows the change: {rest}"
    return None
