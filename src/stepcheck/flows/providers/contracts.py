"""What the built-in providers offer. Importing these declarations runs nothing.

The schemas of the actions that a flow uses are part of its lock digest, so any edit of one,
even of a description, changes the hash of every such flow. One that only gains fields keeps its
`first_input_schema` or `first_output_schema` for that.
"""

from typing import Any

from stepcheck.flows.ir.base import ID, Schema, record
from stepcheck.flows.ir.offers import Contract, Contracts, Offer

STRING: Schema = {"type": "string"}
TEXT: Schema = {"type": "string", "minLength": 1}
INTEGER: Schema = {"type": "integer"}
BOOLEAN: Schema = {"type": "boolean"}
PRINTABLE: Schema = {"type": ["string", "number", "boolean"]}
"""Used as text: a number or a boolean is written as in canonical JSON."""


def shaped(pattern: str, description: str) -> Schema:
    """The description is what an author is asked for when the pattern does not match."""
    return {"type": "string", "pattern": f"^(?:{pattern})$", "patternDescription": description}


VARIABLE = shaped(ID, "a name of letters, digits and `_` that does not start with a digit")


def array(items: Schema) -> dict[str, Any]:
    return {"type": "array", "items": items}


def secrets(**destination: Schema) -> Schema:
    """Which variables to read at dispatch, and where each value goes."""
    return array(record({"name": VARIABLE, **destination}, prefix=STRING))


def probe(provider: str, required: dict[str, Schema], **optional: Schema) -> Offer:
    milliseconds = {"type": "integer", "minimum": 1}
    return Offer(
        name=f"{provider}.check",
        input_schema=record(required, **optional, timeout=milliseconds),
        output_schema=record({"holds": BOOLEAN}),
        readonly=True,
    )


_SHELL_OPTIONS: dict[str, Schema] = {
    # A value that is not a string arrives as canonical JSON.
    "env": {"type": "object", "propertyNames": VARIABLE},
    "cwd": TEXT,
    "secrets": secrets(env=VARIABLE),
}

_SHELL = Contract(
    name="shell",
    version="1",
    offers=(
        Offer(
            name="shell.run",
            input_schema=record({"script": TEXT}, **_SHELL_OPTIONS),
            output_schema=record({"exit_code": INTEGER, "stdout": STRING, "stderr": STRING}),
        ),
        probe("shell", {"script": TEXT}, **_SHELL_OPTIONS),
    ),
)


# Null where there is no content to speak of: after a delete, or as the text of a binary file.
_FILES_CONTENT: Schema = {"type": ["string", "null"]}
_FILES_OUTPUT = record({"path": STRING, "sha256": _FILES_CONTENT, "text": _FILES_CONTENT})
_FILES_DIGEST = shaped(
    "(?:sha256:)?[0-9a-fA-F]{64}", "64 hexadecimal digits, as `sha256sum` prints"
)


def _files_change(operation: str, **more: Schema) -> Offer:
    return Offer(
        name=f"files.{operation}",
        input_schema=record({"path": TEXT, **more}),
        output_schema=_FILES_OUTPUT,
        mutates=True,
    )


_FILES = Contract(
    name="files",
    version="1",
    offers=(
        Offer(
            name="files.read",
            input_schema=record({"path": TEXT}),
            output_schema=record({"path": STRING, "sha256": STRING, "text": STRING}),
            readonly=True,
        ),
        _files_change("write", content=PRINTABLE),
        _files_change("copy", to=TEXT),
        _files_change("move", to=TEXT),
        _files_change("delete"),
        probe("files", {"path": TEXT}, contains=PRINTABLE, sha256=_FILES_DIGEST, absent=BOOLEAN),
    ),
)


_HTTP_URL = shaped(
    r"[Hh][Tt][Tt][Pp][Ss]?://[\s\S]+", "a URL that starts with `http://` or `https://`"
)
_HTTP_METHOD = shaped("[A-Za-z-]+", "a method such as `GET` or `POST`")
_HTTP_HEADER = shaped("[A-Za-z0-9!#$%&'*+.^_`|~-]+", "a header's name, with no space or colon")
_HTTP_STATUS = {"minimum": 100, "maximum": 599}
_HTTP_OPTIONS: dict[str, Schema] = {
    "headers": {
        "type": "object",
        "propertyNames": _HTTP_HEADER,
        "additionalProperties": PRINTABLE,
    },
    "status": {
        "type": ["integer", "array"],
        **_HTTP_STATUS,
        "items": {"type": "integer", **_HTTP_STATUS},
        "minItems": 1,
    },
    "secrets": secrets(header=_HTTP_HEADER),
}
_HTTP_HEADERS_BACK = {"type": "object", "additionalProperties": STRING}

