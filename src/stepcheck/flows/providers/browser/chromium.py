"""One Chromium, and a page in it for each lane. All of this runs on one event loop."""

import asyncio
import os
from contextlib import suppress
from pathlib import Path

from playwright.async_api import BrowserContext, Error, Page, Playwright, async_playwright

from stepcheck.flows.providers.processes import process_tree
from stepcheck.flows.providers.processes.process_tree import Note

# Playwright itself turns off background networking, updates and sync.
_FLAGS = ["--disable-quic", "--disable-auto-reload", "--disable-domain-reliability"]


class Chromium:
    """A browser that starts on first use.

    It is driven through pipes, and exits when they close, however the driver ends.
    """

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._playwright: Playwright | None = None
        self._starting: asyncio.Task[BrowserContext] | None = None
        self._pages: dict[str, Page] = {}
        self._noted: list[tuple[process_tree.ProcessTree, Note]] = []

    def page(self, lane: str) -> Page | None:
        page = self._pages.get(lane)
        return None if page is None or page.is_closed() or page.url == "about:blank" else page

    async def open(self, lane: str, executable: str) -> Page:
        if self._starting is None or _is_dead(self._starting):
            self._starting = asyncio.create_task(self._start(executable))
        context = await asyncio.shield(self._starting)  # other lanes may be waiting for it
        if lane not in self._pages or self._pages[lane].is_closed():
            page = self._pages[lane] = await context.new_page()
            page.on("crash", lambda crashed: crashed.close())
        return self._pages[lane]

    async def drop(self, lane: str) -> None:
        if page := self._pages.pop(lane, None):
            with suppress(Error):
                await page.close()

    async def close(self) -> None:
        if self._starting:
            await asyncio.gather(self._starting, return_exceptions=True)
        if self._playwright:
            await self._playwright.stop()  # which closes the browser, and deletes its profile

    def end(self) -> None:
        """Makes sure, from any thread."""
        for tree, note in self._noted:
            note.close(gone=process_tree.end(tree, 0, is_child=False))

    async def _start(self, executable: str) -> BrowserContext:
        self._playwright = self._playwright or await async_playwright().start()
        browser = await self._playwright.chromium.launch(
            executable_path=executable,
            args=_FLAGS,
            chromium_sandbox=not (hasattr(os, "geteuid") and os.geteuid() == 0),
            handle_sigint=False,
            handle_sigterm=False,
            handle_sighup=False,
        )
        if os.name == "posix":  # by this note, a resume knows that it can no longer act
            session = await browser.new_browser_cdp_session()
            processes = (await session.send("SystemInfo.getProcessInfo"))["processInfo"]
            leader = next(one["id"] for one in processes if one["type"] == "browser")
            tree = process_tree.tree_of(leader, os.urandom(8).hex())
            self._noted.append((tree, Note(self._scratch, tree, 0)))
        context = await browser.new_context(accept_downloads=False)
        context.set_default_timeout(0)  # the call's deadline is the only one
        return context


def _is_dead(starting: asyncio.Task[BrowserContext]) -> bool:
    if not starting.done():
        return False
    browser = None if starting.exception() else starting.result().browser
    return browser is None or not browser.is_connected()
