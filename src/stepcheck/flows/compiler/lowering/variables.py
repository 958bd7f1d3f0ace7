"""Warns of shell variables that will not hold what their author expects."""

from collections import Counter
from collections.abc import Container

from stepcheck._util.patterns import lazy
from stepcheck.flows.compiler.document.nodes import Scalar
from stepcheck.flows.compiler.lowering.context import Context
from stepcheck.flows.expressions.tokens import OPEN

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


def check_place(cx: Context, node: Scalar) -> None:
    """No shell reads a path or an address."""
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


def check_script(cx: Context, node: Scalar, env: Container[str]) -> None:
    """Any variable may be inherited, so only one that the flow names elsewhere is doubted."""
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
