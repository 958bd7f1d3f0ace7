"""The `browser` provider. Playwright is bound to one thread, so each call is handed to that."""

import asyncio
import time
from concurrent.futures import wait
from contextlib import suppress
from pathlib import Path
from threading import Thread

from msgspec.structs import replace

from stepcheck.flows.calls import SNAPSHOTS, Outcome
from stepcheck.flows.providers.browser.chromium import Chromium
from stepcheck.flows.providers.browser.matching import answer
from stepcheck.flows.providers.browser.visits import Visit
from stepcheck.flows.providers.calls import Call

_TIMEOUT = 30  # seconds, for a step that sets none
_TICK = 0.05
_FAREWELL = 10
_ON_A_SECRET = "it was decided by a part of the page that holds a secret"


class BrowserProvider:
    def __init__(self, scratch: Path) -> None:
        self._browser = Chromium(scratch)
        self._loop = asyncio.new_event_loop()
        self._thread = Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def perform(self, call: Call) -> Outcome:
        if call.deadline is None:
            call = replace(call, deadline=time.monotonic() + _TIMEOUT)
        visit = Visit(self._browser, call)
        asyncio.run_coroutine_threadsafe(_within(call, visit), self._loop).result()
        outcome = visit.outcome
        for name, content, _ in visit.evidence:
            if name == SNAPSHOTS["look"]:
                outcome = _judged(call, content)
        return replace(outcome, evidence=tuple(call.attach(*one) for one in visit.evidence))

    def close(self) -> None:
        wait([asyncio.run_coroutine_threadsafe(self._browser.close(), self._loop)], _FAREWELL)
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


async def _within(call: Call, visit: Visit) -> None:
    task = asyncio.create_task(visit.make())
    while not (task.done() or call.is_over()):
        await asyncio.wait([task], timeout=_TICK)
    task.cancel()
    with suppress(asyncio.CancelledError):
        await task
