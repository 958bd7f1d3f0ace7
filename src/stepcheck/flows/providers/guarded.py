"""Contains a provider that ignores its deadline: its thread is left behind, and its output shut."""

from collections.abc import Callable
from contextlib import suppress
from threading import Thread

from stepcheck.errors import InputError
from stepcheck.flows.calls import Outcome
from stepcheck.flows.providers.calls import Call, Provider, failed
from stepcheck.flows.providers.secrets import MaskedStream, Masker
from stepcheck.ledger.model import Attachment

_POLL_INTERVAL_S = 0.05
_GRACE_S = 2.0  # seconds


def failure_from(error: BaseException) -> Outcome:
    """The outcome for an exception out of a provider, which may have acted first."""
    if isinstance(error, InputError):
        return failed("; ".join(filter(None, (error.message, error.help))))
    return failed(f"its provider raised {type(error).__name__}: {error}")


class Guarded:
    """Runs a provider on a thread that can be left behind."""

    def __init__(self, provider: Provider) -> None:
        self._provider = provider

    def perform(self, call: Call) -> Outcome:
        outcomes: list[Outcome] = []

        def work() -> None:
            try:
                outcomes.append(self._provider.perform(call))
            except BaseException as error:
                outcomes.append(failure_from(error))

        thread = _started(work)
        while thread.is_alive() and not call.is_over():
            thread.join(_POLL_INTERVAL_S)
        thread.join(_GRACE_S)
        return outcomes[0] if outcomes else call.cut_short(gone=False)

    def close(self) -> None:
        def work() -> None:
            with suppress(BaseException):  # the run's result is settled
                self._provider.close()

        _started(work).join(5 * _GRACE_S)


def _started(work: Callable[[], None]) -> Thread:
    thread = Thread(target=work, daemon=True)
    thread.start()
    return thread


class Outlet:
    """One call's way to the screen and to the store of evidence, with secrets masked.

    It is closed when the call ends, so that a provider that was left behind cannot use it.
    """

    def __init__(
        self,
        path: str,
        masker: Masker,
        keep: Callable[[bytes], str],
        show: Callable[[str, str], None] | None,
    ) -> None:
        self._path, self._masker, self._keep, self._show = path, masker, keep, show
        self._stream: MaskedStream | None = None
        self._fault: BaseException | None = None
        self._is_open = True

    def show(self, text: str) -> None:
        if self._show and self._is_open:
            # A provider may pass a secret on in pieces.
            self._stream = self._stream or MaskedStream(self._masker)
            self._display(self._stream.feed(text.encode(errors="replace")))

    def attach(self, name: str, content: bytes, media_type: str = "text/plain") -> Attachment:
        if not self._is_open:
            raise RuntimeError("the call is over")
        name, content = self._masker.text(name), self._masker.data(content)
        try:
            return Attachment(name, self._keep(content), len(content), media_type)
        except BaseException as error:
            self._fault = error
            raise

    def close(self) -> None:
        """Raises what `keep` did, even if the provider caught it."""
        self._is_open = False
        if self._stream:
            self._display(self._stream.feed(b"", last=True))
        if self._fault:
            raise self._fault

    def _display(self, data: bytes) -> None:
        if data and self._show:
            with suppress(Exception):  # a closed screen is no reason to break off a step
                self._show(self._path, data.decode(errors="replace"))
