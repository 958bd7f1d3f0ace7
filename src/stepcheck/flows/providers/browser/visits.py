"""One call's work on a page."""

from collections.abc import Awaitable, Callable
from urllib.parse import urlsplit

import msgspec
from msgspec.structs import replace
from playwright.async_api import Error, Locator, Page

from stepcheck._util.canonical_json import as_text
from stepcheck.flows.calls import SNAPSHOTS, Outcome, cut_mark
from stepcheck.flows.compiler.checks.wording import shown
from stepcheck.flows.providers.browser import observing
from stepcheck.flows.providers.browser.chromium import Chromium
from stepcheck.flows.providers.browser.needs import chromium
from stepcheck.flows.providers.browser.snapshots import Snapshot, spaced
from stepcheck.flows.providers.calls import Call, failed, invalid, succeeded

_NO_PAGE = (
    "no page is open: none was opened, or it went with a crash or a wait; give this step a "
    "`preflight` that checks the page, and `on_drift: {repair: FILE}` with a flow that opens it"
)
_NEVER_CONNECTED = ("CONNECTION_REFUSED", "NAME_NOT_RESOLVED", "ADDRESS_UNREACHABLE", "UNSAFE_PORT")
_IS_CSS = "css => { try { document.querySelector(css); return true } catch { return false } }"
_READ = """e => e.matches('input[type=password i]') ? null
    : e.matches('input, textarea, select') ? e.value : e.innerText ?? e.textContent"""
_FRAMES = ("iframe", "frame", "object", "embed")
_UNREAD = cut_mark(0)  # a condition on it is unknown


class Visit:
    """It can be broken off at any point, and `outcome` then says how far it came."""

    def __init__(self, browser: Chromium, call: Call) -> None:
        self._browser, self._call = browser, call
        self.outcome = _unsent("the page did not respond in time")
        self.evidence: list[tuple[str, bytes, str]] = []

    async def make(self) -> None:
        for lane in self._call.ended_lanes:
            await self._browser.drop(lane)
        try:
            await self._make()
        except Error as error:
            if self.outcome.status != "succeeded":
                self.outcome = replace(self.outcome, message=observing.first_line(error))

    async def _make(self) -> None:
        call = self._call
        operation, page = call.action.partition(".")[2], self._browser.page(call.lane)
        acts: dict[str, Callable[[Page], Awaitable[Outcome]]]
        acts = {"goto": self._goto, "click": self._click, "fill": self._fill, "read": self._read}
        if operation == "goto" and not _is_web(call.args["url"]):
            self.outcome = invalid(f"{shown(call.args['url'])} must be an http:// or https:// URL")
            return
        if page is None and operation != "goto":
            self.outcome = failed(_NO_PAGE, sent=False)
            return
        if page and operation not in acts:
            await self._snapshot(page, "look")
            return
        if page:
            await self._observe(page, "before")
        if operation == "goto":
            self.outcome = _unsent("Chromium did not start in time")
            page = await self._browser.open(call.lane, chromium(call.folder))
        assert page
        self.outcome = await acts[operation](page)
        await self._observe(page, "after")

    async def _goto(self, page: Page) -> Outcome:
        self.outcome = _in_doubt("the page did not load in time")
        try:
            response = await page.goto(self._call.args["url"])
        except Error as error:
            cause = observing.first_line(error)
            await self._browser.drop(self._call.lane)  # its error page would disturb a next try
            is_unsent = any(f"net::ERR_{code} " in cause for code in _NEVER_CONNECTED)
            return _unsent(cause) if is_unsent else Outcome("timedOut", message=cause)
        if response and (status := response.status) >= 400:
            return failed(f"{page.url} answered {status}", retryable=status == 429 or status >= 500)
        return _done(page)

    async def _click(self, page: Page) -> Outcome:
        if isinstance(target := await self._find(page), Outcome):
            return target
        self.outcome = _unsent(f"{self._css} stayed hidden, disabled or covered")
        await target.click(trial=True)
        self.outcome = _in_doubt("the click was sent, and its result did not come in time")
        await target.click()
        await page.wait_for_load_state()
        if observing.has_failed_to_load(page):
            return _in_doubt("the click was sent, and the page that it led to did not load")
        return _done(page)

    async def _fill(self, page: Page) -> Outcome:
        if isinstance(target := await self._find(page), Outcome):
            return target
        self.outcome = _unsent(f"{self._css} stayed hidden, disabled or read-only")
        await target.wait_for()
        while not await target.is_editable():
            await page.wait_for_timeout(50)
        value = as_text(self._call.args["value"])
        is_menu = await target.evaluate("e => e.matches('select')")
        self.outcome = _in_doubt("it was not filled in time")
        await (target.select_option(value) if is_menu else target.fill(value))
        return _done(page)

    async def _read(self, page: Page) -> Outcome:
        if isinstance(target := await self._find(page), Outcome):
            return target
        if (text := await target.evaluate(_READ)) is None:
            return failed(f"{self._css} is a password field, which is never read", sent=False)
        return _done(page, self._bounded(text))

    async def _find(self, page: Page) -> Locator | Outcome:
        css = self._call.args["css"]
        if not await page.evaluate(_IS_CSS, css):  # Playwright would take its own syntax too
            return invalid(f"{self._css} is not a CSS selector; correct it")
        target = page.locator(f"css={css}")
        self.outcome = _unsent(f"no element matches {self._css}")
        await target.first.wait_for(state="attached")
        if (count := await target.count()) > 1:
            return failed(f"{count} elements match {self._css}; narrow it to one", sent=False)
        return target

    async def _observe(self, page: Page, when: str) -> None:
        if page.is_closed():
            return
        taken = await self._snapshot(page, when)
        if self.outcome.status == "succeeded" and self.outcome.output["text"] is _UNREAD:
            lines = filter(None, map(spaced, "".join(taken.text).splitlines()))
            self.outcome = _done(page, _UNREAD if taken.gap else self._bounded("\n".join(lines)))
        if not self._may_show_secret(taken) and (picture := await observing.screenshot(page)):
            self.evidence.append((f"{when}.png", picture, "image/png"))

    def _may_show_secret(self, taken: Snapshot) -> bool:
        """A picture cannot be masked, so none is kept of such a page."""
        masker = self._call.masker
        is_unseen = taken.gap or any(one.tag in _FRAMES for one in taken.elements)
        # The text is joined too, since markup can part a secret that a reader sees whole.
        seen = msgspec.json.encode([taken, "".join(taken.text)])
        return bool(masker.values and is_unseen) or masker.data(seen) != seen

    async def _snapshot(self, page: Page, when: str) -> Snapshot:
        taken = await observing.snapshot(page)
        self.evidence.append((SNAPSHOTS[when], msgspec.json.encode(taken), "application/json"))
        return taken

    def _bounded(self, text: str) -> str:
        capture = self._call.capture()
        capture.feed(text.encode(errors="replace"))
        return capture.exact()

    @property
    def _css(self) -> str:
        return shown(self._call.args["css"])


def _is_web(url: str) -> bool:
    try:
        return url.lower().startswith(("http://", "https://")) and bool(urlsplit(url).hostname)
    except ValueError:
        return False


def _done(page: Page, text: str = _UNREAD) -> Outcome:
    return replace(succeeded({"url": page.url, "text": text}), mode="webSemantic")


def _unsent(message: str) -> Outcome:
    return failed(message, retryable=True, sent=False)


def _in_doubt(message: str) -> Outcome:
    """The page lives on, and so may its request."""
    return Outcome("timedOut", message=message, gone=False)
