"""Plans as most clients send them: a list of steps, each with a text and a status."""

from stepcheck.audit.events import Place, PlanChange, StepChange, StepStatus
from stepcheck.audit.readers.fields import mappings, text

_STATUSES = {
    **dict.fromkeys(("pending", "todo", "open", "blocked"), StepStatus.PENDING),
    "in_progress": StepStatus.IN_PROGRESS,
    **dict.fromkeys(("completed", "done", "closed"), StepStatus.DONE),
    **dict.fromkeys(("deleted", "cancelled"), StepStatus.DROPPED),
}


def step_status(word: object) -> StepStatus | None:
    return _STATUSES.get(word.lower().replace("-", "_")) if isinstance(word, str) else None


def whole_plan(at: Place, steps: object, *text_keys: str) -> PlanChange:
    """Steps have no ids here, so each is known by its text, and a namesake by its rank."""
    changes = []
    seen: dict[str, int] = {}
    for step in mappings(steps):
        if words := text(step, *text_keys):
            name = " ".join(words.split())  # a model may space it differently when it resends it
            seen[name] = seen.get(name, 0) + 1
            key = name if seen[name] == 1 else f"{name}\0{seen[name]}"
            changes.append(StepChange(key, words, step_status(step.get("status"))))
    return PlanChange(at, tuple(changes), whole=True)
