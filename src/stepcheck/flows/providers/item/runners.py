"""The conventions of test runners: the files that set each up, and the names that tests have."""

import posixpath
import re
from fnmatch import fnmatch

from stepcheck._util.patterns import lazy
from stepcheck.audit.work.invalidation import extension, is_test_file
from stepcheck.audit.work.languages import LANGUAGES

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
