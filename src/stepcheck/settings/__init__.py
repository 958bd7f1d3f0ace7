"""Settings: a flag, then a `STEPCHECK_*` variable, then the project's file, then the user's.

A cloned repository is not trusted, so what could leak or run something is read with `own=True`,
which passes over the project's file.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from stepcheck._util.folders import config_folder
from stepcheck.errors import InputError, choose_from
from stepcheck.settings.files import FILE_NAME, Table, read_settings

_SWITCHES = {"1": True, "true": True, "on": True, "0": False, "false": False, "off": False}


def project_root(start: Path) -> Path:
    """The git root, or else the folder itself."""
    return next((folder for folder in (start, *start.parents) if (folder / ".git").exists()), start)


def user_file() -> Path:
    return config_folder() / FILE_NAME


class Settings:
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
        """With the place that it comes from."""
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
