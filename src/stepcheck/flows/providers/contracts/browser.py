"""A page in a browser."""

from stepcheck.flows.ir.names import Schema
from stepcheck.flows.ir.offers import Contract, Offer
from stepcheck.flows.providers.contracts.parts import PRINTABLE, STRING, TEXT, probe, record


def _action(operation: str, *, readonly: bool = False, **required: Schema) -> Offer:
    return Offer(
        name=f"browser.{operation}",
        input_schema=record(required),
        output_schema=record({"url": STRING, "text": STRING}),
        readonly=readonly,
        channels=("dom", "uiTree"),
    )


CONTRACT = Contract(
    name="browser",
    version="1",
    offers=(
        _action("goto", url=TEXT),
        _action("click", css=TEXT),
        _action("fill", css=TEXT, value=PRINTABLE),
        _action("read", css=TEXT, readonly=True),
        probe("browser", {"css": TEXT}, text=PRINTABLE),
    ),
)
