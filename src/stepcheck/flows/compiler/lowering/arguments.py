"""Lowers the arguments of an action or a probe, built in or named by `uses`.

It takes secrets out of them, and warns of shell variables that will not hold what their author
expects.
"""

from collections import Counter
from collections.abc import Container
from functools import partial
from typing import NamedTuple

import msgspec

from stepcheck._util.patterns import lazy
from stepcheck._util.words import listed
from stepcheck.errors import choose_from
from stepcheck.flows.compiler.document.nodes import Entry, Mapping, Scalar, Sequence
from stepcheck.flows.compiler.lowering import literals, values
from stepcheck.flows.compiler.lowering.context import Context
from stepcheck.flows.compiler.lowering.fields import Fields
from stepcheck.flows.compiler.lowering.keys import BUILT_IN, Head, Key
from stepcheck.flows.compiler.lowering.literals import shown
from stepcheck.flows.compiler.lowering.values import Part
from stepcheck.flows.compiler.scripts import lower_script
from stepcheck.flows.expressions.parser import Hole, parse_template
from stepcheck.flows.expressions.tokens import OPEN
from stepcheck.flows.ir.base import ActionName, Expr, ExprMap, Lit, ProviderName
from stepcheck.flows.ir.offers import Offer, find_offer

_Secrets = dict[str, dict[str, str]]
"""By the variable or the header that gets each."""


def arguments(cx: Context, fields: Fields, head: Head, lead: str, at: str) -> ExprMap:
    """Lowers a built-in action's or probe's arguments.

    `lead` is what the provider calls the head's own value.
    """
    entry = fields[head.key.name]
    args: ExprMap = {}
    secrets: _Secrets = {}
    tables: dict[str, dict[str, Part]] = {"env": {}, "headers": {}}
    cx.spans[at] = entry.key.span
    for name in PLACES.intersection(key.name for key in (head.key, *head.options)):
        if name in fields and isinstance(place := fields[name].value, Scalar):
            _check_place(cx, place)
    if not fields.lead:
        args[lead] = cx.stand_in(f"{at}/{lead}")
    elif head.key.shape == "script":
        args[lead] = _script(cx, fields, f"{at}/{lead}", tables["env"], secrets)
    else:
        args[lead] = values.text(cx, entry, f"{at}/{lead}")
    for key in head.options:
        here = f"{at}/{key.name}"
        if given := fields.get(key.name):
            cx.spans[here] = given.value.span
            if key.name == "headers" and _is_computed(given):
                args[key.name] = values.lone(cx, given, here, "a mapping", "write `{NAME: value}`")
            elif key.name in tables:
                _table(cx, given, key.name, tables[key.name], secrets)
            else:
                args[key.name] = _option(cx, given, key, here)
    for name, parts in tables.items():
        if parts:
            args[name] = values.object_of(cx, parts, f"{at}/{name}")
    if secrets:
        args["secrets"] = Lit([secrets[place] for place in sorted(secrets)])
    return args


def _is_computed(entry: Entry) -> bool:
    return isinstance(entry.value, Scalar) and OPEN in entry.value.text


def _option(cx: Context, entry: Entry, key: Key, at: str) -> Expr:
    node = entry.value
    match key.shape, node:
        case "text", Mapping() | Sequence() if key.name == "body":
            literals.refuse(cx, entry, "text", "to send it as JSON, write `json` in its place")
            return cx.stand_in(at)
        case "text", _:
            return values.text(cx, entry, at)
        case "method", _:
            method = values.text(cx, entry, at)
            is_word = isinstance(method, Lit) and isinstance(method.lit, str)
            return Lit(method.lit.upper()) if isinstance(method, Lit) and is_word else method
        case "texts", Sequence():
            parts: list[Part] = [partial(values.text, cx, item) for item in literals.items(entry)]
            return values.list_of(cx, parts, at)
        case "texts", _:
            help = "list the program and each argument, as in `[my-agent, --quiet]`"
            return values.lone(cx, entry, at, "a list", help)
        case "object", Scalar() | Sequence():
            return values.lone(cx, entry, at, "a mapping", "write `{NAME: value}`")
        case "boolean", _:
            return values.condition(cx, entry, at)
    return values.value(cx, entry, at)


def _script(cx: Context, fields: Fields, at: str, env: dict[str, Part], secrets: _Secrets) -> Expr:
    node = literals.scalar(cx, fields["run"])
    if node is None:
        return cx.stand_in(at)
    cx.spans[at] = node.span
    own = literals.pairs(cx, fields.get("env")) or ()
    _check_script(cx, node, own)
    if OPEN not in node.text:
        return Lit(node.text)
    template = parse_template(node.text)
    script = lower_script(template, taken=own)
    values.report(cx, node, (*template.problems, *script.problems))
    for variable, hole in script.env.items():
        env[variable] = partial(values.hole_expr, cx, node, hole)
    for variable, hole in script.secrets.items():
        secrets[variable] = {"name": str(hole.secret), "env": variable}
    return cx.stand_in(at) if template.problems or script.problems else Lit(script.text)


