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
from stepcheck.flows.calls import ELEMENT_CHECK, Outcome, Request
from stepcheck.flows.compiler.checks.validation import Validators, Violation
from stepcheck.flows.ir.names import Schema
from stepcheck.flows.ir.offers import Contracts, Offer
from stepcheck.flows.providers.calls import Call, Provider, failed, invalid
from stepcheck.flows.providers.dispatch import arguments, outputs
from stepcheck.flows.providers.dispatch.guarded import Guarded, broke
from stepcheck.flows.providers.dispatch.outlet import Outlet
from stepcheck.flows.providers.secrets import Masker
from stepcheck.flows.providers.vault import Vault

# These work in processes, which they can always end.
_WITH_PROCESSES = {
    "item": "item:ItemProvider",
    "shell": "shell:ShellProvider",
    "python": "python.provider:PythonProvider",
    "agent": "agent.provider:AgentProvider",
    "browser": "browser.provider:BrowserProvider",
}
_WITH_THREADS = {"files": "files.provider:FilesProvider", "http": "http:HttpProvider"}
_BUILT_IN = _WITH_PROCESSES | _WITH_THREADS
_ELEMENT = Offer(name=ELEMENT_CHECK, input_schema=True, output_schema=True, readonly=True)
_MISFIT = Violation((), "does not fit its schema", "mend the value")


def can_perform(provider: str, *, is_new_run: bool = False) -> bool:
    """Raises `InputError` for a plug-in that is broken, or for what the browser lacks."""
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
    """`keep` stores evidence and gives its hash. `show` takes a step's path and live text.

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
        """Only what `keep` raises, and `KeyboardInterrupt`, escape."""
        offer = self._offer(request)
        if isinstance(offer, Outcome):
            return outputs.stored(offer, self.vault, self.vault.masker(), True)
        revealed: set[str] = set()
        args = self.vault.reveal(request.args, revealed)
        if refusal := self._refusal(request, args, offer):
            return outputs.stored(refusal, self.vault, self.vault.masker(), True)
        secrets = {name: os.environ[name] for name in _secret_names(request)}
        masker = self.vault.masker(secrets.values())
        if revealed - masker.values:  # whatever it is given, it may print
            masker = Masker(masker.values | revealed)
        request = replace(request, args=marks.unescaped(args))
        outcome = self._dispatch(request, offer, secrets, masker)
        return outputs.stored(outcome, self.vault, masker, offer.output_schema)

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
            return _drift(broke(error).message)
        for offer in contract.offers if contract else ():
            if offer.name == request.action:
                return offer
        return _drift(f"nothing here offers `{request.action}`; install its provider")

    def _refusal(self, request: Request, args: dict[str, Any], offer: Offer) -> Outcome | None:
        if fault := arguments.fault_in(request.provider, args):
            return invalid(fault)
        if self._validators.violations(offer.input_schema, args):
            violation = self._complaint(offer.input_schema, request.args)
            return invalid(f"{_told('its input', violation)}; {violation.help}")
        for name in _secret_names(request):
            if not os.environ.get(name):
                return invalid(f"the secret `{name}` is unset or empty; run `export {name}=...`")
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
            outcome = broke(error)
        finally:
            outlet.close()
        if request.provider in _BUILT_IN:
            outcome = outputs.sound(replace(outcome, output=marks.escaped(outcome.output)))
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
        outcome = outputs.sound(replace(bare, output=outcome.output))
        if outcome.status != "succeeded":
            return outcome
        output = None if outcome.output is UNSET else outcome.output
        if self._validators.violations(offer.output_schema, output):
            violation = self._complaint(offer.output_schema, self.vault.stored(output, masker))
            return outputs.refused(outcome, f"{_told('its output', violation)}; mend its provider")
        return replace(outcome, output=output)

    def _start(self, name: str) -> Provider | Outcome:
        with self._lock:
            if name not in self._providers:
                try:
                    provider = _make(name, self._scratch)
                except Exception as error:
                    return _drift(broke(error).message)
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
