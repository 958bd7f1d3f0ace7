"""Scripts, run by bash."""

from stepcheck.flows.ir.names import Schema
from stepcheck.flows.ir.offers import Contract, Offer
from stepcheck.flows.providers.contracts.parts import (
    INTEGER,
    STRING,
    TEXT,
    VARIABLE,
    probe,
    record,
    secrets,
)

_OPTIONS: dict[str, Schema] = {
    # A value that is not a string arrives as canonical JSON.
    "env": {"type": "object", "propertyNames": VARIABLE},
    "cwd": TEXT,
    "secrets": secrets(env=VARIABLE),
}

CONTRACT = Contract(
    name="shell",
    version="1",
    offers=(
        Offer(
            name="shell.run",
            input_schema=record({"script": TEXT}, **_OPTIONS),
            output_schema=record({"exit_code": INTEGER, "stdout": STRING, "stderr": STRING}),
        ),
        probe("shell", {"script": TEXT}, **_OPTIONS),
    ),
)
