"""`uses`: an action or a probe of a plug-in, by name."""

from typing import NamedTuple

import msgspec

from stepcheck._util.words import listed
from stepcheck.errors import choose_from
from stepcheck.flows.compiler.lowering import literals, values
from stepcheck.flows.compiler.lowering.context import Context
from stepcheck.flows.compiler.lowering.fields import Fields
from stepcheck.flows.compiler.lowering.keys import BUILT_IN
from stepcheck.flows.compiler.lowering.literals import shown
from stepcheck.flows.ir.expr import ExprMap
from stepcheck.flows.ir.names import ActionName, ProviderName
from stepcheck.flows.ir.offers import Offer, find_offer


class Use(NamedTuple):
    provider: str
    offer: Offer
    args: ExprMap


def use(cx: Context, fields: Fields, at: str, *, as_check: bool = False) -> Use | None:
    """None if the name is wrong, which has been reported."""
    node = literals.scalar(cx, fields["uses"]) if fields.lead else None
    if node is None:
        return None
    provider = node.text.partition(".")[0].partition("/")[0]
    offer = find_offer(cx.contracts, provider, node.text)
    if provider in BUILT_IN or offer is None:
        code, message, help = _unknown(cx, provider, node.text)
    elif as_check and not offer.is_probe:
        probes = [other.name for other in cx.contracts[provider].offers if other.is_probe]
        help = f"use {listed(probes, 'or', most=None)}" if probes else "make it a step of its own"
        code, message = "not-readonly", f"a check must change nothing, but `{offer.name}` may"
        if offer.readonly:
            code, message = "wrong-value", f"a check needs `holds`, which `{offer.name}` lacks"
    else:
        cx.spans[f"{at}/actionName"] = node.span
        return Use(provider, offer, _arguments(cx, fields, offer, f"{at}/args"))
    cx.report(code, message, node.span, help)
    return None


def _arguments(cx: Context, fields: Fields, offer: Offer, at: str) -> ExprMap:
    cx.spans[at] = fields["uses"].value.span
    if fields.doubtful and "with" not in fields:
        cx.broken.add(at)
    wanted = offer.input_schema.get("properties") if isinstance(offer.input_schema, dict) else None
    args = values.bindings(cx, fields.get("with"), at, wanted)
    if offer.is_probe and "timeout" in args:
        message, help = "`timeout` is not an argument", "move it out, to stand beside `uses`"
        cx.report("misplaced-key", message, cx.keys[f"{at}/timeout"], help)
    return args


def _unknown(cx: Context, provider: str, name: str) -> tuple[str, str, str]:
    if provider in BUILT_IN:
        message = f"`uses` names a plug-in, but `{provider}` is built in"
        return "wrong-value", message, f"write `{BUILT_IN[provider]}` in place of `uses`"
    if not _is_well_formed(provider, name):
        message = f"`uses` takes `provider.action`, not `{shown(name)}`"
        return "wrong-value", message, "name a plug-in's action, as in `queue.push`"
    if contract := cx.contracts.get(provider):
        names = [offer.name for offer in contract.offers]
        message = f"provider `{provider}` has no action `{shown(name)}`"
        return "unknown-action", message, choose_from(name, names)
    help = "install the package that provides it, in the environment that holds stepcheck"
    if installed := [other for other in cx.contracts if other not in BUILT_IN]:
        guess = choose_from(provider, installed)
        help = guess if guess.endswith("?") else f"{help}, or {guess}"
    return "unknown-action", f"there is no provider `{shown(provider)}`", help


def _is_well_formed(provider: str, name: str) -> bool:
    try:
        msgspec.convert((provider, name), tuple[ProviderName, ActionName])
    except msgspec.ValidationError:
        return False
    return True