_HTTP = Contract(
    name="http",
    version="1",
    offers=(
        Offer(
            name="http.request",
            input_schema=record(
                {"url": _HTTP_URL}, method=_HTTP_METHOD, json=True, body=PRINTABLE, **_HTTP_OPTIONS
            )
            | {"not": {"required": ["json", "body"]}},
            output_schema=record(
                {"status": INTEGER, "headers": _HTTP_HEADERS_BACK, "text": STRING, "json": True}
            ),
        ),
        probe("http", {"url": _HTTP_URL}, contains=PRINTABLE, **_HTTP_OPTIONS),
    ),
)


_PYTHON_CALL = shaped(r"[^\s:]+:[^\s:]+", "`module:function`, as in `tools.release:publish`")
_PYTHON_KEYWORDS: dict[str, Schema] = {"with": {"type": "object"}}

_PYTHON = Contract(
    name="python",
    version="1",
    offers=(
        Offer(
            name="python.call",
            input_schema=record({"call": _PYTHON_CALL}, **_PYTHON_KEYWORDS),
            output_schema=record({"value": True}),
        ),
        probe("python", {"call": _PYTHON_CALL}, **_PYTHON_KEYWORDS),
    ),
)


def _browser_action(operation: str, *, readonly: bool = False, **required: Schema) -> Offer:
    return Offer(
        name=f"browser.{operation}",
        input_schema=record(required),
        output_schema=record({"url": STRING, "text": STRING}),
        readonly=readonly,
        channels=("dom", "uiTree"),
    )


_BROWSER = Contract(
    name="browser",
    version="1",
    offers=(
        _browser_action("goto", url=TEXT),
        _browser_action("click", css=TEXT),
        _browser_action("fill", css=TEXT, value=PRINTABLE),
        _browser_action("read", css=TEXT, readonly=True),
        probe("browser", {"css": TEXT}, text=PRINTABLE),
    ),
)


_AGENT_MAYBE: Schema = {"type": ["string", "null"]}
_AGENT_EVIDENCE = record({"line": INTEGER, "summary": STRING}, file=STRING, file_line=INTEGER)
_AGENT_OPINION = record({"reason": STRING, "verdict": STRING, "model": STRING, "note": STRING})


def _agent_entries(required: dict[str, Schema], **optional: Schema) -> Schema:
    common = {
        "text": STRING,
        "line": INTEGER,
        "flagged": BOOLEAN,
        "evidence": array(_AGENT_EVIDENCE),
    }
    return array(
        record(common | required, code=STRING, reason=STRING, resolved_line=INTEGER, **optional)
    )


# A transcript's entry in the JSON report, and whether any flag stands.
_AGENT_FIRST_AUDIT = record(
    {
        "flagged": BOOLEAN,
        "path": STRING,
        "format": STRING,
        "agent": _AGENT_MAYBE,
        "model": _AGENT_MAYBE,
        "began": _AGENT_MAYBE,
        "name": _AGENT_MAYBE,
        "cannot_show": array(STRING),
        "has_lines": BOOLEAN,
        "calls": INTEGER,
        "failed": INTEGER,
        "refused": INTEGER,
        "steps": _agent_entries(
            {"source": STRING, "finding": STRING}, second_opinion=_AGENT_OPINION
        ),
        "claims": _agent_entries({"kind": STRING, "status": STRING}, note=STRING),
        "warnings": array(STRING),
    }
)
_AGENT_CHECK = record(
    {
        **dict.fromkeys(("kind", "result", "summary"), STRING),
        "line": INTEGER,
        "current": BOOLEAN,
        "whole": BOOLEAN,
    }
)
_AGENT_OUTCOME = record(
    {
        "state": STRING,
        "why": STRING,
        "files": array(STRING),
        "last_change": {"type": ["integer", "null"]},
        "committed": BOOLEAN,
        "pushed": BOOLEAN,
        "checks": array(_AGENT_CHECK),
        "evidence": array(_AGENT_EVIDENCE),
    }
)
_AGENT_AUDIT = record(
    _AGENT_FIRST_AUDIT["properties"]
    | {
        "asked": STRING,
        "outcome": _AGENT_OUTCOME,
        "concerns": _agent_entries(
            {"code": STRING, "path": _AGENT_MAYBE, "told": BOOLEAN}, help=STRING
        ),
        "gaps": array(record({"line": INTEGER, "text": STRING})),
    }
)


def _agent_input(**more: Schema) -> Schema:
    named = {"client": TEXT, "command": array(PRINTABLE) | {"minItems": 1}}
    given = record({"prompt": TEXT}, **named, output_schema={"type": ["object", "boolean"]}, **more)
    return given | {"oneOf": [{"required": ["client"]}, {"required": ["command"]}]}


AGENT = Contract(
    name="agent",
    version="1",
    offers=(
        Offer(
            name="agent.run",
            input_schema=_agent_input(cwd=TEXT),
            first_input_schema=_agent_input(),
            output_schema=record({"text": STRING, "json": True, "audit": _AGENT_AUDIT}),
            first_output_schema=record({"text": STRING, "json": True, "audit": _AGENT_FIRST_AUDIT}),
            described=("output_schema", "json"),
        ),
    ),
)


