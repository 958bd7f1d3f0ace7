"""The one way from the runner to the providers. It checks what goes in and what comes out."""

import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from threading import Event, Lock
from typing import Any

import msgspec
from msgspec import UNSET
from msgspec.structs import replace

from stepcheck.errors import InputError
from stepcheck.flows import marks
from stepcheck.flows.calls import CUT_MARK, ELEMENT_CHECK, Outcome, Request
from stepcheck.flows.compiler.checks.validation import Validators, Violation
from stepcheck.flows.ir.base import Schema
from stepcheck.flows.ir.offers import Contracts, Offer
from stepcheck.flows.providers.calls import Call, Provider, failed, invalid
from stepcheck.flows.providers.guarded import Guarded, Outlet, failure_from
from stepcheck.flows.providers.plain import NotJsonError, plain
from stepcheck.flows.providers.secrets import Masker
from stepcheck.flows.providers.vault import Vault

# These work in processes, which they can always end.
_WITH_PROCESSES = {
    "item": "item:ItemProvider",
    "backlog": "backlog:BacklogProvider",
    "shell": "shell:ShellProvider",
    "python": "python.provider:PythonProvider",
    "agent": "agent.provider:AgentProvider",
    "browser": "browser.provider:BrowserProvider",
}
_WITH_THREADS = {"files": "files:FilesProvider", "http": "http:HttpProvider"}
_BUILT_IN = _WITH_PROCESSES | _WITH_THREADS
_ELEMENT = Offer(name=ELEMENT_CHECK, input_schema=True, output_schema=True, readonly=True)
_MISFIT = Violation((), "does not fit its schema", "mend the value")


def can_perform(provider: str, *, is_new_run: bool = False) -> bool:
    """Whether that provider is installed.

    Raises `InputError` for a plug-in that is broken, or for what the browser lacks.
    """
    if provider == "browser":
        from stepcheck.flows.providers.browser import needs

        needs.require_extra()
        if is_new_run:  # a resume may have only snapshots to judge
            needs.chromium(Path.cwd())
    if provider in _BUILT_IN:
        return True
    from stepcheck.flows.providers.plugins import all_contracts

    return provider in all_contracts()


