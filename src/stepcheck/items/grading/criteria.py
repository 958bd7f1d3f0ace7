"""The five criteria. The grader's prompt and the manual are held to this text."""

from typing import Literal

Criterion = Literal[
    "concrete-verb",
    "startable-first-step",
    "observable-done",
    "no-invented-facts",
    "one-missing-item",
]
CRITERIA: dict[Criterion, str] = {
    "concrete-verb": (
        "The next action opens with an order to do one definite thing. A topic, a wish or a vague "
        "verb such as look into, handle or improve does not count."
    ),
    "startable-first-step": (
        "Its actor could begin in the next 15 minutes, without first waiting for a person, for "
        "access, for a decision or for missing material."
    ),
    "observable-done": (
        "Someone else could tell that it is finished from a file, a message, a command's result or "
        "a state of things. A feeling, an aim or the action said over again does not count."
    ),
    "no-invented-facts": (
        "Each path, id, name, number, tool and fact that it leans on comes from the source."
    ),
    "one-missing-item": (
        "If something is lacking, the operator is asked a single question about that single thing, "
        "with no list, no advice and no recital of these criteria."
    ),
}
