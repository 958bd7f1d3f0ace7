"""Every key of the YAML. The compiler and the schema for editors both follow these tables."""

from functools import cached_property
from typing import Literal, NamedTuple

Shape = Literal[
    "literal", "text", "texts", "value", "values", "object", "flag", "boolean", "status", "method",
    "script", "env", "headers", "count", "factor", "duration", "wait", "name", "id", "flow_id",
    "condition", "list", "schema", "params", "outputs", "bindings", "steps", "more_steps", "checks",
    "more_checks", "fallback", "retry", "backoff", "classes", "handler", "error_handlers", "mark",
]  # fmt: skip


class Key(NamedTuple):
    name: str
    shape: Shape | tuple[str, ...]
    """What its value is, or the words that it may be."""
    about: str
    required: bool = False


class Head(NamedTuple):
    """The key that says what a step, a check or a handler is."""

    key: Key
    beside: tuple[Key, ...] = ()
    leads: tuple[Key, ...] = ()
    """Arguments of which exactly one goes under the head. A scalar there fills the first."""
    options: tuple[Key, ...] = ()
    """The other arguments, which go under the head or beside it."""
    provider: str = ""

    @property
    def keys(self) -> tuple[Key, ...]:
        return (self.key, *self.options, *self.beside)


class Form:
    """A kind of mapping: its keys, and the heads of which it has exactly one."""

    def __init__(self, noun: str, *keys: Key, heads: tuple[Head, ...] = ()) -> None:
        self.noun = noun
        self.keys = keys
        self.heads = {head.key.name: head for head in heads}

    @cached_property
    def names(self) -> dict[str, None]:
        further = (key for head in self.heads.values() for key in head.keys)
        return dict.fromkeys(key.name for key in (*self.keys, *further))


def _head(name: str, provider: str, about: str, *leads: Key, options: tuple[Key, ...] = ()) -> Head:
    return Head(Key(name, leads[0].shape, about), (), leads, options, provider)


def _with(heads: tuple[Head, ...], *beside: Key) -> tuple[Head, ...]:
    return tuple(head._replace(beside=beside) for head in heads)


_DESCRIPTION = Key("description", "literal", "A note for readers. It changes nothing.")
_SCRIPT = Key("script", "script", "A bash script. `${{ }}` values reach it as data.")
_SHELL = (
    Key("env", "env", "Environment variables for the script."),
    Key("cwd", "text", "The folder in which the script runs."),
)
_URL = Key("url", "text", "The address.")
_HEADERS = Key("headers", "headers", "The request's headers.")
_STATUS = Key("status", "status", "The status or statuses that count as success. Default: 2xx.")
_FUNCTION = Key("call", "text", "The function, as `module:function`.")
_KEYWORDS = Key("with", "object", "The function's keyword arguments.")
_USES = _head(
    "uses",
    "plug-in",
    "Use an action of a plug-in. In a check, it must be a probe.",
    Key("action", "literal", "Its name, as `provider.action`."),
    options=(Key("with", "bindings", "Its arguments."),),
)

