"""Where the platform keeps a program's settings, state and cache.

platformdirs gives the same answers, but importing it would add a tenth to every hook's time.
"""

import os
import sys
from pathlib import Path


def config_folder() -> Path:
    return _folder("XDG_CONFIG_HOME", ".config", "Application Support", "")


def state_folder() -> Path:
    return _folder("XDG_STATE_HOME", ".local/state", "Application Support", "")


def cache_folder() -> Path:
    return _folder("XDG_CACHE_HOME", ".cache", "Caches", "Cache")


def private_folder(path: Path) -> Path:
    """Creates a folder that only the user can enter, as are the folders of ours above it."""
    if not path.is_dir():
        if path.name != "stepcheck" and "stepcheck" in path.parts:
            private_folder(path.parent)
        path.mkdir(0o700, parents=True, exist_ok=True)
    return path


def _folder(variable: str, on_linux: str, on_macos: str, on_windows: str) -> Path:
    if (given := Path(os.environ.get(variable, ""))).is_absolute():
        return given / "stepcheck"
    if sys.platform == "win32":
        local = os.environ.get("LOCALAPPDATA") or Path.home() / "AppData" / "Local"
        return Path(local, "stepcheck", on_windows)
    base = f"Library/{on_macos}" if sys.platform == "darwin" else on_linux
    return Path.home() / base / "stepcheck"
