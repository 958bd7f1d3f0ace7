"""The steps of `stepcheck do`. In each, what went wrong is data for the steps that follow."""

from stepcheck.flows.ir.names import Schema
from stepcheck.flows.ir.offers import Contract, Offer
from stepcheck.flows.providers.contracts.parts import BOOLEAN, INTEGER, STRING, TEXT, array, record

_RESULT: Schema = {"enum": ["pass", "fail", "unknown"]}
_FILES: Schema = {
    "type": "object",
    "additionalProperties": {"anyOf": [{"type": "null"}, record({"sha256": STRING}, text=STRING)]},
}
"""By path. Null stands for a file that was not there."""
_AGENT = record({"prompt": TEXT}, client=TEXT, command=array(STRING) | {"minItems": 1})
_REPORT = {"text": STRING, "flagged": BOOLEAN, "report": STRING, "findings": STRING}
_CHECKED = {"result": _RESULT, "ending": STRING, "mendable": BOOLEAN, "quoted": STRING}
_CHANGES = {
    **dict.fromkeys(("changed", "files"), array(STRING)),
    **dict.fromkeys(("diff", "listed", "doubt", "unproven"), STRING),
}

CONTRACT = Contract(
    name="item",
    version="1",
    offers=(
        Offer(
            name="item.begin",
            input_schema=record({}, command=TEXT, earlier=STRING, settled=BOOLEAN),
            output_schema=record({"result": _RESULT, "snapshot": STRING}),
            readonly=True,
        ),
        Offer(
            name="item.judge",
            input_schema=record(
                {"snapshot": STRING, "task": STRING},
                command=TEXT,
                before=_RESULT,
                report=STRING,
                unproven=STRING,
                settled=BOOLEAN,
                unconfirmed=_FILES,
            ),
            output_schema=record(_CHECKED | _CHANGES, exit_code=INTEGER),
            readonly=True,
        ),
        # Stored flows use this and `item.observe`. New ones use the two above.
        Offer(
            name="item.baseline",
            input_schema=record({"command": TEXT}, unconfirmed=_FILES),
            output_schema=record({"files": _FILES}),
            readonly=True,
        ),
        Offer(
            name="item.agent",
            input_schema=_AGENT | {"oneOf": [{"required": ["client"]}, {"required": ["command"]}]},
            output_schema=record(_REPORT, audit={"type": "object"}),
            mutates=True,
        ),
        Offer(
            name="item.observe",
            input_schema=record({"command": TEXT, "baseline": _FILES}),
            output_schema=record(
                _CHECKED | {"changed": array(STRING), "diff": STRING}, exit_code=INTEGER
            ),
            readonly=True,
        ),
        Offer(
            name="item.passed",
            input_schema=record({"result": _RESULT, "ending": STRING}, timeout=INTEGER),
            output_schema=record({"holds": BOOLEAN}),
            readonly=True,
        ),
    ),
)
