"""Checks for the `browser` extra and for Chromium, before anything that needs them is imported."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from stepcheck._util import extras
from stepcheck.errors import InputError
from stepcheck.flows.calls import Outcome, Request
from stepcheck.flows.providers.guarded import failure_from
from stepcheck.settings import Settings, user_file

_PROGRAMS = (
    *("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome"),
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)


def require_extra() -> None:
    extras.require("browser", "a browser step")


def chromium(folder: Path) -> str:
    """Finds the browser's executable. A project's file has no say, as this names a program."""
    settings = Settings(folder)
    given, place = settings.own_text("browser", "executable")
    # `Path.expanduser` raises on `~nobody`.
    names = (os.path.expanduser(given),) if given else _PROGRAMS  # noqa: PTH111
    if found := next(filter(None, map(shutil.which, names)), None):
        return found
    install = "install it, as with `sudo apt install chromium`"
    if given:
        raise InputError(f"{place} is `{given}`, which is no program", f"correct it, or {install}")
    raise InputError(
        "browser steps need Chromium, which is not on PATH",
        f"{install}, or set `executable` under `[browser]` in {user_file()}",
    )


def look_back(request: Request, fetch: Callable[[str], bytes]) -> Outcome:
    """Answers a check from a snapshot in the ledger, with no page and no browser."""
    assert request.snapshot
    try:
        require_extra()
        stored = fetch(request.snapshot.hash)
    except InputError as error:
        return failure_from(error)
    from stepcheck.flows.providers.browser.snapshots import answer

    return replace(answer(request.action, request.args, stored), evidence=(request.snapshot,))
