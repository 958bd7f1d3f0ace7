"""Lowers what happens when a step goes wrong: `retry`, and handlers such as `on_fail`."""

from collections import Counter
from typing import get_args

from msgspec import UNSET

from stepcheck.errors import choose_from
from stepcheck.flows.compiler.document.nodes import Entry, Mapping, Scalar
from stepcheck.flows.compiler.lowering import human_steps, literals
from stepcheck.flows.compiler.lowering.context import Context
from stepcheck.flows.compiler.lowering.fields import Fields, read
from stepcheck.flows.compiler.lowering.keys import BACKOFF, ERROR_HANDLER, HANDLER, RETRY
from stepcheck.flows.expressions.tokens import OPEN
from stepcheck.flows.ir.model import (
    Abort,
    Backoff,
    Continue,
    ErrorClass,
    Escalate,
    Flow,
    Handler,
    Hook,
    Repair,
    Retry,
    TryAgain,
)

_Response = TryAgain | Continue | Abort | Escalate | Repair
_HOOKS: tuple[tuple[str, Hook], ...] = (
    ("on_error", "onError"),
    ("on_fail", "onFail"),
    ("on_fail", "onError"),
    ("on_unknown", "onUnknown"),
    ("on_drift", "onResumeDrift"),
)
"""The first match wins, so `on_error` comes first."""
_WORDS: dict[str, _Response] = {"continue": Continue(), "abort": Abort()}
_FORMS = "write `continue`, `abort`, `{retry: 3}`, `{repair: ./fix.yaml}` or `{ask: QUESTION}`"


def handlers(cx: Context, owner: Fields, host: str, at: str) -> tuple[Handler, ...]:
    """Lowers a step's or a flow's `on_error`, `on_fail`, `on_unknown` and `on_drift`.

    `host` starts the ids of the steps that ask a person.
    """
    found: list[Handler] = []
    seen: Counter[Hook] = Counter()
    for key, hook in _HOOKS:
        if key not in owner:
            continue
        for entry in literals.items(owner[key]) if key == "on_error" else [owner[key]]:
            here = f"{at}/handlers/{len(found)}"
            cx.spans[here] = entry.value.span
            seen[hook] += 1
            asker = f"{host}:{hook}:escalate{seen[hook] if seen[hook] > 1 else ''}"
            fields = Fields()
            if isinstance(entry.value, Mapping):
                fields = read(cx, entry.value, ERROR_HANDLER if key == "on_error" else HANDLER)
                response = _response(cx, fields, asker, f"{here}/action")
            else:
                response = _word(cx, entry)
            if response is None:
                cx.broken.add(here)
            only = classes(cx, fields.get("classes"), f"{here}/errorClasses")
            found.append(
                Handler(
                    hook=hook,
                    action=response or Abort(),
                    max_triggers=literals.count(cx, fields.get("max")) or 1,
                    error_classes=only or UNSET,
                )
            )
    return tuple(found)


def callee(cx: Context, entry: Entry, at: str) -> Flow | None:
    cx.spans[at] = entry.value.span
    node = literals.scalar(cx, entry)
    if node and OPEN in node.text:
        message = "the path of a flow cannot hold an expression"
        help = "write the path out, and choose between flows with `if`"
        cx.report("wrong-value", message, node.span, help)
        return None
    return cx.callee(node.text, node.span) if node else None


def _word(cx: Context, entry: Entry) -> _Response | None:
    written = literals.shown(entry.value.text) if isinstance(entry.value, Scalar) else ""
    if written not in _WORDS:
        guess = choose_from(written, list(_WORDS))
        literals.refuse(cx, entry, "a handler", guess if guess.endswith("?") else _FORMS)
    return _WORDS.get(written)


def _response(cx: Context, fields: Fields, asker: str, at: str) -> _Response | None:
    if fields.head is None:
        return None
    name = fields.head.key.name
    entry = fields[name]
    match name:
        case "retry":
            return TryAgain(policy=retry(cx, entry, f"{at}/policy", idempotent=False))
        case "repair":
            return Repair(flow_ref=cx.pin(callee(cx, entry, f"{at}/flowRef"), f"{at}/flowRef"))
        case "ask":
            cx.spans[f"{at}/human"] = entry.value.span
            if asker in cx.step_ids:  # its host's id is used twice, which is reported there
                cx.broken.add(f"{at}/human/stepId")
            cx.step_ids.add(asker)
            return Escalate(
                human=human_steps.judge(asker, *human_steps.question(cx, entry, f"{at}/human"))
            )
    node = entry.value
    if not (isinstance(node, Scalar) and (node.value is None or node.value is True)):
        literals.refuse(cx, entry, "`true`", f"write `{name}: true`, or choose another handler")
    return _WORDS[name]


ERROR_CLASSES: tuple[ErrorClass, ...] = get_args(ErrorClass)
_BACKOFF = Backoff(initial=1_000, factor=2, max=30_000)


def retry(cx: Context, entry: Entry, at: str, *, idempotent: bool) -> Retry:
    """Lowers `retry`, in its short form or its long one."""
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
