"""The `secrets` argument: which variables an action may read, and where their values go."""

from collections.abc import Iterator

from stepcheck.flows.compiler.checks.subject import Subject
from stepcheck.flows.diagnostics import Fault
from stepcheck.flows.ir.expr import Expr, ExprMap, Fn, Lit

# The key of a secret that names its destination, and the argument that fills the same places.
_DESTINATIONS = {"env": "env", "header": "headers"}


def faults(subject: Subject, args: ExprMap, at: str) -> Iterator[Fault]:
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
