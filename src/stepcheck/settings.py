"""Reads `stepcheck.toml`: the project's file over the user's."""

import os
from pathlib import Path
from typing import Any

from stepcheck.audit.rules import Rules
from stepcheck.errors import InputError, choose_from
from stepcheck.folders import config_folder
from stepcheck.runs.model import Kind
from stepcheck.runs.shell import parse
from stepcheck.runs.wrappers import Argv
from stepcheck.verdicts import Code

FILE_NAME = "stepcheck.toml"
_LARGEST = 1 << 20


def project_root(start: Path) -> Path:
    """The git root, or else the folder itself."""
    return next((folder for folder in (start, *start.parents) if (folder / ".git").exists()), start)


def user_file() -> Path:
    return config_folder() / FILE_NAME


def load_rules(start: Path, given: str | None = None) -> Rules:
    """`given` stands in for the project's file, which is the nearest one up to the git root."""
    given = given or os.environ.get("STEPCHECK_CONFIG")
    root = project_root(start)
    nearby = (
        folder / FILE_NAME for folder in (start, *start.parents) if folder.is_relative_to(root)
    )
    own = Path(given) if given else next(filter(Path.is_file, nearby), None)
    rules: dict[str, Any] = {}
    for path in (user_file() if user_file().is_file() else None, own):
        if path is not None:
            rules |= _audit_rules(Table(read_toml(path), path, ""))
    return Rules(**rules)


def read_toml(path: Path) -> dict[str, Any]:
    import tomllib

    from stepcheck.readers.source import open_source

    try:
        with open_source(path) as source:
            data = bytearray()
            for line in source.lines():
                data += line
                if len(data) > _LARGEST:
                    raise InputError("is larger than the limit of 1 MiB", "is it the right file?")
        return tomllib.loads(
            data.decode("utf-8", "replace").replace("\r\n", "\n").replace("\r", "\n")
        )
    except InputError as error:
        raise InputError(f"{path}: {error.message}", error.help) from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}", "correct it at that place") from None


class Table:
    """A table of a settings file, whose faults are reported by file and key."""

    def __init__(self, values: dict[str, Any], path: Path, name: str) -> None:
        self._values, self._path, self._name = values, path, name

    def __contains__(self, key: str) -> bool:
        return key in self._values

    def fault(self, key: str, cause: str, help: str) -> InputError:
        return InputError(f"{self._path}: `{self._name}{key}` {cause}", help)

    def allow(self, *keys: str) -> None:
        for key in self._values:
            if key not in keys:
                raise self.fault(key, "is not a setting", choose_from(key, keys))

    def table(self, key: str) -> "Table":
        value = self._values.get(key, {})
        if not isinstance(value, dict):
            raise self.fault(
                key, "must be a table", f"write [{self._name}{key}] on a line of its own"
            )
        return Table(value, self._path, f"{self._name}{key}.")

    def texts(self, key: str) -> list[str]:
        value = self._values.get(key, [])
        values = [value] if isinstance(value, str) else value
        if not isinstance(values, list) or not all(
            isinstance(v, str) and v.strip() for v in values
        ):
            raise self.fault(key, "must be a list of texts", f'write it as {key} = ["..."]')
        return values


def _audit_rules(file: Table) -> dict[str, Any]:
    file.allow("audit")
    audit = file.table("audit")
    audit.allow("checks", "ignore-paths", "disable")
    rules: dict[str, Any] = {}
    if "checks" in audit:
        rules["checks"] = _checks(audit.table("checks"))
    if "ignore-paths" in audit:
        if any(pattern.startswith("!") for pattern in audit.texts("ignore-paths")):
            raise audit.fault("ignore-paths", "cannot take `!`", "list only the paths to ignore")
        rules["ignored_paths"] = tuple(audit.texts("ignore-paths"))
    if "disable" in audit:
        names = [name.replace("_", "-") for name in audit.texts("disable")]
        for name in set(names).difference(Code):
            raise audit.fault(
                "disable", f"names no finding `{name}`", choose_from(name, list(Code))
            )
        rules["switched_off"] = frozenset(map(Code, names))
    return rules


def _checks(table: Table) -> dict[Argv, tuple[Kind, ...]]:
    kinds = [kind for kind in Kind if kind is not Kind.EDIT]
    table.allow(*kinds)
    checks: dict[Argv, tuple[Kind, ...]] = {}
    for kind in kinds:
        for command in table.texts(kind):
            script = parse(command)
            if not script.understood or len(script.commands) != 1:
                cause = f"holds `{command}`, which is not one simple command"
                raise table.fault(kind, cause, "list each command apart, without pipes or `&&`")
            words = script.commands[0].argv
            checks[words] = (*checks.get(words, ()), kind)
    return checks