_ACTIONS = (
    _head("run", "shell", "Run a bash script.", _SCRIPT, options=_SHELL),
    _head(
        "http",
        "http",
        "Send an HTTP request.",
        _URL,
        options=(
            Key("method", "method", "Default: GET, or POST with `json` or `body`."),
            _HEADERS,
            Key("json", "value", "A value to send as JSON."),
            Key("body", "text", "Text to send."),
            _STATUS,
        ),
    ),
    _head(
        "file",
        "files",
        "Read or change a file.",
        *(
            Key(operation, "text", f"The path of the file to {operation}.")
            for operation in ("read", "write", "copy", "move", "delete")
        ),
        options=(
            Key("content", "text", "What `write` writes."),
            Key("to", "text", "Where `copy` or `move` puts the file."),
        ),
    ),
    _head("python", "python", "Call a Python function.", _FUNCTION, options=(_KEYWORDS,)),
    _head(
        "browser",
        "browser",
        "Act on a page.",
        Key("goto", "text", "The URL to open."),
        *(
            Key(operation, "text", f"A CSS selector for the element to {operation}.")
            for operation in ("click", "fill", "read")
        ),
        options=(Key("value", "text", "What `fill` types."),),
    ),
    _head(
        "agent",
        "agent",
        "Give a task to a coding agent.",
        Key("prompt", "text", "The task."),
        options=(
            Key("client", "text", "The agent's client, by name."),
            Key("command", "texts", "A program and its arguments. It gets the prompt on stdin."),
            Key("cwd", "text", "The folder in which the agent works."),
        ),
    ),
    _USES,
)
BUILT_IN = {head.provider: head.key.name for head in _ACTIONS if head is not _USES}
"""The head of each provider that has one."""
_PROBES = (
    _head(
        "file",
        "files",
        "Passes if the file exists.",
        Key("path", "text", "The file."),
        options=(
            Key("contains", "text", "Text that the file must hold."),
            Key("sha256", "text", "The digest that the file must have."),
            Key("absent", "boolean", "If true, the file must not exist."),
        ),
    ),
    _head("run", "shell", "A read-only script. Exit 0 passes.", _SCRIPT, options=_SHELL),
    _head(
        "http",
        "http",
        "Passes if a GET succeeds.",
        _URL,
        options=(_STATUS, Key("contains", "text", "Text that the response must hold."), _HEADERS),
    ),
    _head("python", "python", "Passes if it returns true.", _FUNCTION, options=(_KEYWORDS,)),
    _head(
        "browser",
        "browser",
        "Passes if the page has the element.",
        Key("css", "text", "A CSS selector."),
        options=(Key("text", "text", "Text that the element must have."),),
    ),
    _USES,
)

STATES = ("visible", "enabled", "present", "absent")
_ELEMENT = _head(
    "element",
    "browser",
    "Passes if one element of the page is in a state, or has a text.",
    Key("css", "literal", "A CSS selector."),
    Key("role", "literal", "Its accessible role, such as `button`."),
    options=(
        Key("name", "literal", "Its accessible name."),
        Key("state", STATES, "What it must be. Default: visible."),
        Key("text", "literal", "Its whole text."),
        Key("contains", "literal", "A part of its text."),
    ),
)

CHECK = Form(
    "a check",
    Key("id", "id", "Its name in reports. Default: `c1`, `c2` and so on."),
    _DESCRIPTION,
    heads=(
        *_with(
            _PROBES,
            Key("timeout", "duration", "How long one look may take. Default: 30s."),
            Key("within", "duration", "Look again until it passes, for this long."),
            Key("every", "duration", "The pause between looks, with `within`. Default: 1s."),
        ),
        Head(Key("expr", "condition", "Passes if the expression is true.")),
        _ELEMENT,
    ),
)
FALLBACK = Form("a fallback", _DESCRIPTION, heads=_ACTIONS)

BACKOFF = Form(
    "`backoff`",
    Key("initial", "wait", "The first pause. Default: 1s."),
    Key("factor", "factor", "What each pause is multiplied by. Default: 2."),
    Key("max", "wait", "The longest pause. Default: 30s."),
)
RETRY = Form(
    "`retry`",
    Key("attempts", "count", "How many tries, the first included.", required=True),
    Key("backoff", "backoff", "The pause between tries."),
    Key("on", "classes", "The classes of error after which to try again."),
)

_RESPONSES = (
    Head(Key("retry", "retry", "Try the step again.")),
    Head(Key("repair", "literal", "Run this flow, then try the step again.")),
    Head(Key("ask", "literal", "Ask a person to judge the step.")),
    Head(Key("continue", "mark", "Keep the verdict, and go on.")),
    Head(Key("abort", "mark", "End the run.")),
)
_MAX = Key("max", "count", "How often it may trigger. Default: 1.")
HANDLER = Form("a handler", _MAX, heads=_RESPONSES)
ERROR_HANDLER = Form(
    "a handler",
    _MAX,
    Key("classes", "classes", "The classes of error that it handles. Default: all."),
    heads=_RESPONSES,
)
_HOOKS = (
    Key("on_error", "error_handlers", "What to do after an action's error, before `on_fail`."),
    Key("on_fail", "handler", "What to do after a failed check or an error."),
    Key("on_unknown", "handler", "What to do if the verdict is unknown."),
    Key("on_drift", "handler", "What to do if `preflight` does not pass."),
)

