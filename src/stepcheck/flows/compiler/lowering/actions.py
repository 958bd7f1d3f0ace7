"""Steps that act, and their attempts."""

from msgspec import UNSET, UnsetType

from stepcheck._util.words import listed
from stepcheck.flows.compiler.document.nodes import Mapping
from stepcheck.flows.compiler.lowering import literals, values
from stepcheck.flows.compiler.lowering.arguments import arguments, use
from stepcheck.flows.compiler.lowering.assertions import checks, holds
from stepcheck.flows.compiler.lowering.context import Context
from stepcheck.flows.compiler.lowering.fields import Fields, conflict, read
from stepcheck.flows.compiler.lowering.handlers import retry
from stepcheck.flows.compiler.lowering.human_steps import Base
from stepcheck.flows.compiler.lowering.keys import BUILT_IN, FALLBACK, Head
from stepcheck.flows.ir.base import ExprMap, Fn, Lit, Ref, Schema
from stepcheck.flows.ir.model import ActionStep, Attempt, Binding
from stepcheck.flows.ir.offers import find_offer

_OPERATIONS = {"shell": "run", "http": "request", "python": "call", "agent": "run"}
"""For the other providers, the leading argument names the operation."""
_COMPANIONS = {"write": "content", "copy": "to", "move": "to", "fill": "value"}
_AGENT = "agent.run"


def action(cx: Context, fields: Fields, head: Head, base: Base, at: str) -> ActionStep:
    attempts = _attempts(cx, fields, head, f"{at}/binding/attempts")
    readonly, idempotent, is_known = _effect(cx, fields, attempts[0], at)
    assertions = checks(cx, fields, "expect", f"{at}/assertions")
    if not assertions and (readonly or not is_known or fields.doubtful):
        output = Ref(f"steps.{base['step_id']}.output")
        assertions = (holds("has-output", Fn("ne", (output, Lit(None)))),)
        if not readonly or f"{at}/stepId" in cx.broken:
            cx.broken.add(f"{at}/assertions")
    schema = _output_schema(cx, fields, attempts, at)
    tries = fields.get("retry")
    return ActionStep(
        **base,
        effect="readonly" if readonly else "mutating",
        idempotent=idempotent,
        binding=Binding(attempts=tuple(attempts)),
        assertions=assertions,
        outputs=values.bindings(cx, fields.get("outputs"), f"{at}/outputs") or UNSET,
        output_schema=schema,
        retry=retry(cx, tries, f"{at}/retry", idempotent=idempotent) if tries else UNSET,
        done_if=checks(cx, fields, "done_if", f"{at}/doneIf") or UNSET,
    )


def placeholder_attempt(cx: Context, at: str) -> Attempt:
    cx.broken.add(at)
    return _attempt_of("shell", "run", {"script": Lit(":")})


def _effect(cx: Context, fields: Fields, first: Attempt, at: str) -> tuple[bool, bool, bool]:
    """Whether it is readonly, whether it is idempotent, and whether both could be read."""
    effect = literals.word(cx, fields.get("effect"), ("mutating", "readonly"))
    idempotent = literals.flag(cx, fields.get("idempotent"))
    is_known = bool(fields.lead) and ("uses" not in fields or first.provider not in BUILT_IN)
    for name, found in (("effect", effect), ("idempotent", idempotent)):
        if name in fields:
            cx.spans[f"{at}/{name}"] = fields[name].value.span
            is_known &= found is not None
    readonly = effect == "readonly" if "effect" in fields else _only_reads(cx, first)
    if readonly and idempotent is False:
        help = "remove `idempotent`, or write `effect: mutating`"
        message = "a readonly action is always idempotent"
        cx.report("conflicting-keys", message, fields["idempotent"].value.span, help)
    return readonly, readonly or bool(idempotent) or not is_known, is_known


def _only_reads(cx: Context, attempt: Attempt) -> bool:
    if attempt.provider == "http":
        return attempt.args.get("method") in (None, Lit("GET"), Lit("HEAD"))
    offer = find_offer(cx.contracts, attempt.provider or "", attempt.action_name)
    return offer is not None and offer.readonly


