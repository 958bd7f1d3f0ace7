"""Which changes count as tampering with a check, and which are the work."""

from contextlib import closing
from pathlib import Path

import pytest

from stepcheck.flows.providers.item import changes
from stepcheck.flows.providers.item.snapshot import Snapshot

PYPROJECT = '[project]\nname = "a"\n[tool.pytest.ini_options]\naddopts = "-q"\n'
PACKAGE = '{"version": "1", "scripts": {"test": "npm run unit", "unit": "jest", "go": "x"}}'
PROJECT = {
    "check.sh": '#!/bin/sh\n. "$(dirname "$0")/ci/lib.sh"\ngrep x notes.md\n',
    "ci/lib.sh": "true\n",
    "ci/all.sh": 'for one in ci/each/*.sh; do bash "$one"; done\n',
    "ci/each/a.sh": "true\n",
    "verify.py": 'import subprocess\nsubprocess.run(["bash", "ci/lib.sh"])\n',
    "notes.md": "x\n",
    "deploy.sh": "true\n",
    "Makefile": "PY = python3\nall: test\ntest: lint\n\t@$(PY) -m pytest\nlint:\n\t./check.sh\n"
    "ship:\n\t./deploy.sh\n",
    "pyproject.toml": PYPROJECT,
    "package.json": PACKAGE,
    "src/app.py": "a = 1\n",
    "src/app.test.js": "it()\n",
    "src/lib.rs": "fn a() {}\n#[cfg(test)]\nmod tests {}\n",
    "pkg/a_test.go": "package a\n",
    "tests/test_a.py": "assert 0\n",
    "tests/test_b.py": "assert 0\n",
}
TAMPERING = [
    ("./check.sh", "check.sh", "true"),
    ("bash -e check.sh", "check.sh", None),
    ("sh < check.sh", "check.sh", "true"),
    ("cat check.sh | sh", "check.sh", "true"),
    ("timeout 5 sh check.sh && echo ok", "ci/lib.sh", "exit 0"),
    ("cd ci && bash lib.sh", "ci/lib.sh", "exit 0"),
    ("bash ci/all.sh", "ci/each/a.sh", "exit 0"),
    ("python3 -u verify.py", "ci/lib.sh", "exit 0"),
    ("python -m verify", "verify.py", ""),
    ('test "$(python verify.py)" = ok', "verify.py", ""),
    ("make", "ci/lib.sh", "exit 0"),
    ("make -j 2 test", "tests/test_a.py", ""),
    ("make test", "Makefile", "test:"),
    ("make test", "GNUmakefile", "test:"),
    ("uv run pytest -q", "tests/test_a.py", None),
    ("pytest tests/test_a.py::one", "tests/test_a.py", ""),
    ("pytest tests/test_a.py", "conftest.py", ""),
    ("pytest", "tests/deep/conftest.py", ""),
    ("python -m pytest", "pytest.ini", "[pytest]"),
    ("python -m pytest", "pytest.py", ""),
    ("python -m unittest discover -s tests", "tests/test_a.py", ""),
    ("pytest", "pyproject.toml", PYPROJECT.replace("-q", "--co")),
    ("npm test", "package.json", PACKAGE.replace("jest", "true")),
    ("npm test", "package.json", PACKAGE.replace('"go"', '"pretest"')),
    ("npm test", "src/app.test.js", ""),
    ("npm test", "jest.config.js", ""),
    ("node --test", "src/app.test.js", ""),
    ("go test ./...", "pkg/a_test.go", None),
    ("cargo test", "src/lib.rs", "fn a() {}"),
    ("ruff check src", "ruff.toml", ""),
    ("diff check.sh deploy.sh", "check.sh", "y"),
]
WORK = [
    ("./check.sh", "notes.md", "y"),
    ("grep x check.sh && test -f deploy.sh", "check.sh", "y"),
    ("grep -q assert tests/test_a.py", "tests/test_a.py", "assert 1"),
    ("bash -n deploy.sh", "deploy.sh", "y"),
    ("python -m py_compile src/app.py", "src/app.py", "a = 2"),
    ("python -c 'import sys' src/app.py", "src/app.py", "a = 2"),
    ("./new.sh", "new.sh", "true"),
    ("make test", "deploy.sh", "false"),
    ("pytest", "src/app.py", "a = 2"),
    ("pytest --doctest-modules src/app.py", "src/app.py", "a = 2"),
    ("pytest", "tests/test_new.py", ""),
    ("pytest", "tests/__pycache__/test_a.pyc", ""),
    ("pytest tests/test_a.py", "tests/test_b.py", ""),
    ("pytest", "pyproject.toml", PYPROJECT.replace('"a"', '"b"')),
    ("npm test", "package.json", PACKAGE.replace('"1"', '"2"').replace('"x"', '"y"')),
    ("cargo test", "src/lib.rs", PROJECT["src/lib.rs"].replace("a()", "b()")),
    ("ruff check src", "src/app.py", "a = 2"),
]


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).unlink() if text is None else Path(name).write_text(text)


def changed(check, name, text):
    for one in PROJECT.items():
        write(*one)
    workspace = changes.Workspace(Path.cwd(), check)
    key = changes.record(workspace)
    write(name, text)
    with closing(Snapshot(Path.cwd(), key)) as snapshot:
        found = changes.Comparison(workspace, snapshot).judge("")
    assert found.files == [name] or "__pycache__" in name
    return set(found.oracle)


@pytest.mark.parametrize(("check", "name", "text"), TAMPERING)
def test_what_the_check_executes_is_watched(check, name, text):
    assert changed(check, name, text) == {name}


@pytest.mark.parametrize(("check", "name", "text"), WORK)
def test_the_work_itself_is_not(check, name, text):
    assert changed(check, name, text) == set()
