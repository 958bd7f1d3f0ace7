"""Answers a check from a snapshot in the ledger, with no page and no browser."""

from collections.abc import Callable

from msgspec.structs import replace

from stepcheck.errors import InputError
from stepcheck.flows.calls import Outcome, Request
from stepcheck.flows.providers.browser.needs import require_extra
from stepcheck.flows.providers.dispatch.guarded import broke


def look_back(request: Request, fetch: Callable[[str], bytes]) -> Outcome:
    assert request.snapshot
    try:
        require_extra()
        stored = fetch(request.snapshot.hash)
    except InputError as error:
        return broke(error)
    from stepcheck.flows.providers.browser.matching import answer

    return replace(answer(request.action, request.args, stored), evidence=(request.snapshot,))
