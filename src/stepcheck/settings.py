"""Reads settings from flags, variables and TOML files.

A flag wins, then a `STEPCHECK_*` variable, then the project's file, then the user's.

A cloned repository is not trusted, so what could leak or run something is read with `own=True`,
which passes over the project's file.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from stepcheck._util.folders import config_folder
from stepcheck.errors import InputError, choose_from

FILE_NAME = "stepcheck.toml"
SECTIONS = {
    "agents": ("claude-code", "codex", "copilot", "gemini", "opencode", "pi"),
    "audit": ("checks", "ignore-paths", "disable", "require"),
    "browser": ("executable",),
    "hook": ("mode", "deadline", "second-opinion"),
    "ledger": ("location", "project"),
    "temporal": (
        *("address", "namespace", "task-queue", "step-queue", "heartbeat"),
        *("tls", "tls-ca", "tls-cert", "tls-key"),
    ),
    "models": ("url", "model", "key-variable", "deadline", "fast", "standard"),
}


class Table:
    """A table of a settings file, whose faults are reported by file and key."""

    def __init__(self, values: dict[str, Any], path: Path, name: str) -> None:
        self.values, self._path, self._name = values, path, name

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def place(self, key: str) -> str:
        return f"{self._path}: `{self._name}{key}`"

    def fault(self, key: str, cause: str, help: str) -> InputError:
        return InputError(f"{self.place(key)} {cause}", help)

    def allow(self, *keys: str) -> None:
        for key in self.values:
            if key not in keys:
                raise self.fault(key, "is not a setting", choose_from(key, keys))

    def table(self, key: str) -> Table:
        value = self.values.get(key, {})
        if not isinstance(value, dict):
            raise self.fault(
                key, "must be a table", f"write [{self._name}{key}] on a line of its own"
            )
        return Table(value, self._path, f"{self._name}{key}.")

    def texts(self, key: str) -> list[str]:
        value = self.values.get(key, [])
        values = [value] if isinstance(value, str) else value
        if not isinstance(values, list) or not all(
            isinstance(v, str) and v.strip() for v in values
        ):
            raise self.fault(key, "must be a list of texts", f'write it as {key} = ["..."]')
        return values


def read_settings(path: Path | None) -> Table:
    """Reads a settings file, refusing unknown sections and keys. No path gives an empty table."""
    file = Table(_toml(path) if path else {}, path or Path(FILE_NAME), "")
    file.allow(*SECTIONS)
    for section, keys in SECTIONS.items():
        file.table(section).allow(*keys)
    return file


def _toml(path: Path) -> dict[str, Any]:
    import tomllib

    from stepcheck._util.inputs import Input

    try:
        with Input.open(path) as source:
            text = source.whole(1, "is it the right file?").decode(errors="replace")
        return tomllib.loads(text.replace("\r\n", "\n").replace("\r", "\n"))
    except InputError as error:
        raise InputError(f"{path}: {error.message}", error.help) from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}", "correct it at that place") from None


_SWITCHES = {"1": True, "true": True, "on": True, "0": False, "false": False, "off": False}


def project_root(start: Path) -> Path:
    """The git root, or else the folder itself."""
    return next((folder for folder in (start, *start.parents) if (folder / ".git").exists()), start)


def user_file() -> Path:
    return config_folder() / FILE_NAME


class Settings:
    """The project's and the user's settings files, with the variables that override them."""

    def __init__(self, start: Path, given: str | None = None) -> None:
        """`given` stands in for the project's file, which is the nearest up to the git root."""
        given = given or os.environ.get("STEPCHECK_CONFIG")
        root = project_root(start)
        folders = (folder for folder in (start, *start.parents) if folder.is_relative_to(root))
        nearest = next(filter(Path.is_file, (folder / FILE_NAME for folder in folders)), None)
        self.project = read_settings(Path(given) if given else nearest)
        self.user = read_settings(user_file() if user_file().is_file() else None)

    def section_with(self, section: str, key: str, *, own: bool = False) -> Table | None:
        """The section of the file that has the last word on a key."""
        files = (self.user,) if own else (self.project, self.user)
        return next((table for file in files if key in (table := file.table(section))), None)

    def passed_over(self, *path: str) -> str | None:
        """A warning, if the project's file tries to set what only the user may."""
        theirs, own = self.project, self.user
        *sections, key = path
        for section in sections:
            theirs, own = theirs.table(section), own.table(section)
        if key not in theirs or theirs.values[key] == own.values.get(key):
            return None
        return f"{theirs.place(key)} is ignored: it is read only from {user_file()}"

    def choice(
        self, section: str, key: str, choices: Sequence[str], flag: str | None = None
    ) -> str | None:
        value, place = (flag, f"--{key}") if flag else self._value(section, key, own=False)
        if value is not None and value not in choices:
            raise InputError(f"{place} cannot be `{value}`", choose_from(str(value), choices))
        return None if value is None else str(value)

    def number(self, section: str, key: str, *, most: float, own: bool = False) -> float | None:
        value, place = self._value(section, key, own=own)
        try:
            number = None if value is None else float(str(value))  # so `true` is not 1
        except ValueError:
            number = 0
        if number is not None and not 0 < number <= most:
            raise InputError(f"{place} cannot be `{value}`", f"give a number above 0, up to {most}")
        return number

    def switch(self, section: str, key: str, *, own: bool = False) -> bool:
        value, place = self._value(section, key, own=own)
        if value is not None and str(value).lower() not in _SWITCHES:
            raise InputError(f"{place} cannot be `{value}`", "use true or false")
        return _SWITCHES.get(str(value).lower(), False)

    def own_text(self, section: str, key: str) -> tuple[str | None, str]:
        """A text that only the user may set, with the place that it comes from."""
        value, place = self._value(section, key, own=True)
        if not isinstance(value, str | None):
            raise InputError(f"{place} cannot be `{value}`", "write it as text, in quotes")
        return value, place

    def _value(self, section: str, key: str, *, own: bool) -> tuple[Any, str]:
        """With the place that it comes from."""
        variable = f"STEPCHECK_{section}_{key}".upper().replace("-", "_")
        if given := os.environ.get(variable, "").strip():
            return given, variable
        table = self.section_with(section, key, own=own)
        return (table.values[key], table.place(key)) if table else (None, "")
