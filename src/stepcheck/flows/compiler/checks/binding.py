"""Checks each attempt and probe, with its arguments and secrets, against its provider's offer."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from stepcheck._util.words import listed
from stepcheck.flows.compiler.checks import shapes
from stepcheck.flows.compiler.checks.fitting import Traced, misfits
from stepcheck.flows.compiler.checks.shapes import suggest
from stepcheck.flows.compiler.checks.subject import Subject, attempts_of, checks_of
from stepcheck.flows.diagnostics import Fault
from stepcheck.flows.expressions.hints import meant_name
from stepcheck.flows.expressions.types import fields_of, member
from stepcheck.flows.ir.base import Expr, ExprMap, Fn, Lit
from stepcheck.flows.ir.model import ActionStep, Assertion, Attempt, Probe, Visual
from stepcheck.flows.ir.offers import Offer

_ORDER = ("dom", "uiTree")


def binding_faults(subject: Subject, traced: Traced) -> Iterator[Fault]:
    for at, step in subject.steps:
        if isinstance(step, ActionStep):
            attempts = attempts_of(step, at)
            for pointer, attempt in attempts:
                yield from _attempt(subject, traced, attempt, pointer)
            yield from _effect(subject, step, at)
            yield from _order([(f"{p}/channel", attempt.channel) for p, attempt in attempts])
        for checks in checks_of(step, at):
            for pointer, check in checks:
                yield from _check(subject, traced, check, pointer)


def _attempt(subject: Subject, traced: Traced, attempt: Attempt, at: str) -> Iterator[Fault]:
    offer = subject.offer_for(attempt)
    if attempt.channel == "coordinate":
        yield _unoffered("the `coordinate` channel", f"{at}/channel", "act on `dom` or `api`")
    elif not offer:
        yield _unknown(subject, attempt, at)
    else:
        if attempt.channel not in offer.channels:
            message = f"`{offer.name}` does not act on the `{attempt.channel}` channel"
            help = f"use {listed(offer.channels, 'or')}"
            yield Fault("unsupported-channel", message, f"{at}/channel", help)
        if attempt.requires_feature:
            message = f"no provider has the feature `{attempt.requires_feature}`"
            yield Fault("unknown-action", message, f"{at}/requiresFeature", "remove it")
        yield from _argument_faults(subject, traced, offer, attempt.args, at)


def _effect(subject: Subject, step: ActionStep, at: str) -> Iterator[Fault]:
    if step.effect == "readonly":
        for pointer, attempt in attempts_of(step, at):
            offer = subject.offer_for(attempt)
            if offer and offer.mutates and not subject.is_broken(pointer):
                yield Fault(
                    "not-readonly",
                    f"step `{step.step_id}` is readonly, but `{offer.name}` changes something",
                    f"{at}/effect",
                    "write `effect: mutating`, with `idempotent: true` if twice does no harm",
                )
                return


def _check(subject: Subject, traced: Traced, check: Assertion, at: str) -> Iterator[Fault]:
    predicate, pointer = check.predicate, f"{at}/predicate"
    if isinstance(predicate, Visual):
        yield _unoffered("`visual` checks", pointer, "check the page with a `browser` probe")
    elif not isinstance(predicate, Probe):
        channels = [(f"{at}/verifyVia/{n}", name) for n, name in enumerate(check.verify_via)]
        for place, channel in channels:
            if not _is_offered(subject, channel):
                yield _unoffered(f"the `{channel}` channel", place, "use a probe instead")
        yield from _order(channels)
    elif not (offer := subject.offer_for(predicate)):
        yield _unknown(subject, predicate, pointer)
    elif not offer.readonly:
        offers = subject.contracts[subject.provider_of(predicate)].offers
        probes = [other.name for other in offers if other.readonly]
        yield Fault(
            "not-readonly",
            f"a check must change nothing, but `{offer.name}` may",
            f"{pointer}/actionName",
            f"use {listed(probes, 'or')}" if probes else "make it a step of its own",
        )
    else:
        yield from _argument_faults(subject, traced, offer, predicate.args, pointer)


def _is_offered(subject: Subject, channel: str) -> bool:
    offers = (offer for contract in subject.contracts.values() for offer in contract.offers)
    return channel != "vision" and any(channel in offer.channels for offer in offers)


def _order(channels: Sequence[tuple[str, str]]) -> Iterator[Fault]:
    ranked = [(at, name) for at, name in channels if name in _ORDER]
    for (_, before), (at, name) in pairwise(ranked):
        if _ORDER.index(name) < _ORDER.index(before):
            message = f"the `{name}` channel is tried after `{before}`"
            yield Fault("unsupported-channel", message, at, f"put `{name}` first")


def _unoffered(what: str, pointer: str, help: str) -> Fault:
    return Fault("unsupported-channel", f"no provider offers {what}", pointer, help)


def _unknown(subject: Subject, use: Attempt | Probe, at: str) -> Fault:
    provider = subject.provider_of(use)
    if contract := subject.contracts.get(provider):
        message = f"provider `{provider}` has no action `{use.action_name}`"
        help = suggest(use.action_name, [offer.name for offer in contract.offers])
        return Fault("unknown-action", message, f"{at}/actionName", help)
    pointer = f"{at}/provider" if use.provider else "/provider/name"
    help = suggest(provider, subject.contracts)
    return Fault("unknown-action", f"there is no provider `{provider}`", pointer, help)


def _argument_faults(
    subject: Subject, traced: Traced, offer: Offer, args: ExprMap, at: str
) -> Iterator[Fault]:
    """Checks an action's arguments against its input schema."""
    schema = offer.input_schema
    missing = [name for name in shapes.required(schema) if name not in args]
    is_whole = not subject.is_broken(f"{at}/args")
    for name, expr in args.items():
        pointer = f"{at}/args/{name}"
        if (wanted := member(schema, name)) is None:
            if meant := meant_name(name, missing):
                missing.remove(meant)  # one slip, so one message
            unused = [other for other in fields_of(schema) if other not in args]
            message = f"`{offer.name}` takes no `{name}`"
            help = suggest(name, unused) if meant_name(name, unused) else "remove it"
            yield Fault("unknown-argument", message, pointer, help)
            continue
        for place, message, help in misfits(subject, traced, expr, pointer, wanted, name):
            yield Fault("wrong-argument", message, place, help)
    if missing and is_whole:
        message = f"`{offer.name}` needs {listed(missing)}"
        yield Fault("missing-argument", message, f"{at}/args", f"add {listed(missing)}")
    if isinstance(schema, dict) and is_whole:
        yield from _alternatives(offer.name, schema, args, f"{at}/args")
    yield from _secret_faults(subject, args, f"{at}/args")


