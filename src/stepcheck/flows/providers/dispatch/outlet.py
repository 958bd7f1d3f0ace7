"""One call's way to the screen and to the store of evidence. Secrets are masked on both."""

from collections.abc import Callable
from contextlib import suppress

from stepcheck.flows.providers.secrets import MaskedStream, Masker
from stepcheck.ledger.stored import Attachment


class Outlet:
    """It is closed when the call ends, so that a provider that was left behind cannot use it."""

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
