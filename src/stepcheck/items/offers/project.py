"""Reads what an offered check needs to know of a project. None of the project's code is run."""

import json
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from stepcheck._util import git
from stepcheck._util.inputs import Input
from stepcheck.errors import InputError
from stepcheck.settings import project_root

NOT_PROSE = (":!*.md", ":!*.txt", ":!*.rst")
"""Keeps a search for a name out of the list that the task came from."""
_LARGEST_MIB = 4
_SCRIPTS = ("scripts/test", "script/test", "bin/test", "scripts/test.sh", "test.sh")
_TARGETS = {"Makefile": "make", "GNUmakefile": "make", "justfile": "just", "Justfile": "just"}
_NODE_LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun run"}
_PYTHON_LOCKS = {"uv.lock": "uv run", "poetry.lock": "poetry run", "pdm.lock": "pdm run"}
_PYTHON_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini", "requirements-dev.txt")
_PYTEST_FILES = ("pytest.ini", "conftest.py", "tests/conftest.py")
_BY_FILE = {
    "Cargo.toml": "cargo test",
    "go.mod": "go test ./...",
    "gradlew": "./gradlew test",
    "mvnw": "./mvnw test",
    "pom.xml": "mvn test",
    "mix.exs": "mix test",
    "Package.swift": "swift test",
    ".rspec": "bundle exec rspec",
}


class Project:
    """The files round an item's folder. Paths are from that folder."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._root = folder, project_root(folder)

    @cached_property
    def test_command(self) -> str | None:
        """That of the nearest folder which has one, up to the project's root."""
        for folder in (self._folder, *self._folder.parents):
            if folder.is_relative_to(self._root) and (found := next(_test_commands(folder), None)):
                way = os.path.relpath(folder, self._folder)
                return found if way == "." else f"(cd {shlex.quote(way)} && {found})"
        return None

    @cached_property
    def pytest(self) -> str | None:
        return _pytest(self._folder)

    @property
    def is_in_git(self) -> bool:
        return os.path.lexists(self._root / ".git")

    def has(self, path: str) -> bool:
        return os.path.lexists(self._folder / path)

    def text(self, path: str) -> str:
        return _text(self._folder / path)

    def places_of(self, name: str) -> list[str]:
        """The files that a task may mean by this name, as `export.py` means `src/export.py`."""
        if self.has(name):
            return [name]
        return [path for path in self._tracked if path.endswith(f"/{name}")]

    def mentions(self, name: str) -> bool | None:
        """Whether any file but prose holds the word. None if git cannot tell."""
        words = ("grep", "--untracked", "-qwF", "-e", name, "--", *NOT_PROSE)
        return {0: True, 1: False, None: None}.get(git.ask(self._folder, *words).status)

    @cached_property
    def _tracked(self) -> list[str]:
        return git.ask(self._folder, "ls-files", "-z").text.split("\0") if self.is_in_git else []


def _test_commands(folder: Path) -> Iterator[str]:
    """The project's own entry points come before what its language implies."""
    for script in _SCRIPTS:
        if os.path.isfile(folder / script) and os.access(folder / script, os.X_OK):  # noqa: PTH113
            yield f"./{script}"
    for name, program in _TARGETS.items():
        if re.search(r"(?m)^test[ \t]*:(?!=)", _text(folder / name)):
            yield f"{program} test"
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        script = json.loads(_text(folder / "package.json"))["scripts"]["test"]
        if script and "no test specified" not in script:
            yield f"{_by_file(folder, _NODE_LOCKS) or 'npm'} test"
    yield from filter(None, (_pytest(folder), _by_file(folder, _BY_FILE)))


def _pytest(folder: Path) -> str | None:
    has_own = any(os.path.lexists(folder / name) for name in _PYTEST_FILES)
    if not (has_own or any("pytest" in _text(folder / name) for name in _PYTHON_SETTINGS)):
        return None
    return f"{_by_file(folder, _PYTHON_LOCKS) or 'python3 -m'} pytest"


def _by_file(folder: Path, table: dict[str, str]) -> str | None:
    return next((it for name, it in table.items() if os.path.lexists(folder / name)), None)


def _text(path: Path) -> str:
    """Nothing, if it is no regular file or cannot be read."""
    with suppress(InputError, OSError):
        if path.is_file():
            with Input.open(path) as source:
                return source.whole(_LARGEST_MIB, "").decode(errors="replace")
    return ""