def _table(
    cx: Context, entry: Entry, table: str, parts: dict[str, Part], secrets: _Secrets
) -> None:
    for name, each in (literals.pairs(cx, entry) or {}).items():
        if table == "env" and not literals.is_name(cx, each.key, "name"):
            continue
        if (secret := _secret(cx, each)) is None:
            parts[name] = partial(values.text, cx, each)
        elif secret:
            secrets[name] = secret | {"env" if table == "env" else "header": name}


def _secret(cx: Context, entry: Entry) -> dict[str, str] | None:
    """None if the value holds no secret, and empty if it holds one wrongly."""
    node = entry.value
    if not (isinstance(node, Scalar) and "secrets" in node.text):
        return None
    template = parse_template(node.text)
    found = next((hole for hole in template.holes if hole.secret), None)
    if found is None:
        return None
    values.report(cx, node, template.problems)
    match template.pieces:
        case [Hole(secret=str(name))]:
            return {"name": name}
        case [str(prefix), Hole(secret=str(name))]:
            return {"name": name, "prefix": prefix}
    if not template.problems:
        cx.report(
            "secret-not-allowed",
            "a secret must end its value, with only fixed text before it",
            node.span_of(found.start, found.end),
            "write it as in `Bearer ${{ secrets.NAME }}`, or join the parts in a script",
        )
    return {}


PLACES = frozenset({"file", "http", "cwd", "to"})
"""The keys that hold a path or an address."""
# In capitals only: `$filter` is part of some addresses, and `Outer$Inner.class` of some paths.
_IN_PLACE = lazy(r"\A~(?=/)|\$([A-Z][A-Z0-9_]+)\b|\$\{([A-Za-z_]\w*)\}")
_READ = lazy(r"'[^']*'|\\.|(?<!\S)#.*|\$([A-Za-z_]\w*)|\$\{([A-Za-z_]\w*)\}")
_ASSIGNED = lazy(r"(?m)^[ \t]*(?:export )?([A-Za-z_]\w*)=")
_WORD = lazy(r"\w+")
_HOLE = lazy(r"\$\{\{[^{}]*\}\}")
_LOADS_MORE = lazy(r"(?<![^\s;&|(])(?:source|eval|\.) ")
_INHERITED = frozenset("HOME HOSTNAME LANG PATH PWD RANDOM SECONDS SHELL TMPDIR UID USER".split())


def _check_place(cx: Context, node: Scalar) -> None:
    """Warns of a shell variable in a path or an address, which no shell reads."""
    found = _IN_PLACE.search(node.text)
    if found is None or (OPEN in node.text and not _IN_PLACE.search(_HOLE.sub("x", node.text))):
        return
    if name := found[1] or found[2]:
        help = f"write `{_hole(cx.named.get(name.lower(), f'params.{name.lower()}'))}`"
        help += "" if name.lower() in cx.named else ", and declare it under `params`"
    else:
        help = "write the folder out, or take it from a param"
    message = f"`{found[0]}` is not expanded outside a script"
    cx.report("unexpanded-variable", message, node.span_of(*found.span()), help, severity="warning")


def _check_script(cx: Context, node: Scalar, env: Container[str]) -> None:
    """Warns of a variable that a script reads but is not given.

    Any variable may be inherited, so only one that the flow names elsewhere is doubted.
    """
    script = _HOLE.sub(lambda hole: "x" * len(hole[0]), node.text)
    reads = [(name, found) for found in _READ.finditer(script) if (name := found[1] or found[2])]
    if reads and not _LOADS_MORE.search(script):
        # A name that is also written in another way may be set, or be given a default.
        otherwise = Counter(_WORD.findall(script)) - Counter(name for name, _ in reads)
        for name, found in dict(reversed(reads)).items():
            if name in otherwise or name in env or name in _INHERITED:
                continue
            if reference := cx.named.get(name.lower()):
                help = f"write `{_hole(reference)}`"
            elif name in cx.assigned:
                help = "each step has its own shell: print it there, and read that step's `stdout`"
            else:
                continue
            message, span = f"`{found[0]}` is not set in this script", node.span_of(*found.span())
            cx.report("unset-variable", message, span, help, severity="warning")
    cx.assigned.update(_ASSIGNED.findall(script))


def _hole(reference: str) -> str:
    return f"{OPEN} {reference} }}}}"


class Use(NamedTuple):
    provider: str
    offer: Offer
    args: ExprMap


def use(cx: Context, fields: Fields, at: str, *, as_check: bool = False) -> Use | None:
    """Lowers `uses`, which names a plug-in's action or probe.

    None if the name is wrong, which has been reported.
    """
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
