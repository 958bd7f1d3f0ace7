"""The `browser` provider. Playwright is bound to one thread, so each call is handed to that."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import wait
from contextlib import suppress
from pathlib import Path
from threading import Thread
from urllib.parse import urlsplit

import msgspec
from msgspec.structs import replace
from playwright.async_api import Error, Locator, Page

from stepcheck._util.canonical_json import as_text
from stepcheck.flows.calls import SNAPSHOTS, Outcome, cut_mark
from stepcheck.flows.compiler.checks.shapes import shown
from stepcheck.flows.providers.browser import capturing
from stepcheck.flows.providers.browser.chromium import Chromium
from stepcheck.flows.providers.browser.needs import chromium
from stepcheck.flows.providers.browser.snapshots import Snapshot, answer, spaced
from stepcheck.flows.providers.calls import Call, bounded, failed, invalid, succeeded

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


class _PageCall:
    """One call's work on a page.

    It can be broken off at any point, and `outcome` then says how far it came.
    """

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
                self.outcome = replace(self.outcome, message=capturing.first_line(error))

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
            cause = capturing.first_line(error)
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
        if capturing.has_failed_to_load(page):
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
        return _done(page, bounded(self._call, text))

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
            self.outcome = _done(
                page, _UNREAD if taken.gap else bounded(self._call, "\n".join(lines))
            )
        if not self._may_show_secret(taken) and (picture := await capturing.screenshot(page)):
            self.evidence.append((f"{when}.png", picture, "image/png"))

    def _may_show_secret(self, taken: Snapshot) -> bool:
        """A picture cannot be masked, so none is kept of such a page."""
        masker = self._call.masker
        is_unseen = taken.gap or any(one.tag in _FRAMES for one in taken.elements)
        # The text is joined too, since markup can part a secret that a reader sees whole.
        seen = msgspec.json.encode([taken, "".join(taken.text)])
        return bool(masker.values and is_unseen) or masker.data(seen) != seen

    async def _snapshot(self, page: Page, when: str) -> Snapshot:
        taken = await capturing.snapshot(page)
        self.evidence.append((SNAPSHOTS[when], msgspec.json.encode(taken), "application/json"))
        return taken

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


_TIMEOUT_S = 30  # seconds, for a step that sets none
_POLL_INTERVAL_S = 0.05
_CLOSE_TIMEOUT_S = 10
_ON_A_SECRET = "it was decided by a part of the page that holds a secret"


class BrowserProvider:
    def __init__(self, scratch: Path) -> None:
        self._browser = Chromium(scratch)
        self._loop = asyncio.new_event_loop()
        self._thread = Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def perform(self, call: Call) -> Outcome:
        if call.deadline is None:
            call = replace(call, deadline=time.monotonic() + _TIMEOUT_S)
        visit = _PageCall(self._browser, call)
        asyncio.run_coroutine_threadsafe(_within(call, visit), self._loop).result()
        outcome = visit.outcome
        for name, content, _ in visit.evidence:
            if name == SNAPSHOTS["look"]:
                outcome = _judged(call, content)
        return replace(outcome, evidence=tuple(call.attach(*one) for one in visit.evidence))

    def close(self) -> None:
        wait(
            [asyncio.run_coroutine_threadsafe(self._browser.close(), self._loop)], _CLOSE_TIMEOUT_S
        )
        self._browser.end()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()


def _judged(call: Call, snapshot: bytes) -> Outcome:
    """Judge the true page, in words that quote only the masked one: a quote may be cut short."""
    outcome = answer(call.action, call.args, snapshot)
    if (masked := call.masker.data(snapshot)) == snapshot:
        return outcome
    told = answer(call.action, call.args, masked)
    return told if told.output == outcome.output else replace(outcome, message=_ON_A_SECRET)


async def _within(call: Call, visit: _PageCall) -> None:
    task = asyncio.create_task(visit.make())
    while not (task.done() or call.is_over()):
        await asyncio.wait([task], timeout=_POLL_INTERVAL_S)
    task.cancel()
    with suppress(asyncio.CancelledError):
        await task
