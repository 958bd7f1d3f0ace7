"""Holds each attempt and probe against what its provider offers."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from stepcheck._util.words import listed
from stepcheck.flows.compiler.checks import arguments
from stepcheck.flows.compiler.checks.fitting import Traced
from stepcheck.flows.compiler.checks.subject import Subject, attempts_of, checks_of
from stepcheck.flows.compiler.checks.wording import suggest
from stepcheck.flows.diagnostics import Fault
from stepcheck.flows.ir.assertions import Assertion, Probe, Visual
from stepcheck.flows.ir.steps import ActionStep, Attempt

_ORDER = ("dom", "uiTree")


def faults(subject: Subject, traced: Traced) -> Iterator[Fault]:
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
        yield from arguments.faults(subject, traced, offer, attempt.args, at)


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
        yield from arguments.faults(subject, traced, offer, predicate.args, pointer)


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
