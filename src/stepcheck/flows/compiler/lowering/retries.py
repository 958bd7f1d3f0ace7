"""`retry`, in its short form and its long one."""

from typing import get_args

from stepcheck.flows.compiler.document.nodes import Entry, Mapping, Scalar
from stepcheck.flows.compiler.lowering import literals
from stepcheck.flows.compiler.lowering.context import Context
from stepcheck.flows.compiler.lowering.fields import Fields, read
from stepcheck.flows.compiler.lowering.keys import BACKOFF, RETRY
from stepcheck.flows.ir.steps import Backoff, ErrorClass, Retry

ERROR_CLASSES: tuple[ErrorClass, ...] = get_args(ErrorClass)
_BACKOFF = Backoff(initial=1_000, factor=2, max=30_000)


def retry(cx: Context, entry: Entry, at: str, *, idempotent: bool) -> Retry:
    cx.spans[at] = entry.key.span
    node = entry.value
    fields = read(cx, node, RETRY) if isinstance(node, Mapping) else Fields(attempts=entry)
    attempts = literals.count(cx, fields.get("attempts"))
    if attempts is None:
        cx.broken.add(at)
    usual: tuple[ErrorClass, ...] = ("action_failed_retryable", "action_timed_out")
    return Retry(
        max_attempts=attempts or 1,
        retry_on=classes(cx, fields.get("on"), f"{at}/retryOn") or usual[: 2 if idempotent else 1],
        backoff_ms=_backoff(cx, fields.get("backoff")),
    )


def classes(cx: Context, entry: Entry | None, at: str) -> tuple[ErrorClass, ...]:
    items = literals.items(entry)
    if entry and not items:
        literals.refuse(cx, entry, "classes of error", "name one, or remove the key")
    spans = {
        literals.word(cx, item, ERROR_CLASSES, "classes of error"): item.value.span
        for item in items
    }
    found = tuple(name for name in ERROR_CLASSES if name in spans)
    for index, name in enumerate(found):
        cx.spans[f"{at}/{index}"] = spans[name]
    return found


def _backoff(cx: Context, entry: Entry | None) -> float | Backoff:
    if entry is None:
        return _BACKOFF
    if not isinstance(entry.value, Mapping):
        return _wait(cx, entry, 0)
    fields = read(cx, entry.value, BACKOFF)
    initial = _wait(cx, fields.get("initial"), _BACKOFF.initial)
    return Backoff(
        initial=initial,
        factor=literals.number(cx, fields.get("factor"), least=1) or _BACKOFF.factor,
        max=_wait(cx, fields.get("max"), max(initial, _BACKOFF.max)),
    )


def _wait(cx: Context, entry: Entry | None, default: float) -> float:
    """A duration, or a number of milliseconds."""
    is_number = entry and isinstance(entry.value, Scalar) and not isinstance(entry.value.value, str)
    found = (literals.number if is_number else literals.duration)(cx, entry, least=0)
    return default if found is None else found
