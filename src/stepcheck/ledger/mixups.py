"""Tells someone who gave a run's, an item's or a question's id where another kind belongs."""

from typing import Literal

from stepcheck.errors import InputError
from stepcheck.ledger.model import Ledger

_WITH_ARTICLE = {"run": "a run", "item": "an item", "question": "a question"}


def wrong_kind(
    ledger: Ledger, word: str, wanted: Literal["run", "item", "question"]
) -> InputError | None:
    """None unless `word` names something of another kind."""
    question = ledger.question(word)
    stream = ledger.stream(question.stream if question else word)
    if stream is None:
        return None
    kind = "question" if question else stream.kind
    if kind == wanted or kind not in _WITH_ARTICLE:
        return None
    show = f"`stepcheck show {stream.id}`"
    if question:
        then = "give that id" if stream.kind == wanted else f"{show} shows that"
        help = f"it was asked by {stream.kind} `{stream.id}`; {then}"
    else:
        help = f"{show} shows it, with its questions and what to do next"
    return InputError(f"`{word}` is {_WITH_ARTICLE[kind]}, not {_WITH_ARTICLE[wanted]}", help)