class Dispatcher:
    """Performs one run's requests, and keeps secrets out of what is stored and shown.

    `keep` stores evidence and gives its hash. `show` takes a step's path and live text.

    Both may be called from any thread.
    """

    def __init__(
        self,
        *,
        run_id: str,
        folder: Path,
        scratch: Path,
        contracts: Contracts,
        secret_names: Iterable[str],
        nonce: str = "",
        stop: Event,
        keep: Callable[[bytes], str],
        show: Callable[[str, str], None] | None = None,
    ) -> None:
        self._run_id = run_id
        self._folder = folder.absolute()
        self._scratch = scratch.absolute()
        self._contracts = contracts
        self._stop = stop
        self._keep = keep
        self._show = show
        self.vault = Vault(nonce, secret_names)
        self._validators = Validators()
        self._providers: dict[str, Provider] = {}
        self._lock = Lock()

    def perform(self, request: Request) -> Outcome:
        """Performs a request. Only what `keep` raises, and `KeyboardInterrupt`, escape."""
        offer = self._offer(request)
        if isinstance(offer, Outcome):
            return _masked(offer, self.vault, self.vault.masker(), True)
        revealed: set[str] = set()
        args = self.vault.reveal(request.args, revealed)
        if refusal := self._refusal(request, args, offer):
            return _masked(refusal, self.vault, self.vault.masker(), True)
        secrets = {name: os.environ[name] for name in _secret_names(request)}
        masker = self.vault.masker(secrets.values())
        if revealed - masker.values:  # whatever it is given, it may print
            masker = Masker(masker.values | revealed)
        request = replace(request, args=marks.unescaped(args))
        outcome = self._dispatch(request, offer, secrets, masker)
        return _masked(outcome, self.vault, masker, offer.output_schema)

    def reap(self) -> bool:
        """Ends what a killed driver left at work, and says whether it is surely gone.

        Call it before `perform`: it cannot tell this driver's processes from that one's.
        """
        if not os.path.exists(self._scratch):  # noqa: PTH110  (`exists` raises for some paths)
            return True
        from stepcheck.flows.providers.processes.process_tree import reap

        return reap(self._scratch)

    def close(self) -> None:
        while self._providers:
            self._providers.popitem()[1].close()
        with suppress(OSError):
            self._scratch.rmdir()

    def _offer(self, request: Request) -> Offer | Outcome:
        if request.action == ELEMENT_CHECK:
            return _ELEMENT
        try:
            contract = self._contracts.get(request.provider)
        except InputError as error:
            return _drift(failure_from(error).message)
        for offer in contract.offers if contract else ():
            if offer.name == request.action:
                return offer
        return _drift(f"nothing here offers `{request.action}`; install its provider")

    def _refusal(self, request: Request, args: dict[str, Any], offer: Offer) -> Outcome | None:
        if fault := _argument_fault(request.provider, args):
            return invalid(fault)
        if self._validators.violations(offer.input_schema, args):
            violation = self._complaint(offer.input_schema, request.args)
            return invalid(f"{_told('its input', violation)}; {violation.help}")
        for name in _secret_names(request):
            if not os.environ.get(name):
                help = f"run `export {name}=...`, then start stepcheck from that shell"
                return invalid(f"the secret `{name}` is unset or empty; {help}")
        if not os.path.isdir(self._folder):  # noqa: PTH112
            return failed(f"the run's folder {self._folder} is gone; put it back", sent=False)
        return None

    def _complaint(self, schema: Schema, stored: Any) -> Violation:
        """It quotes the value, cut short, and half a secret would not be recognised."""
        return (self._validators.violations(schema, marks.shown(stored)) or [_MISFIT])[0]

    def _dispatch(
        self, request: Request, offer: Offer, secrets: dict[str, str], masker: Masker
    ) -> Outcome:
        provider = self._providers.get(request.provider) or self._start(request.provider)
        if isinstance(provider, Outcome):
            return provider
        if self._stop.is_set():
            return Outcome("lost", message="it was interrupted before it began", sent=False)
        outlet = Outlet(request.path, masker, self._keep, self._show)
        is_timed_probe = "timeout" in request.args and offer.is_probe
        limit = request.args["timeout"] if is_timed_probe else request.timeout_ms
        call = Call(
            action=request.action,
            args=request.args,
            folder=self._folder,
            run_id=self._run_id,
            call_id=request.call_id,
            path=request.path,
            idempotency_key=request.idempotency_key,
            deadline=None if limit is None else time.monotonic() + limit / 1000,
            secrets=secrets,
            stop=self._stop,
            show=outlet.show,
            attach=outlet.attach,
            masker=masker,
            watched=self._show is not None,
            lane=request.lane,
            ended_lanes=request.ended_lanes,
        )
        try:
            outcome = provider.perform(call)
        except Exception as error:
            outcome = failure_from(error)
        finally:
            outlet.close()
        if request.provider in _BUILT_IN:
            outcome = _as_plain_json(replace(outcome, output=marks.escaped(outcome.output)))
        else:
            outcome = self._vetted(outcome, offer, masker)
            outcome = replace(outcome, output=marks.escaped(outcome.output))
        if self._stop.is_set() and outcome.status != "succeeded":  # the stop may be the cause
            return replace(outcome, status="lost", output=UNSET, error=None)
        if is_timed_probe and outcome.status == "timedOut":  # its author may not know the default
            seconds = request.args["timeout"] / 1000
            return replace(outcome, message=f"{outcome.message} (its timeout is {seconds:g}s)")
        return outcome

    def _vetted(self, outcome: object, offer: Offer, masker: Masker) -> Outcome:
        """A plug-in is held to its contract."""
        if not isinstance(outcome, Outcome):
            return failed(f"its provider returned a `{type(outcome).__name__}`, not an outcome")
        try:
            bare = replace(outcome, output=UNSET, message=masker.text(str(outcome.message)))
            bare = msgspec.json.decode(msgspec.json.encode(bare), type=Outcome)
        except (TypeError, ValueError, msgspec.MsgspecError) as error:
            return failed(f"its provider returned a malformed outcome: {error}")
        outcome = _as_plain_json(replace(bare, output=outcome.output))
        if outcome.status != "succeeded":
            return outcome
        output = None if outcome.output is UNSET else outcome.output
        if self._validators.violations(offer.output_schema, output):
            violation = self._complaint(offer.output_schema, self.vault.stored(output, masker))
            return _unusable(outcome, f"{_told('its output', violation)}; mend its provider")
        return replace(outcome, output=output)

    def _start(self, name: str) -> Provider | Outcome:
        with self._lock:
            if name not in self._providers:
                try:
                    provider = _make(name, self._scratch)
                except Exception as error:
                    return _drift(failure_from(error).message)
                if provider is None:
                    return _drift(f"this installation cannot perform `{name}` steps")
                self._providers[name] = provider
            return self._providers[name]