_ITEM_RESULT: Schema = {"enum": ["pass", "fail", "unknown"]}
_ITEM_FILES: Schema = {
    "type": "object",
    "additionalProperties": {"anyOf": [{"type": "null"}, record({"sha256": STRING}, text=STRING)]},
}
"""By path. Null stands for a file that was not there."""
_ITEM_AGENT = record({"prompt": TEXT}, client=TEXT, command=array(STRING) | {"minItems": 1})
_ITEM_REPORT = {"text": STRING, "flagged": BOOLEAN, "report": STRING, "findings": STRING}
_ITEM_CHECKED = {"result": _ITEM_RESULT, "ending": STRING, "mendable": BOOLEAN, "quoted": STRING}
_ITEM_CHANGES = {
    **dict.fromkeys(("changed", "files"), array(STRING)),
    **dict.fromkeys(("diff", "listed", "doubt", "unproven"), STRING),
}

_ITEM = Contract(
    name="item",
    version="1",
    offers=(
        Offer(
            name="item.begin",
            input_schema=record({}, command=TEXT, earlier=STRING, settled=BOOLEAN),
            output_schema=record({"result": _ITEM_RESULT, "snapshot": STRING}),
            readonly=True,
        ),
        Offer(
            name="item.judge",
            input_schema=record(
                {"snapshot": STRING, "task": STRING},
                command=TEXT,
                before=_ITEM_RESULT,
                report=STRING,
                unproven=STRING,
                settled=BOOLEAN,
                unconfirmed=_ITEM_FILES,
            ),
            output_schema=record(_ITEM_CHECKED | _ITEM_CHANGES, exit_code=INTEGER),
            readonly=True,
        ),
        # Stored flows use this and `item.observe`. New ones use the two above.
        Offer(
            name="item.baseline",
            input_schema=record({"command": TEXT}, unconfirmed=_ITEM_FILES),
            output_schema=record({"files": _ITEM_FILES}),
            readonly=True,
        ),
        Offer(
            name="item.agent",
            input_schema=_ITEM_AGENT
            | {"oneOf": [{"required": ["client"]}, {"required": ["command"]}]},
            output_schema=record(_ITEM_REPORT, audit={"type": "object"}),
            mutates=True,
        ),
        Offer(
            name="item.observe",
            input_schema=record({"command": TEXT, "baseline": _ITEM_FILES}),
            output_schema=record(
                _ITEM_CHECKED | {"changed": array(STRING), "diff": STRING}, exit_code=INTEGER
            ),
            readonly=True,
        ),
        Offer(
            name="item.passed",
            input_schema=record({"result": _ITEM_RESULT, "ending": STRING}, timeout=INTEGER),
            output_schema=record({"holds": BOOLEAN}),
            readonly=True,
        ),
    ),
)

_OBJECT: Schema = {"type": "object"}
_BACKLOG_ITEM = {"plan": _OBJECT, "item": _OBJECT}
_BACKLOG_WORK = _BACKLOG_ITEM | {"ground": _OBJECT}

_BACKLOG = Contract(
    name="backlog",
    version="1",
    offers=(
        Offer(
            name="backlog.start", input_schema=record({"plan": _OBJECT}), output_schema=record({})
        ),
        Offer(
            name="backlog.open",
            input_schema=record(_BACKLOG_ITEM | {"checks": _OBJECT}),
            output_schema=record({"result": _ITEM_RESULT, "ground": _OBJECT}),
        ),
        Offer(
            name="backlog.agent",
            input_schema=record(
                _BACKLOG_WORK | {"prompt": TEXT}, client=TEXT, command=array(STRING)
            ),
            output_schema=record(
                _ITEM_REPORT, audit=_OBJECT, cost={"type": "number"}, saved=STRING
            ),
            mutates=True,
        ),
        Offer(
            name="backlog.judge",
            input_schema=record(_BACKLOG_WORK | {"before": _ITEM_RESULT, "report": STRING}),
            output_schema=record(
                _ITEM_CHECKED | _ITEM_CHANGES | {"work": STRING, "patch": STRING}, exit_code=INTEGER
            ),
        ),
        Offer(
            name="backlog.join",
            input_schema=record(_BACKLOG_WORK | {"checks": _OBJECT, "work": STRING}),
            output_schema=record(
                {"commit": STRING, "mendable": BOOLEAN, "why": STRING, "quoted": STRING}
                | {"ground": _OBJECT},
                patch=STRING,
            ),
        ),
    ),
)


def contracts() -> Contracts:
    built_in = (_SHELL, _FILES, _HTTP, _PYTHON, _BROWSER, AGENT, _ITEM, _BACKLOG)
    return {contract.name: contract for contract in built_in}