def _output_schema(
    cx: Context, fields: Fields, attempts: list[Attempt], at: str
) -> Schema | UnsetType:
    """An agent's describes the `json` that it is asked for, and so is an argument."""
    entry = fields.get("output_schema")
    if entry is None:
        return UNSET
    for index, attempt in enumerate(attempts):
        if attempt.action_name == _AGENT:
            here = f"{at}/binding/attempts/{index}/args/output_schema"
            cx.spans[here] = entry.value.span
            attempt.args["output_schema"] = Lit(literals.schema(cx, entry, f"{here}/lit"))
            if f"{here}/lit" in cx.broken:
                cx.broken.add(here)
    if attempts[0].action_name == _AGENT:
        return UNSET
    return literals.schema(cx, entry, f"{at}/outputSchema")


def _attempts(cx: Context, fields: Fields, head: Head, at: str) -> list[Attempt]:
    attempts = [_attempt(cx, fields, head, f"{at}/0")]
    for index, item in enumerate(literals.items(fields.get("fallback")), 1):
        other = Fields()
        if isinstance(item.value, Mapping):
            other = read(cx, item.value, FALLBACK)
        else:
            literals.refuse(cx, item, "actions", "write each as in `- run: SCRIPT`")
        here = f"{at}/{index}"
        attempts.append(
            _attempt(cx, other, other.head, here) if other.head else placeholder_attempt(cx, here)
        )
    return attempts


def _attempt(cx: Context, fields: Fields, head: Head, at: str) -> Attempt:
    cx.spans[at] = fields[head.key.name].key.span
    if head.key.name == "uses":
        if (used := use(cx, fields, at)) is None:
            return placeholder_attempt(cx, at)
        return _attempt_of(used.provider, used.offer.name.partition(".")[2], used.args)
    if head.provider in _OPERATIONS:
        operation, lead = _OPERATIONS[head.provider], head.leads[0].name
    else:
        operation = fields.lead or "read"
        lead = "path" if head.provider == "files" else "url" if operation == "goto" else "css"
    args = arguments(cx, fields, head, lead, f"{at}/args")
    match head.provider:
        case "files" | "browser" if not fields.lead:
            cx.broken.add(at)
        case "files" | "browser":
            for option in head.options:
                if (option.name in args) != (_COMPANIONS.get(operation) == option.name):
                    _refuse_companion(cx, fields, head, option.name)
                    cx.broken.add(at)
        case "http":
            _at_most_one(cx, fields, args, "json", "body")
            if "json" in args or "body" in args:
                args.setdefault("method", Lit("POST"))
        case "agent":
            _at_most_one(cx, fields, args, "client", "command")
            if "client" not in args and "command" not in args:
                args["client"] = cx.stand_in(f"{at}/args/client")
                if not fields.doubtful:
                    help = "name a client, or give a program as in `command: [my-agent, --quiet]`"
                    message = "`agent` needs `client` or `command`"
                    cx.report("missing-key", message, cx.spans[at], help)
    return _attempt_of(head.provider, operation, args)


def _attempt_of(provider: str, operation: str, args: ExprMap) -> Attempt:
    on_page = provider == "browser"
    return Attempt(
        provider=provider,
        channel="dom" if on_page else "api",
        action_name=f"{provider}.{operation}",
        args=args,
        accept_execution_modes=("webSemantic" if on_page else "nativeSemantic",),
        protection="standard",
    )


def _refuse_companion(cx: Context, fields: Fields, head: Head, name: str) -> None:
    if fields.doubtful:
        return
    owners = [operation for operation, other in _COMPANIONS.items() if other == name]
    example = f"`{head.key.name}: {{{owners[0]}: ..., {name}: ...}}`"
    if name in fields:
        message = f"`{name}` goes with {listed(owners, 'or', most=None)}, not with `{fields.lead}`"
        help = f"remove it, or write {example}"
        cx.report("misplaced-key", message, fields[name].key.span, help)
    else:
        span = fields[head.key.name].key.span
        cx.report("missing-key", f"`{fields.lead}` needs `{name}`", span, f"add `{name}` beside it")


def _at_most_one(cx: Context, fields: Fields, args: ExprMap, one: str, other: str) -> None:
    if one in args and other in args:
        conflict(cx, fields[one].key, fields[other].key, "remove one")
        del args[other]
