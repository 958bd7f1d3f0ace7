"""HTTP requests."""

from stepcheck.flows.ir.names import Schema
from stepcheck.flows.ir.offers import Contract, Offer
from stepcheck.flows.providers.contracts.parts import (
    INTEGER,
    PRINTABLE,
    STRING,
    probe,
    record,
    secrets,
    shaped,
)

_URL = shaped(r"[Hh][Tt][Tt][Pp][Ss]?://[\s\S]+", "a URL that starts with `http://` or `https://`")
_METHOD = shaped("[A-Za-z-]+", "a method such as `GET` or `POST`")
_HEADER = shaped("[A-Za-z0-9!#$%&'*+.^_`|~-]+", "a header's name, with no space or colon")
_STATUS = {"minimum": 100, "maximum": 599}
_OPTIONS: dict[str, Schema] = {
    "headers": {
        "type": "object",
        "propertyNames": _HEADER,
        "additionalProperties": PRINTABLE,
    },
    "status": {
        "type": ["integer", "array"],
        **_STATUS,
        "items": {"type": "integer", **_STATUS},
        "minItems": 1,
    },
    "secrets": secrets(header=_HEADER),
}
_HEADERS_BACK = {"type": "object", "additionalProperties": STRING}

CONTRACT = Contract(
    name="http",
    version="1",
    offers=(
        Offer(
            name="http.request",
            input_schema=record(
                {"url": _URL}, method=_METHOD, json=True, body=PRINTABLE, **_OPTIONS
            )
            | {"not": {"required": ["json", "body"]}},
            output_schema=record(
                {"status": INTEGER, "headers": _HEADERS_BACK, "text": STRING, "json": True}
            ),
        ),
        probe("http", {"url": _URL}, contains=PRINTABLE, **_OPTIONS),
    ),
)