def _make(name: str, scratch: Path) -> Provider | None:
    if name in _BUILT_IN:
        module, _, title = _BUILT_IN[name].partition(":")
        kind = getattr(import_module(f"stepcheck.flows.providers.{module}"), title)
        provider: Provider = kind(scratch) if name in _WITH_PROCESSES else Guarded(kind())
        return provider
    from stepcheck.flows.providers.plugins import load_provider

    plugin = load_provider(name)
    return None if plugin is None else Guarded(plugin)


def _secret_names(request: Request) -> list[str]:
    return [secret["name"] for secret in request.args.get("secrets", ())]


def _drift(message: str) -> Outcome:
    return Outcome("failed", UNSET, message, "capability_drift", sent=False)


def _told(whole: str, violation: Violation) -> str:
    place = ".".join(map(str, violation.path))
    return f"{f'`{place}` in {whole}' if place else whole} {violation.complaint}"


_TAKES_BYTES = {"shell": ("env", "cwd"), "files": ("path", "to", "content"), "http": ("body",)}
"""By provider, the arguments whose text goes out as bytes, and so need not be UTF-8."""
_CUT = (
    "a value that it needs was not kept whole, being too long or not readable as text; "
    "write it to a file, and pass that file's path"
)
_STRAY = (
    "a value that it needs holds bytes that are not UTF-8, which only a script, a file or a "
    "request's `body` can be given as they are; convert it first, as with `iconv`"
)


def _argument_fault(provider: str, args: dict[str, Any]) -> str | None:
    """Says why the arguments are not the true values: cut, a lost secret, or stray bytes."""
    for text in (texts := list(marks.texts_in(args))):
        if CUT_MARK.search(text):
            return _CUT
        if marks.OPEN in text and marks.REFERENCE.search(text):
            return marks.LOST
    if all(map(str.isascii, texts)):
        return None
    return _STRAY if any(map(_has_stray_bytes, _as_unicode(provider, args))) else None


def _as_unicode(provider: str, args: dict[str, Any]) -> list[str]:
    """The texts that must be valid Unicode."""
    takes_bytes = _TAKES_BYTES.get(provider, ())
    found: list[str] = []
    for name, value in args.items():
        is_table = name == "env" and name in takes_bytes
        for part in value.values() if is_table else [value]:
            if not (name in takes_bytes and isinstance(part, str)):
                found += marks.texts_in(part)
    return found


def _has_stray_bytes(text: str) -> bool:
    try:
        text.isascii() or marks.unescaped(text).encode()
    except UnicodeEncodeError:
        return True
    return False


_MESSAGE_END = 1000  # bytes kept at each end of a long message


def _as_plain_json(outcome: Outcome) -> Outcome:
    """An output that is not JSON fails the step. Details that are not are dropped."""
    if outcome.output is UNSET:
        return outcome
    try:
        return replace(outcome, output=plain(outcome.output))
    except NotJsonError as error:
        if outcome.status == "succeeded":
            return _unusable(outcome, f"its output {error}")
        return replace(outcome, output=UNSET, message=f"{outcome.message}\nits output {error}")


def _unusable(outcome: Outcome, message: str) -> Outcome:
    """The action was done, but what it gave cannot be used."""
    return replace(failed(message), gone=outcome.gone, evidence=outcome.evidence)


def _masked(outcome: Outcome, vault: Vault, masker: Masker, schema: Schema) -> Outcome:
    """Mask its message, and put references in place of the secrets in its output."""
    if outcome.message:
        outcome = replace(outcome, message=_short(masker.text(outcome.message)))
    if outcome.output is UNSET:
        return outcome
    return replace(outcome, output=vault.stored(outcome.output, masker, schema))


def _short(message: str) -> str:
    data = message.encode()
    if len(data) <= 2 * _MESSAGE_END:
        return message
    return (data[:_MESSAGE_END] + b" [...] " + data[-_MESSAGE_END:]).decode(errors="ignore")
