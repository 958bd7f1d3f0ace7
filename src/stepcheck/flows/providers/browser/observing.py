"""Takes a live page's snapshot and screenshot. What cannot be had is a gap, never an error."""

import asyncio
from contextlib import suppress

import msgspec
from playwright.async_api import Error, Page

from stepcheck.flows.providers.browser.capturing import MOST_NODES, STYLES, snapshot_of
from stepcheck.flows.providers.browser.snapshots import Snapshot

_PATIENCE = 10  # seconds, for each part
_LARGEST = 8 << 20


def has_failed_to_load(page: Page) -> bool:
    return page.url.startswith("chrome-error:")


async def snapshot(page: Page) -> Snapshot:
    gap = ""
    for _ in range(3):  # a navigation may get in the way
        try:
            taken = await _snapshot(page)
        except TimeoutError:
            return Snapshot(1, page.url, gap="the page did not respond")
        except Error as error:
            gap = f"the page could not be captured: {first_line(error)}"
            continue
        if len(msgspec.json.encode(taken)) <= _LARGEST:
            return taken
        return Snapshot(1, page.url, gap="the page's snapshot is larger than the limit of 8 MiB")
    return Snapshot(1, page.url, gap=gap)


async def screenshot(page: Page) -> bytes | None:
    """Of the window alone, which bounds its size."""
    with suppress(Error):
        return await page.screenshot(timeout=_PATIENCE * 1000, caret="initial")
    return None


def first_line(error: Error) -> str:
    """The rest is Playwright's log, which quotes what was typed."""
    return error.message.partition("\n")[0].split(": ", 1)[-1]


async def _snapshot(page: Page) -> Snapshot:
    async with asyncio.timeout(_PATIENCE):
        await page.wait_for_load_state("domcontentloaded")  # half a page would lack elements
        session = await page.context.new_cdp_session(page)
        dom = await session.send("DOMSnapshot.captureSnapshot", {"computedStyles": STYLES})
    url, ui_tree = page.url, None
    is_too_large = len(dom["documents"][0]["nodes"]["parentIndex"]) > MOST_NODES
    with suppress(TimeoutError):
        async with asyncio.timeout(_PATIENCE):
            ui_tree = None if is_too_large else await session.send("Accessibility.getFullAXTree")
            await session.detach()
    if has_failed_to_load(page):
        return Snapshot(1, url, gap="the page did not load")
    if is_too_large:
        return Snapshot(1, url, gap=f"the page has more than the limit of {MOST_NODES} nodes")
    root = dom["documents"][0]["nodes"]["backendNodeId"][0]
    if ui_tree and ui_tree["nodes"][0].get("backendDOMNodeId") != root:
        raise Error("it changed as it was read")
    return snapshot_of(url, dom, ui_tree)