def _alternatives(action: str, schema: dict[str, Any], args: ExprMap, at: str) -> Iterator[Fault]:
    """Reads `oneOf` of single `required` names, and `not` of a `required` pair."""
    choices = [names[0] for o in schema.get("oneOf", ()) if len(names := shapes.required(o)) == 1]
    is_choice = bool(choices) and len(choices) == len(schema["oneOf"])
    chosen = [name for name in args if name in choices] if is_choice else []
    if is_choice and not chosen:
        message = f"`{action}` needs {listed(choices, 'or')}"
        yield Fault("missing-argument", message, at, "add one of them")
    pair = shapes.required(schema.get("not", True))
    for together in (chosen, [name for name in args if name in pair] if len(pair) == 2 else []):
        if len(together) > 1:
            message = f"`{action}` cannot take both {listed(together[:2])}"
            yield Fault("wrong-argument", message, f"{at}/{together[1]}", "remove one of them")


# The key of a secret that names its destination, and the argument that fills the same places.
_DESTINATIONS = {"env": "env", "header": "headers"}


def _secret_faults(subject: Subject, args: ExprMap, at: str) -> Iterator[Fault]:
    """Checks the `secrets` argument: which variables an action may read, and where they go."""
    secrets, pointer = args.get("secrets"), f"{at}/secrets"
    if secrets is None or subject.is_damaged(pointer):
        return
    if not isinstance(secrets, Lit):
        message = "`secrets` is computed, so data could choose which variable is read"
        yield Fault("unsafe-secret", message, pointer, "write the list out as a literal")
        return
    entries = secrets.lit if isinstance(secrets.lit, list) else []
    for key, argument in _DESTINATIONS.items():
        fold = str.lower if key == "header" else str
        taken = {fold(name) for name in _keys(args.get(argument))}
        for entry in entries:
            if isinstance(entry, dict) and isinstance(name := entry.get(key), str):
                if fold(name) in taken:
                    message = f"`{name}` is set twice in `{argument}`, once to a secret"
                    yield Fault("unsafe-secret", message, f"{at}/{argument}", "remove one of them")
                taken.add(fold(name))


def _keys(mapping: Expr | None) -> list[str]:
    match mapping:
        case Lit(dict() as value):
            return list(value)
        case Fn("object", args):
            return [str(key.lit) for key in args[::2] if isinstance(key, Lit)]
    return []
