"""What browser steps need beyond stepcheck itself."""

import os
import shutil
from pathlib import Path

from stepcheck._util import extras
from stepcheck.errors import InputError
from stepcheck.settings import Settings, user_file

_PROGRAMS = (
    *("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome"),
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)


def require_extra() -> None:
    extras.require("browser", "a browser step")


def chromium(folder: Path) -> str:
    """A project's file has no say, since this names a program to run."""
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
