"""Checks a mapping against its form: finds its head, and reports each key that does not fit."""

from difflib import SequenceMatcher

from stepcheck._util.words import listed
from stepcheck.errors import nearest
from stepcheck.flows.compiler.document.nodes import Entry, Mapping, Scalar
from stepcheck.flows.compiler.lowering import literals
from stepcheck.flows.compiler.lowering.context import Context
from stepcheck.flows.compiler.lowering.keys import LOOKALIKES, Form, Head
from stepcheck.flows.compiler.lowering.literals import shown

_SURE = 0.75
"""A key as close as this is read as the one that it resembles, so that nothing else is missed."""
_ADVICE = {
    ("a step", "expect"): "check the result in an `assert` step after this one",
    ("a step", "retry"): "to repeat this step, write `on_fail: {retry: 3}`",
}
_IN_ORDER = "remove it: steps run in the order in which they are written"
_HERE = "remove it: a flow runs where `stepcheck run` is called"
_HABITS = {
    ("a flow", "env"): "give a step its own `env`, or declare a param with a `default`",
    ("a flow", "jobs"): "list the steps of all jobs under `steps`, in order",
    ("a flow", "on"): "remove it: a flow has no triggers, and `stepcheck run` starts it",
    ("a flow", "runs-on"): _HERE,
    ("a step", "runs-on"): _HERE,
    ("a step", "continue-on-error"): "write `on_fail: continue`",
    ("a step", "ignore_errors"): "write `on_fail: continue`",
    ("a step", "needs"): _IN_ORDER,
    ("a step", "depends_on"): _IN_ORDER,
    ("a step", "register"): "remove it: later steps read `${{ steps.ID.output }}`",
    ("a step", "shell"): "remove it: scripts always run in bash",
    ("a step", "strategy"): "to repeat steps for each of some values, use `foreach`",
    ("a step", "timeout-minutes"): "write `timeout` with a unit, as in `timeout: 3m`",
}
"""For keys of other formats that need more than another name."""


class Fields(dict[str, Entry]):
    """The entries that fit, with a head's arguments among them wherever they were written."""

    head: Head | None = None
    lead = ""
    """Which of the head's leading arguments was given. Its entry is under the head's name."""
    doubtful = False
    """Something was refused, so what seems to be missing may not be."""
    two_heads = False


def read(cx: Context, node: Mapping, form: Form) -> Fields:
    fields = Fields(node.entries)
    fields.doubtful = node.damaged
    heads = [head for name, head in form.heads.items() if name in fields]
    fitting = _names(form, heads) if heads else list(form.names)
    if unknown := [name for name in fields if _is_unknown(name, form, heads)]:
        noun = f"{form.noun} with `{heads[0].key.name}`" if len(heads) == 1 else form.noun
        _mend(cx, fields, unknown, fitting, noun, form.noun)
        heads = [head for name, head in form.heads.items() if name in fields]
    if heads:
        fields.head = _choose(cx, fields, heads, form)
        _drop_misplaced(cx, fields, form, _names(form, heads))
        if fields.head.leads:
            _unfold(cx, fields, fields.head)
    first = next(iter(node.entries.values())).key.span if node.entries else node.span
    if form.heads and not heads and not fields.doubtful:
        help = f"add one of {listed(form.heads, 'or', most=None)}"
        cx.report("no-head", f"{form.noun} must say what it does", first, help)
    if not (fields.doubtful or fields.two_heads):
        for key in (*form.keys, *(fields.head.beside if fields.head else ())):
            if key.required and key.name not in fields:
                owner = fields[fields.head.key.name].key if fields.head else None
                noun = f"`{owner.text}`" if owner and key not in form.keys else form.noun
                help = f"add `{key.name}`: {key.about[0].lower()}{key.about[1:-1]}"
                span = owner.span if owner else first
                cx.report("missing-key", f"{noun} needs `{key.name}`", span, help)
    literals.scalar(cx, fields.get("description"), may_be_empty=True)
    return fields


def _names(form: Form, heads: list[Head]) -> list[str]:
    return [key.name for keys in (*(head.keys for head in heads), form.keys) for key in keys]


def _is_unknown(name: str, form: Form, heads: list[Head]) -> bool:
    """Some keys of one head, such as `body`, are what another head's key is called elsewhere."""
    if name not in form.names or name not in LOOKALIKES:
        return name not in form.names
    fitting = _names(form, heads) if heads else list(form.heads)
    return name not in fitting and LOOKALIKES[name][0] in fitting


