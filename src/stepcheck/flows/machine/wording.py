"""Says what a check expected, and what it observed."""

import json
from collections.abc import Mapping
from typing import Any

from stepcheck._util.canonical_json import as_text
from stepcheck._util.patterns import lazy
from stepcheck.flows.expressions.evaluate import Failure, Scope, evaluate
from stepcheck.flows.ir.base import Expr, Fn, Lit, Ref
from stepcheck.flows.ir.model import ElementState, ElementText
from stepcheck.flows.ir.wire import to_json
from stepcheck.flows.machine.conditions import reads
from stepcheck.flows.marks import shown

_LONGEST = 200
_MOST_VALUES = 4
_INFIX = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">=", "and": "&&"}
_INFIX |= {"or": "||", "add": "+", "sub": "-", "mul": "*", "div": "/", "mod": "%"}
_QUOTED_FIELD = lazy(r"\['([A-Za-z_]\w*)'\]")
_SCRIPT_VALUE = lazy(r"\$\{(STEPCHECK_VALUE_[0-9]+)\}")


def brief(text: str) -> str:
    half = _LONGEST // 2
    return text if len(text) <= _LONGEST else f"{text[:half]} … {text[-half:]}"


def expression(expr: Expr, *, inner: bool = False) -> str:
    match expr:
        case Lit():
            return _value(expr.lit)
        case Ref():
            return expr.ref
        case Fn(fn="not"):
            return f"!{expression(expr.args[0], inner=True)}"
        case Fn(fn="jsonPath", args=(Ref(ref=root), Lit(lit=str(query)))):
            return root + _QUOTED_FIELD.sub(r".\1", query.removeprefix("$"))
        case Fn() if expr.fn in _INFIX:
            text = f" {_INFIX[expr.fn]} ".join(expression(arg, inner=True) for arg in expr.args)
            return f"({text})" if inner else text
    assert isinstance(expr, Fn)
    return f"{expr.fn}({', '.join(map(expression, expr.args))})"


def values_read(expr: Expr, scope: Scope) -> str:
    values = {expression(part): evaluate(part, scope) for part in reads(expr)}
    known = [f"{name} is {_value(v)}" for name, v in values.items() if not isinstance(v, Failure)]
    return "; ".join(known[:_MOST_VALUES]) or "it is false"


def probe(action: str, args: Mapping[str, Any]) -> str:
    args = shown(args)
    contains = f" and contains {_value(args['contains'])}" if "contains" in args else ""
    match action:
        case "shell.check":
            return f"`{brief(script(args))}` exits 0"
        case "files.check" if args.get("absent") is True:
            return f"{args.get('path')} is absent"
        case "files.check":
            digest = f" and has the SHA-256 {args['sha256']}" if "sha256" in args else ""
            return f"{args.get('path')} exists{contains}{digest}"
        case "http.check":
            return f"{args.get('url')} answers {as_text(args.get('status', '2xx'))}{contains}"
        case "browser.check":
            text = f" with the text {_value(args['text'])}" if "text" in args else ""
            return f"the page has {_value(args.get('css'))}{text}"
        case "python.check":
            return f"{args.get('call')} returns true"
    asked = {name: value for name, value in args.items() if name != "timeout"}
    return f"{action} holds for {_value(asked)}"


def element(predicate: ElementState | ElementText) -> str:
    fields = (f"{name} {_value(value)}" for name, value in to_json(predicate.selector).items())
    subject = f"the element with {' and '.join(fields)}"
    if isinstance(predicate, ElementState):
        return f"{subject} is {predicate.state}"
    verb = "reads" if predicate.match.mode == "exact" else "contains"
    return f"{subject} {verb} {_value(predicate.match.value)}"


def script(args: Mapping[str, Any]) -> str:
    """With its values put back, for reading only."""
    env = shown(args.get("env", {}))
    text = as_text(args.get("script", "")).strip()
    return str(_SCRIPT_VALUE.sub(lambda name: brief(as_text(env.get(name[1], name[0]))), text))


def script_inputs(args: Mapping[str, Any]) -> dict[str, Any]:
    """A script as its author would know it, without the variables that carry its values."""
    args = shown(args)
    secrets = {one["env"]: f"${{{one['name']}}}" for one in args.get("secrets", ())}
    env = {**args.get("env", {}), **secrets}
    own = {name: value for name, value in env.items() if not _is_put_back_whole(name, value)}
    rest = {name: value for name, value in args.items() if name not in ("env", "secrets")}
    return rest | {"script": script({**args, "env": env})} | ({"env": own} if own else {})


def _is_put_back_whole(name: str, value: Any) -> bool:
    text = as_text(value)
    return bool(_SCRIPT_VALUE.match(f"${{{name}}}")) and text.isprintable() and brief(text) == text


def _value(value: Any) -> str:
    value = shown(value)
    return brief(json.dumps(brief(value) if isinstance(value, str) else value, ensure_ascii=False))
