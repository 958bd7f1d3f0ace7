"""A coding agent, with the audit of what it did."""

from stepcheck.flows.ir.names import Schema
from stepcheck.flows.ir.offers import Contract, Offer
from stepcheck.flows.providers.contracts.parts import (
    BOOLEAN,
    INTEGER,
    PRINTABLE,
    STRING,
    TEXT,
    array,
    record,
)

_MAYBE: Schema = {"type": ["string", "null"]}
_EVIDENCE = record({"line": INTEGER, "summary": STRING}, file=STRING, file_line=INTEGER)
_OPINION = record({"reason": STRING, "verdict": STRING, "model": STRING, "note": STRING})


def _entries(required: dict[str, Schema], **optional: Schema) -> Schema:
    common = {"text": STRING, "line": INTEGER, "flagged": BOOLEAN, "evidence": array(_EVIDENCE)}
    return array(
        record(common | required, code=STRING, reason=STRING, resolved_line=INTEGER, **optional)
    )


# A transcript's entry in the JSON report, and whether any of its steps or claims is flagged.
_AUDIT = record(
    {
        "flagged": BOOLEAN,
        "path": STRING,
        "format": STRING,
        "agent": _MAYBE,
        "model": _MAYBE,
        "began": _MAYBE,
        "name": _MAYBE,
        "cannot_show": array(STRING),
        "has_lines": BOOLEAN,
        "calls": INTEGER,
        "failed": INTEGER,
        "refused": INTEGER,
        "steps": _entries({"source": STRING, "finding": STRING}, second_opinion=_OPINION),
        "claims": _entries({"kind": STRING, "status": STRING}, note=STRING),
        "warnings": array(STRING),
    }
)
_INPUT = record(
    {"prompt": TEXT},
    client=TEXT,
    command=array(PRINTABLE) | {"minItems": 1},
    output_schema={"type": ["object", "boolean"]},
)

CONTRACT = Contract(
    name="agent",
    version="1",
    offers=(
        Offer(
            name="agent.run",
            input_schema=_INPUT | {"oneOf": [{"required": ["client"]}, {"required": ["command"]}]},
            output_schema=record({"text": STRING, "json": True, "audit": _AUDIT}),
            described=("output_schema", "json"),
        ),
    ),
)