def _mend(
    cx: Context, fields: Fields, unknown: list[str], fitting: list[str], noun: str, form: str = ""
) -> None:
    for name in unknown:
        entry = fields.pop(name)
        free = [each for each in fitting if each not in fields]
        meant, is_sure = _guess(shown(name), free)
        if (form, name) in _HABITS and meant not in LOOKALIKES.get(name, ()):
            help, is_sure = _HABITS[form, name], False
        elif meant:
            help = f"did you mean `{meant}`?"
        elif ":" in name and "://" not in name:
            help = "put a space after the `:`"
        else:
            help = f"remove it, or use {listed(free, 'or', most=None)}" if free else "remove it"
        cx.report("unknown-key", f"`{shown(name)}` is not a key of {noun}", entry.key.span, help)
        if is_sure:
            fields[meant] = entry
        else:
            fields.doubtful = True


def _guess(name: str, free: list[str]) -> tuple[str, bool]:
    for meant in LOOKALIKES.get(name, ()):
        if meant in free:
            return meant, name != "name"  # a name is often prose, and so no id
    name = name.lower()
    if close := nearest(name, free):
        swapped = sorted(name) == sorted(close)
        return close, swapped or SequenceMatcher(None, name, close).ratio() >= _SURE
    return "", False


def _choose(cx: Context, fields: Fields, heads: list[Head], form: Form) -> Head:
    if len(heads) == 1:
        return heads[0]
    heads = sorted(heads, key=lambda head: fields[head.key.name].key.start)
    names = [head.key.name for head in heads]
    if "if" in names and "then" not in fields:
        help = "give the `if` a step of its own, and put this step under its `then`"
    elif "foreach" in names and "do" not in fields:
        help = "give the `foreach` a step of its own, and put this step under its `do`"
    elif "assert" in names and any(head.provider for head in heads):
        help = "to check an action, write `expect` in place of `assert`"
    else:
        help = f"keep one, and make {form.noun} of its own for the other"
    first, second = (fields[name].key.span for name in names[:2])
    message = f"{form.noun} does one thing, but this has {listed(names, most=None)}"
    cx.report("two-heads", message, second, help, related=((first, "the first is here"),))
    fields.two_heads = True
    whole = (h for h in heads if all(key.name in fields for key in h.beside if key.required))
    return next(whole, heads[0])


def _drop_misplaced(cx: Context, fields: Fields, form: Form, fitting: list[str]) -> None:
    assert fields.head
    for name in [name for name in fields if name not in fitting]:
        owners = [n for n, head in form.heads.items() if any(k.name == name for k in head.keys)]
        help = _ADVICE.get((form.noun, name), "remove it")
        cx.report(
            "misplaced-key",
            f"`{name}` does not go with `{fields.head.key.name}`",
            fields.pop(name).key.span,
            f"{help}; `{name}` goes with {listed(owners, 'or', most=None)}",
        )


def _unfold(cx: Context, fields: Fields, head: Head) -> None:
    name = head.key.name
    key, node = fields[name]
    leads = [lead.name for lead in head.leads]
    if not isinstance(node, Mapping):
        fields.lead = leads[0]
        return
    inner = Fields(node.entries)
    options = [option.name for option in head.options]
    fitting = leads + options
    for stray in [each for each in inner if each not in fitting]:
        if stray == "timeout" or any(stray == other.name for other in head.beside):
            message = f"`{stray}` is not an argument of `{name}`"
            help = f"move it out, to stand beside `{name}`"
            fields.setdefault(stray, inner[stray])
            cx.report("misplaced-key", message, inner.pop(stray).key.span, help)
    _mend(cx, inner, [each for each in inner if each not in fitting], fitting, f"`{name}`")
    fields.doubtful |= inner.doubtful or node.damaged
    for option in options:
        if option in inner:
            if option in fields:
                conflict(cx, inner[option].key, fields[option].key, "remove one")
            fields[option] = inner[option]
    given = [lead for lead in inner if lead in leads]
    if len(given) > 1:
        conflict(cx, inner[given[0]].key, inner[given[1]].key, "make a step for each")
        fields.doubtful = True
    if given:
        fields.lead, fields[name] = given[0], inner[given[0]]
    elif not fields.doubtful:
        message = f"`{name}` needs {listed(leads, 'or', most=None)}"
        cx.report("missing-key", message, key.span, f"add it on an indented line below `{name}`")


def conflict(cx: Context, one: Scalar, other: Scalar, help: str) -> None:
    first, second = sorted((one, other), key=lambda key: key.start)
    message = f"`{second.text}` cannot be given together with `{first.text}`"
    if first.text == second.text:
        message = f"`{first.text}` is given twice"
    cx.report("conflicting-keys", message, second.span, help, related=((first.span, "given here"),))


def needs(cx: Context, fields: Fields, name: str, other: str, help: str) -> None:
    if name in fields and other not in fields and not fields.doubtful:
        cx.report("missing-key", f"`{name}` needs `{other}`", fields[name].key.span, help)
