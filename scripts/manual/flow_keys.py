"""The reference of a flow's keys, from the tables that the compiler follows."""

from collections.abc import Iterator

from manual.markdown import table
from stepcheck.flows.compiler.lowering import keys
from stepcheck.flows.compiler.lowering.keys import Form, Key

_FORMS = {
    "The file": keys.FLOW,
    "A step": keys.STEP,
    "A check": keys.CHECK,
    "A handler": keys.ERROR_HANDLER,
    "A retry": keys.RETRY,
    "A backoff": keys.BACKOFF,
    "An output": keys.OUTPUT,
}
_ACTIONS = [
    f"`{head.key.name}`"
    for head in keys.STEP.heads.values()
    if any(key.name == "expect" for key in head.beside)
]


def page() -> Iterator[str]:
    yield "# Keys of a flow\n\n[Flows](flows.md) explains them, with examples.\n"
    for title, form in _FORMS.items():
        yield f"## {title}\n"
        yield from _form(form)


def _form(form: Form) -> Iterator[str]:
    heads = form.heads.values()
    if heads:
        yield "It has exactly one of these:\n"
        yield table(("Key", "Meaning"), (_row(head.key) for head in heads))
    hosts: dict[tuple[str, str], list[str]] = {_row(key): [] for key in form.keys}
    for head in heads:
        for key in (*head.leads, *head.options, *head.beside):
            hosts.setdefault(_row(key), []).append(f"`{head.key.name}`")
    if any(hosts.values()):
        rows = ((key, _listed(names), about) for (key, about), names in hosts.items())
        yield table(("Key", "With", "Meaning"), rows)
    else:
        yield table(("Key", "Meaning"), hosts)


def _listed(hosts: list[str]) -> str:
    return "any action" if hosts == _ACTIONS else ", ".join(hosts) or "any"


def _row(key: Key) -> tuple[str, str]:
    words = [f"`{word}`" for word in key.shape] if isinstance(key.shape, tuple) else []
    notes = (key.about, f"One of {', '.join(words)}." * bool(words), "Required." * key.required)
    return f"`{key.name}`", " ".join(notes)
