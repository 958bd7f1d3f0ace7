"""The arguments of an action or a probe, and the secrets that are taken out of them."""

from functools import partial

from stepcheck.flows.compiler.document.nodes import Entry, Mapping, Scalar, Sequence
from stepcheck.flows.compiler.lowering import literals, values, variables
from stepcheck.flows.compiler.lowering.context import Context
from stepcheck.flows.compiler.lowering.fields import Fields
from stepcheck.flows.compiler.lowering.keys import Head, Key
from stepcheck.flows.compiler.lowering.values import Part
from stepcheck.flows.compiler.scripts import lower_script
from stepcheck.flows.expressions.template import Hole, parse_template
from stepcheck.flows.expressions.tokens import OPEN
from stepcheck.flows.ir.expr import Expr, ExprMap, Lit

_Secrets = dict[str, dict[str, str]]
"""By the variable or the header that gets each."""


def arguments(cx: Context, fields: Fields, head: Head, lead: str, at: str) -> ExprMap:
    """`lead` is what the provider calls the head's own value."""
    entry = fields[head.key.name]
    args: ExprMap = {}
    secrets: _Secrets = {}
    tables: dict[str, dict[str, Part]] = {"env": {}, "headers": {}}
    cx.spans[at] = entry.key.span
    for name in variables.PLACES.intersection(key.name for key in (head.key, *head.options)):
        if name in fields and isinstance(place := fields[name].value, Scalar):
            variables.check_place(cx, place)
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
    variables.check_script(cx, node, own)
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
