"""Files on this machine."""

from stepcheck.flows.ir.names import Schema
from stepcheck.flows.ir.offers import Contract, Offer
from stepcheck.flows.providers.contracts.parts import (
    BOOLEAN,
    PRINTABLE,
    STRING,
    TEXT,
    probe,
    record,
    shaped,
)

# Null where there is no content to speak of: after a delete, or as the text of a binary file.
_CONTENT: Schema = {"type": ["string", "null"]}
_OUTPUT = record({"path": STRING, "sha256": _CONTENT, "text": _CONTENT})
_DIGEST = shaped("(?:sha256:)?[0-9a-fA-F]{64}", "64 hexadecimal digits, as `sha256sum` prints")


def _change(operation: str, **more: Schema) -> Offer:
    return Offer(
        name=f"files.{operation}",
        input_schema=record({"path": TEXT, **more}),
        output_schema=_OUTPUT,
        mutates=True,
    )


CONTRACT = Contract(
    name="files",
    version="1",
    offers=(
        Offer(
            name="files.read",
            input_schema=record({"path": TEXT}),
            output_schema=record({"path": STRING, "sha256": STRING, "text": STRING}),
            readonly=True,
        ),
        _change("write", content=PRINTABLE),
        _change("copy", to=TEXT),
        _change("move", to=TEXT),
        _change("delete"),
        probe("files", {"path": TEXT}, contains=PRINTABLE, sha256=_DIGEST, absent=BOOLEAN),
    ),
)
