"""Reads a file, or the one part of it that a runner obeys: `pyproject.toml#tool/pytest`."""

import json
import os
import re
import tomllib
from pathlib import Path
from typing import Any

from stepcheck._util.text import text_of

_LARGEST = 16 << 20
_SHARED = ("package.json", "composer.json", ".toml", ".cfg", ".ini", ".rs")


def split(name: str) -> tuple[str, str]:
    """Splits `pyproject.toml#tool/pytest` into the path and the part."""
    path, _, part = name.rpartition("#")
    return (path, part) if path.endswith(_SHARED) else (name, "")


def is_shared(path: str) -> bool:
    """Whether a runner may obey only a part of it."""
    return path.endswith(_SHARED)


def of(path: str, data: bytes | None, part: str) -> str | None:
    """The named part of a file's content, if it has one."""
    return None if data is None else _part(path, text_of(data), part)


def content(root: Path, name: str) -> bytes | None:
    """Reads a file or its named part; None if it is absent. Of a huge one, its start and size."""
    path, part = split(name)
    try:
        if not (root / path).is_file():
            return None
        with (root / path).open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            data = file.read(min(size, _LARGEST)) + (b"%d" % size if size > _LARGEST else b"")
    except (OSError, ValueError):
        return None
    if not part:
        return data
    found = _part(path, text_of(data), part)
    return None if found is None else f"{found}\n".encode(errors="backslashreplace")


def text(root: Path, name: str) -> str:
    return text_of(content(root, name) or b"")


def _part(path: str, whole: str, part: str) -> str | None:
    if path.endswith(".rs"):
        found = re.search(r"(?s)#\[(?:cfg\(test\)|test)\].*", whole)
        return found[0].strip() if found else None
    if path.endswith((".cfg", ".ini")):
        sections = re.findall(rf"(?ms)^\[{re.escape(part)}[^\]\n]*\].*?(?=^\[|\Z)", whole)
        return "".join(sections).strip() or None
    try:
        value: Any = tomllib.loads(whole) if path.endswith(".toml") else json.loads(whole)
    except (ValueError, RecursionError):
        return None
    for key in part.split("/", 1):
        value = value.get(key) if isinstance(value, dict) else None
    if value is None or isinstance(value, str):
        return value
    return json.dumps(value, indent=1, sort_keys=True, default=str)
