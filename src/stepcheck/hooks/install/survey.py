"""Looks at a client's settings as a whole."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from stepcheck.errors import InputError
from stepcheck.hooks.install import files, shim, toml_switch
from stepcheck.hooks.install.clients import Client
from stepcheck.hooks.install.hook_settings import HookSettings
from stepcheck.hooks.install.json_text import JsonText, Keys, at
from stepcheck.hooks.install.receipts import Receipt


def is_installed(client: Client, path: Path) -> bool:
    with suppress(InputError):
        file = files.read(path)
        if not client.events:
            return shim.is_ours(file)
        return any(HookSettings(client, file, Receipt()).entries())
    return False


def data_in(path: Path) -> Any:
    """None if it cannot be read."""
    with suppress(InputError, ValueError, RecursionError):
        file = files.read(path)
        if path.suffix == ".toml":
            return toml_switch.parsed(file)
        return JsonText(file.text or "").data
    return None


def setting(paths: list[Path], keys: Keys) -> tuple[Any, Path | None]:
    """The value in the last file that has one, and that file."""
    values = ((at(data_in(path), keys), path) for path in reversed(paths))
    return next(((value, path) for value, path in values if value is not None), (None, None))


def has_plan_tools(client: Client, paths: list[Path]) -> bool:
    if (switch := client.plan_tools) is None:
        return True
    value, _ = setting([switch.path(path) for path in paths], switch.keys)
    if value is None and switch.keys[0] == "env":
        value = os.environ.get(switch.keys[1])
    return switch.is_on(value)
