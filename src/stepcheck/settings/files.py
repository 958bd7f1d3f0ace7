"""Reads a settings file."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from stepcheck.errors import InputError, choose_from

FILE_NAME = "stepcheck.toml"
SECTIONS = {
    "agents": ("claude-code", "codex", "gemini", "opencode"),
    "audit": ("checks", "ignore-paths", "disable"),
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
