"""Python functions."""

from stepcheck.flows.ir.names import Schema
from stepcheck.flows.ir.offers import Contract, Offer
from stepcheck.flows.providers.contracts.parts import probe, record, shaped

_CALL = shaped(r"[^\s:]+:[^\s:]+", "`module:function`, as in `tools.release:publish`")
_KEYWORDS: dict[str, Schema] = {"with": {"type": "object"}}

CONTRACT = Contract(
    name="python",
    version="1",
    offers=(
        Offer(
            name="python.call",
            input_schema=record({"call": _CALL}, **_KEYWORDS),
            output_schema=record({"value": True}),
        ),
        probe("python", {"call": _CALL}, **_KEYWORDS),
    ),
)
