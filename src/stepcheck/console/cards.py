"""A question as it is shown, with its form."""

from collections.abc import Mapping
from typing import NamedTuple

from stepcheck.console import forms
from stepcheck.errors import InputError
from stepcheck.ledger.model import Question
from stepcheck.ledger.stamps import now_ms

MOST_CARDS = 50


class Card(NamedTuple):
    question: Question
    fields: list[forms.Field]
    """Empty for a question that is answered with a button."""
    is_late: bool
    typed: Mapping[str, str] = {}
    error: InputError | None = None


def card(question: Question) -> Card:
    details, fields = question.details, []
    if "item" in details:
        fields = forms.fields_of({"type": "string"})
    elif details["mode"] == "provideInput":
        fields = forms.fields_of(details["input"])
    deadline = details.get("deadline_ms")
    return Card(question, fields, deadline is not None and deadline <= now_ms())
