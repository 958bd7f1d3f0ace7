"""Providers from other packages. One is loaded only for a flow that names it."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from stepcheck._util.canonical_json import canon
from stepcheck._util.patterns import lazy
from stepcheck.errors import InputError
from stepcheck.flows.ir.base import record
from stepcheck.flows.ir.offers import Contract, Contracts, Offer
from stepcheck.flows.providers.calls import Action, Plugin, Probe, Provider
from stepcheck.flows.providers.contracts import BOOLEAN, contracts, secrets

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

ENTRY_POINTS = "stepcheck.providers"
_NAME = lazy(r"[a-z][a-z0-9_]*(?:\.[A-Za-z][A-Za-z0-9_]*)+")
# Both are part of the hash of each flow that uses a plug-in's probe.
_ANSWER = record({"holds": BOOLEAN})
_MILLISECONDS = {"type": "integer", "minimum": 1}


def all_contracts() -> Contracts:
    """Built-ins and plug-ins. Looking up a broken plug-in raises `InputError`."""
    return _Contracts()


def load_provider(name: str) -> Provider | None:
    """A new instance of the plug-in of that name, or `InputError`. A built-in is no plug-in."""
    if name not in _entries():
        return None
    plugin, _ = _load(name)
    try:
        return plugin.start()
    except (Exception, SystemExit) as error:  # somebody else's code
        raise _broken(name, "cannot be started", error) from None


class _Contracts(Mapping[str, Contract]):
    def __init__(self) -> None:
        self._built_in = contracts()

    def __getitem__(self, name: str) -> Contract:
        return self._built_in.get(name) or _load(name)[1]

    def __iter__(self) -> Iterator[str]:
        yield from self._built_in
        yield from _entries()

    def __len__(self) -> int:
        return len(self._built_in) + len(_entries())


@cache
def _entries() -> dict[str, list["EntryPoint"]]:
    from importlib.metadata import entry_points

    found: dict[str, list[EntryPoint]] = {}
    for entry in sorted(entry_points(group=ENTRY_POINTS), key=lambda entry: entry.name):
        if entry.name not in contracts():
            found.setdefault(entry.name, []).append(entry)
    return found


@cache
def _load(name: str) -> tuple[Plugin, Contract]:
    """Raises `KeyError` if there is none."""
    entries = _entries()[name]
    if len(sources := sorted({entry.value for entry in entries})) > 1:
        message = f"the provider `{name}` is declared by both {sources[0]} and {sources[1]}"
        raise InputError(message, "uninstall one of their packages")
    try:
        plugin = entries[0].load()
        return plugin, _contract(name, plugin)
    except (Exception, SystemExit) as error:  # somebody else's code
        raise _broken(name, "cannot be loaded", error) from None


def _broken(name: str, what: str, error: BaseException) -> InputError:
    cause = str(error).partition("\n")[0] or type(error).__name__
    help = f"mend or reinstall the package that provides {_entries()[name][0].value}"
    return InputError(f"the provider `{name}` {what}: {cause}", help)


def _contract(name: str, plugin: object) -> Contract:
    if not isinstance(plugin, Plugin):
        raise TypeError("it is not a `stepcheck.provider.Plugin`")
    if not (isinstance(plugin.version, str) and plugin.version):
        raise TypeError('its `version` is not text, such as "1"')
    offers = tuple(_offer(name, declared) for declared in plugin.offers)
    if len({offer.name for offer in offers}) < len(offers):
        raise ValueError("two of its offers have the same name")
    return Contract(name=name, version=plugin.version, offers=offers)


def _offer(provider: str, declared: object) -> Offer:
    if isinstance(declared, Probe):
        declared = Action(
            name=declared.name, arguments=declared.arguments, output=_ANSWER, effect="readonly"
        )
    if not isinstance(declared, Action):
        raise TypeError("each of its offers must be an `Action` or a `Probe`")
    name = declared.name
    if not (name.startswith(f"{provider}.") and _NAME.fullmatch(name)):
        raise ValueError(f"`{name}` is not `{provider}.` and a name of letters, digits and `_`")
    if declared.effect not in ("mutating", "readonly", "varies"):
        raise ValueError(f"the `effect` of `{name}` is not `mutating`, `readonly` or `varies`")
    arguments = _schema(declared.arguments, f"the `arguments` of `{name}`")
    offer = Offer(
        name=name,
        input_schema=arguments,
        output_schema=_schema(declared.output, f"the `output` of `{name}`"),
        readonly=declared.effect == "readonly",
        mutates=declared.effect == "mutating",
    )
    theirs = arguments.get("properties", {})
    ours = {"secrets": secrets()} | ({"timeout": _MILLISECONDS} if offer.is_probe else {})
    if taken := sorted(ours.keys() & theirs):
        raise ValueError(f"`{name}` declares the argument `{taken[0]}`, which is reserved")
    return replace(offer, input_schema=arguments | {"properties": theirs | ours})


def _schema(schema: object, what: str) -> dict[str, Any]:
    from stepcheck.flows.compiler.checks.validation import Validators

    if not isinstance(schema, dict):
        raise TypeError(f"{what} must be a JSON Schema, as a dict")
    plain: dict[str, Any] = msgspec.json.decode(canon(schema))
    if flaw := Validators().flaw(plain):
        place = "".join(f"[{key!r}]" for key in flaw.path)
        raise ValueError(f"{what}{place} {flaw.complaint}")
    return plain
