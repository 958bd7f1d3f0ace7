"""The conventions of test and task runners: their set-up files, tests' names, and make's rules."""

import posixpath
import re
from collections.abc import Sequence
from fnmatch import fnmatch

from stepcheck._util.patterns import lazy
from stepcheck.audit.languages import LANGUAGES, extension
from stepcheck.audit.work.invalidation import is_test_file

_SETUP = {
    "python": r"conftest\.py|\.?pytest\.(?:ini|toml)|noxfile\.py|(?:site|user)customize\.py",
    "javascript": r"(?:jest|vitest|vite|playwright|cypress|karma|ava)\.(?:conf|setup|workspace)"
    r"[\w.]*|\.mocharc[\w.]*|\.taprc|bunfig\.toml",
    "go": r"go\.work|main_test\.go",
    "rust": r"build\.rs|nextest\.toml",
    "ruby": r"\.rspec|(?:spec|rails|test)_helper\.rb",
    "php": r"phpunit\.xml(?:\.dist)?",
    "elixir": r"test_helper\.exs",
    "dart": r"dart_test\.yaml",
    "dotnet": r".+\.runsettings",
    "c": r"CTestCustom\.cmake",
}
SETUP = {ecosystem: lazy(pattern) for ecosystem, pattern in _SETUP.items()}
"""A new one of these takes the runner over."""

PARTS = {
    "python": (
        "pyproject.toml#tool/pytest",
        "setup.cfg#tool:pytest",
        "tox.ini#pytest",
        "pytest.py",
        "unittest.py",
    ),
    "javascript": ("package.json#jest", "package.json#mocha", "package.json#ava"),
    "rust": ("Cargo.toml#test", "Cargo.toml#lib/test", ".cargo/config.toml", ".cargo/config"),
}
"""Beside the tests or above them. The rest of such a file, as its dependencies, is the work."""

TASK_FILES = {
    "just": ("justfile", "Justfile", ".justfile"),
    "task": ("Taskfile.yml", "Taskfile.yaml"),
    "rake": ("Rakefile",),
    "invoke": ("tasks.py",),
    "poe": ("pyproject.toml#tool/poe",),
    "tox": ("tox.ini", "tox.toml", "pyproject.toml#tool/tox"),
    "mise": ("mise.toml", ".mise.toml"),
    "composer": ("composer.json#scripts",),
    **dict.fromkeys(("mvn", "mvnw"), ("pom.xml",)),
    **dict.fromkeys(("gradle", "gradlew"), ("build.gradle", "build.gradle.kts")),
}
"""Where other task runners keep their recipes."""

MANIFEST = lazy(
    r"pyproject\.toml|setup\.cfg|package\.json|composer\.json|Cargo\.toml|go\.(?:mod|sum)|Gemfile|"
    r"requirements.*\.txt|.+[.-]lock(?:\.\w+)?|.+\.[cf]sproj"
)
"""What says how the project is built, and what from. Only a runner's own part of it is oracle."""

_NOT_RUN = (".md", ".rst", ".log", ".pyc")
_MATERIAL = lazy(r"(?i)(?:test_?)?fixtures?|test_?data|goldens?|expected|snap|approved")
_WHOLE_NAMES = lazy(r"(?i)(?:run[_-]?)?(?:tests?|checks?)|verify|(?:test[_-]?)?cases")
_FOLDERS = lazy(r"(?:^|/)__snapshots__/|(?:^|/)t/[^/]+\.t$")
_VARIABLE = lazy(r"(?:export\s+)?([\w.]+)\s*[:?+]{0,2}=\s*(.*)")
_REFERENCE = lazy(r"\$\$|\$[({](\w+)[)}]")
_RULE = lazy(r"([^\s:=#][^:=#]*)::?([^;#]*)(?:;(.*))?")
_LONGEST_MAKE_LINE = 100_000


def is_test(path: str) -> bool:
    """Whether a runner would take it for a test, or it lies among tests."""
    is_named_so = is_test_file(path) or fnmatch(posixpath.basename(path), "test*.py")
    return is_named_so and not path.endswith(_NOT_RUN)


def is_test_material(path: str) -> bool:
    """Whether its name says that it is a test, a check, a fixture or expected output."""
    *folders, name = path.split("/")
    stem = name.partition(".")[0]
    # One word of a source file's name, as in `golden_ratio.py`, says nothing.
    words = [stem] if extension(name) in LANGUAGES else [stem, *re.split(r"[._-]", name)]
    if is_test(path) or _WHOLE_NAMES.fullmatch(stem) or _FOLDERS.search(path):
        return True
    return any(map(_MATERIAL.fullmatch, (*folders, *words)))


def make_includes(text: str) -> list[str]:
    return [name for line in re.findall(r"(?m)^[-s]?include (.*)", text) for name in line.split()]


def make_recipes(text: str, targets: Sequence[str]) -> list[str]:
    """The recipes that make would run for the targets (or the first) and their prerequisites."""
    variables = {"MAKE": "make", "CURDIR": "."}
    rules: dict[str, tuple[list[str], list[str]]] = {}
    current: list[str] = []

    def expanded(line: str) -> str:
        line = _REFERENCE.sub(
            lambda it: variables.get(it[1], f"${it[1] or ''}"), line[:_LONGEST_MAKE_LINE]
        )
        return line[:_LONGEST_MAKE_LINE]

    for line in text.replace("\r\n", "\n").replace("\\\n", " ").splitlines():
        if line.startswith("\t"):
            for name in current:
                rules[name][1].append(line)
        elif found := _VARIABLE.fullmatch(line):
            variables[found[1]] = expanded(found[2])
        elif found := _RULE.match(line):
            current = expanded(found[1]).split()
            for name in current:
                needs, lines = rules.setdefault(name, ([], []))
                needs += expanded(found[2]).split()
                lines += [found[3]] if found[3] else []
    first = [name for name in rules if not name.startswith(".")][:1]
    waiting = list(targets or variables.get(".DEFAULT_GOAL", "").split() or first)
    wanted: list[str] = []
    while waiting:
        needs, lines = rules.pop(name := waiting.pop(), ([], []))
        waiting += needs
        for line in lines:
            line = line.replace("$<", " ".join(needs[:1])).replace("$^", " ".join(needs))
            wanted.append(expanded(line.replace("$@", name)).lstrip("\t @+-"))
    return wanted