STEP = Form(
    "a step",
    Key("id", "id", "Its name, unique in the flow.", required=True),
    _DESCRIPTION,
    Key("timeout", "duration", "How long one try may take."),
    Key("preflight", "more_checks", "What must hold before it starts."),
    *_HOOKS,
    heads=(
        *_with(
            _ACTIONS,
            Key("expect", "more_checks", "What must hold afterwards."),
            Key("effect", ("mutating", "readonly"), "Whether it changes anything."),
            Key("idempotent", "flag", "Whether doing it twice is as safe as doing it once."),
            Key("retry", "retry", "How many tries it gets."),
            Key("fallback", "fallback", "Other actions to try, in order, if it fails."),
            Key("done_if", "more_checks", "How to tell, before a repeat, that it took effect."),
            Key("outputs", "bindings", "Replaces its output with these values."),
            Key("output_schema", "schema", "A JSON Schema for its output, or an agent's `json`."),
        ),
        Head(
            Key("assert", "checks", "Check something, and change nothing."),
            (
                Key("from", "id", "Judge what this earlier action observed."),
                Key("which", ("before", "after"), "Which of its observations. Default: after."),
            ),
        ),
        Head(
            Key("call", "literal", "Run another flow, by its path from this file."),
            (Key("with", "bindings", "Values for its params."),),
        ),
        _head(
            "human",
            "",
            "Ask a person.",
            Key("prompt", "literal", "The question."),
            options=(
                Key("mode", ("confirm", "judge", "repair"), "What is asked. Default: confirm."),
                Key("input", "schema", "Ask for a value that fits this JSON Schema."),
                Key("show", "values", "More values to show with the question."),
            ),
        ),
        Head(
            Key("if", "condition", "Choose between two lists of steps."),
            (
                Key("then", "steps", "The steps to run if it is true.", required=True),
                Key("else", "more_steps", "The steps to run if it is false."),
            ),
        ),
        Head(
            Key("foreach", "list", "Run steps for each item of a list."),
            (
                Key("as", "name", "The item's name, as in `iter.NAME`. Default: item."),
                Key("parallel", "count", "How many rounds may run at once. Default: 1."),
                Key("after", "name", "The field of an item that lists the `id`s it waits for."),
                Key("do", "steps", "The steps of one round.", required=True),
            ),
        ),
        Head(Key("let", "bindings", "Name values, for use as `vars.NAME`.")),
    ),
)

OUTPUT = Form(
    "an output",
    Key("from", "value", "Its value.", required=True),
    Key("schema", "schema", "A JSON Schema that it must fit."),
    _DESCRIPTION,
)
FLOW = Form(
    "a flow",
    Key("flow", "flow_id", "Its name.", required=True),
    _DESCRIPTION,
    Key("params", "params", "Its inputs. Each is a JSON Schema, required unless it has `default`."),
    Key("steps", "steps", "What it does, in order.", required=True),
    Key("outputs", "outputs", "Its results."),
    Key("strict", "flag", "Count a degraded pass or an unverified step as unknown."),
    *_HOOKS,
)

LOOKALIKES = {
    "name": ("flow", "id", "description"),
    "body": ("do",),
    "steps": ("do",),
    "inputs": ("with", "params"),
    "args": ("with",),
    "for": ("foreach",),
    "when": ("if",),
    "retries": ("retry", "attempts"),
    "comment": ("description",),
    "working-directory": ("cwd",),
    **dict.fromkeys(("shell", "script", "command", "cmd"), ("run",)),
    **dict.fromkeys(("check", "checks", "verify", "assertions"), ("expect",)),
}
"""What other formats call the keys."""
