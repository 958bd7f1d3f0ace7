"""What providers offer, declared as data so that binding a flow runs nothing."""

from collections.abc import Mapping

from msgspec import Struct

from stepcheck.flows.ir.base import Schema


class Offer(Struct, frozen=True, kw_only=True):
    """One action."""

    name: str
    """With its provider's prefix, as in `shell.run`."""
    input_schema: Schema
    output_schema: Schema
    readonly: bool = False
    """It can change nothing, whatever its arguments."""
    mutates: bool = False
    """It changes something, whatever its arguments."""
    channels: tuple[str, ...] = ("api",)
    described: tuple[str, str] | None = None
    """An argument that holds a schema, and the field of the output that it describes."""
    first_input_schema: Schema | None = None
    first_output_schema: Schema | None = None
    """Each as first released, if it has gained fields since. Flows' hashes keep to these."""

    @property
    def is_probe(self) -> bool:
        schema = self.output_schema if isinstance(self.output_schema, dict) else {}
        return self.readonly and "holds" in schema.get("properties", ())


class Contract(Struct, frozen=True, kw_only=True):
    """One provider. Its version is the contract's, so an upgrade strands no waiting run."""

    name: str
    version: str
    offers: tuple[Offer, ...]


Contracts = Mapping[str, Contract]
"""Look names up where that will do: going through them all loads every plug-in."""


def find_offer(contracts: Contracts, provider: str, name: str) -> Offer | None:
    contract = contracts.get(provider)
    return next((o for o in contract.offers if o.name == name), None) if contract else None
