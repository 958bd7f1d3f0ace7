"""Decides which checks an edit could affect. Prose, comments and layout affect none."""

import posixpath
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

from stepcheck._util.patterns import lazy
from stepcheck.audit.commands.model import CHECKS, Kind
from stepcheck.audit.events import FileEdit, Mode
from stepcheck.audit.languages import DATA_FILES, LANGUAGES, extension
from stepcheck.audit.work.cosmetic_edits import keeps_meaning, texts
from stepcheck.audit.work.facts import NOTHING, PERHAPS, Affected

_PROSE = frozenset(
    "md mdx mdc markdown rst txt adoc org pdf png jpg jpeg gif svg ico webp log out bak orig tmp "
    "patch diff example sample pyc exe dll so dylib o class zip gz tar".split()
)
_PROSE_NAMES = lazy(
    r"(?i:readme|licen[cs]e|changelog|changes|notice|authors|codeowners|todo|version)$|"
    r"\.(?:git\w+|\w+ignore|editorconfig|coverage|DS_Store)$"
)
_CODE_IN_TXT = lazy(r"requirements|constraints|CMakeLists")
_HIDDEN_FOLDER = lazy(r"(?:^|/)\.(?!\./|cargo/|mvn/|config/|storybook/)[^/]+/")
"""Agents, editors and tools keep their state in such folders, and checks do not read it."""
_ASIDE = lazy(
    r"(?:^|/)(?:\.(?:git|github|claude|\w+_cache|venv)|node_modules|__pycache__)(?:/|$)|"
    r"(?i:/AppData/Local/Temp/)"
)
_WORKTREE = lazy(r".*worktrees?/[^/]+/")
_TEMPORARY = ("/tmp/", "/var/tmp/", "/var/folders/", "/private/", "/dev/")
_LOOSE = lazy(r"(?:^|/)(?:docs?|examples?|scripts|scratch|te?mp|benchmarks?|dist)/|^build/")
_TEST_FILE = lazy(
    r"(?:^|/)(?:tests?|specs?|__tests__|e2e|Tests)/|(?:^|/)(?:test_|conftest)[^/]*$|"
    r"[._-](?:test|spec)s?\.\w+$|(?:Tests?|Spec|IT)\.\w+$"
)
_SETTINGS = frozenset("json jsonc toml yaml yml ini cfg xml gradle mod csproj cmake txt".split())
_ALSO_CODE = frozenset("sh bash ps1 html css scss tmpl tf".split())
_SCRATCH = lazy(r"(?:debug|scratch|te?mp|repro|try)[_-][\w-]+\.\w+|(?:scratch|repro)\.\w+")
_NO_PART = lazy(r"[$~]|worktree|(?:^|/)(?:cmake-)?(?:_?build|out|target)(?:[/_-]|$)")
_SOURCE_FOLDER = lazy(r"(?:src|lib|app|pkg|internal|Sources)/")


@lru_cache(maxsize=256)
def absolute(path: str, cwd: str) -> str:
    path = path.replace("\\", "/")
    if not (path.startswith(("/", "~", "$")) or path[1:3] == ":/"):
        path = posixpath.join(cwd.replace("\\", "/"), path)
    return posixpath.normpath(path)


def relative(path: str, root: str) -> str:
    return path.removeprefix(f"{root}/") if root else path


def is_temporary(path: str) -> bool:
    return f"{path}/".startswith(_TEMPORARY)


def is_part(folder: str, root: str) -> bool:
    """Whether a folder has code of its own, unlike the root or a copy or a build of it."""
    path = relative(folder, root)
    return folder != root and not is_temporary(path) and not _NO_PART.search(path)


@lru_cache(maxsize=256)
def is_test_file(path: str) -> bool:
    return bool(_TEST_FILE.search(path[-300:]))


def is_code(path: str) -> bool:
    """Whether a file is source or a test, and no scratch file."""
    is_source = extension(path) in LANGUAGES or extension(path) in _ALSO_CODE
    return is_source and not _SCRATCH.fullmatch(path)


def is_scratch(path: str) -> bool:
    """Whether a file is temporary, or a tool's own state, and so no part of the work."""
    if is_temporary(path) or _ASIDE.search(path.replace(".github", "")):
        return "worktree" not in path or is_temporary(path)
    return path.startswith(("~", "$"))


def affected_by(
    edit: FileEdit, before: str | None, root: str, ignored: Sequence[str], *, is_new: bool = False
) -> Affected:
    """The checks that an edit could affect.

    `edit.path` is absolute where the record allows; `root` is the project's folder.
    """
    path = relative(edit.path, root)
    if "worktree" in path and _HIDDEN_FOLDER.search(path) and (copy := _WORKTREE.match(path)):
        path = path[copy.end() :]
    if _is_aside(path) or any(_matches(path, pattern) for pattern in ignored):
        return NOTHING
    name, suffix = path.rpartition("/")[2], extension(path)
    language = LANGUAGES.get(suffix)
    if (syntax := language or DATA_FILES.get(suffix)) and keeps_meaning(edit, before, syntax):
        return NOTHING
    is_elsewhere = (bool(root) and path.startswith(("/", "~"))) or "$" in path
    if is_elsewhere or _HIDDEN_FOLDER.search(path):
        return PERHAPS if language or affected_by_config(name) else NOTHING
    if _LOOSE.search(path.partition("src/")[0]):
        return PERHAPS if language else _PERHAPS_TESTS
    if (
        affected := _affected_by_section(name, edit, before) or affected_by_config(name)
    ) is not None:
        return affected if affected.possible else NOTHING
    if _SCRATCH.fullmatch(path):
        return PERHAPS
    if language is None:
        return _affected_by_other_file(edit, path, is_new=is_new)
    if is_test_file(path):
        return Affected(_TESTS | _LINT, _TESTS | _LINT | _TYPES, language.ecosystem)
    return Affected(CHECKS, CHECKS, language.ecosystem)


def _affected_by_other_file(edit: FileEdit, path: str, *, is_new: bool) -> Affected:
    """For a file that is neither source nor a tool's configuration."""
    suffix = extension(path)
    if edit.mode is Mode.DELETE and not _SOURCE_FOLDER.match(path):
        # It is mostly what a build or a run left behind.
        return _PERHAPS_TESTS if suffix in _SETTINGS or is_test_file(path) else NOTHING
    if suffix not in _SETTINGS or edit.mode is Mode.DELETE:
        return PERHAPS
    is_output = edit.mode is not Mode.SCRIPT and edit.new is None
    is_beside_code = "/" not in path or _SOURCE_FOLDER.match(path) or is_test_file(path)
    # A new file changes nothing until some code reads it.
    is_read = is_beside_code and not (is_output or is_new)
    return Affected(_TESTS, _TESTS) if is_read else _PERHAPS_TESTS


def _affected_by_section(name: str, edit: FileEdit, before: str | None) -> Affected | None:
    """For an edit of a file that many tools share, if it lies in one linter's or checker's part."""
    if name not in _SHARED_FILES or edit.mode is Mode.WRITE or not (pair := texts(edit, before)):
        return None
    old, new = pair
    start = before.find(old) if before and old else -1
    lead = before[:start] if before and start >= 0 else ""
    kinds: set[Kind | None] = set()
    for text, other in ((old, new), (new, old)):
        section = (_SECTION.findall(lead) or [""])[-1]
        for line in text.split("\n"):
            section = (_SECTION.findall(line) or [section])[-1]
            if line.strip() and line not in other.split("\n"):
                owner = line.partition(":")[0] if name == "package.json" else section
                kinds.add(next((kind for tool, kind in _OWNERS if tool.search(owner)), None))
    found = frozenset(filter(None, kinds))
    return Affected(found, found) if kinds and None not in kinds else None


@lru_cache(maxsize=256)
def _is_aside(path: str) -> bool:
    name = path.rpartition("/")[2]
    if is_temporary(path) or _ASIDE.search(path) or _PROSE_NAMES.match(name):
        return True
    return extension(name) in _PROSE and not _CODE_IN_TXT.match(name)


def _matches(path: str, pattern: str) -> bool:
    """As in .gitignore, roughly: at any depth, and a folder covers what is in it."""
    pattern = pattern.removeprefix("./").strip("/").replace("**/", "*")
    forms = (pattern, f"{pattern}/*", f"*/{pattern}", f"*/{pattern}/*")
    return any(fnmatchcase(path, form) for form in forms)


_TESTS, _LINT = frozenset({Kind.TESTS}), frozenset({Kind.LINT})
_TYPES = frozenset({Kind.TYPECHECK})
_COMPILING = frozenset({Kind.TESTS, Kind.BUILD})
_PERHAPS_TESTS = Affected(possible=_TESTS)
_SHARED_FILES = ("pyproject.toml", "setup.cfg", "tox.ini", "Cargo.toml", "package.json")
_SECTION = lazy(r"(?m)^\[+([\w.:\"-]+)\]")
_OWNERS = (
    (lazy(r"ruff|black|isort|flake8|lint|bandit|codespell|pycodestyle|prettier|format"), Kind.LINT),
    (lazy(r"mypy|pyright|\bty\b|pyrefly|type-?check"), Kind.TYPECHECK),
)

_ROWS: tuple[tuple[str, Affected], ...] = (
    (
        r"\.?(?:eslint|stylelint|golangci|rubocop|swiftlint|credo|ruff|clippy|biome|oxlint|flake8|"
        r"pylint)(?:rc)?(?:\.config)?(?:\.(?:[cm]?js|jsonc?|ya?ml|toml))?|\.credo\.exs",
        Affected(_LINT, _LINT),
    ),
    (
        r"\.?(?:prettier|rustfmt|clang-format|markdownlint)(?:rc)?(?:\..+)?",
        Affected(possible=_LINT),
    ),
    (r"\.?mypy\.ini|pyrightconfig\.json", Affected(_TYPES, _TYPES, "python")),
    (r"[tj]sconfig.*\.json", Affected(_TYPES | {Kind.BUILD}, CHECKS, "javascript")),
    (r"package\.json", Affected(_TESTS, CHECKS, "javascript")),
    (r"pyproject\.toml|setup\.cfg|(?:tox|pytest)\.ini", Affected(_TESTS, CHECKS, "python")),
    (r"Cargo\.toml", Affected(_COMPILING, CHECKS, "rust")),
    (r"go\.mod", Affected(_COMPILING, CHECKS, "go")),
    (r"pom\.xml|.+\.gradle", Affected(_COMPILING, CHECKS, "jvm")),
    (r"CMakeLists\.txt|meson\.build", Affected(_COMPILING, CHECKS, "c")),
    (r".+\.[cf]sproj", Affected(_COMPILING, CHECKS, "dotnet")),
    (
        r"\.(?:gitlab-ci|travis|pre-commit-config|readthedocs|goreleaser|mcp)\.\w+|"
        r"\.?(?:codecov|renovate|dependabot|lefthook|stepcheck)\.(?:ya?ml|json|toml)|"
        r"(?:coverage|junit)\.(?:xml|json)",
        Affected(),
    ),
    (
        r"(?:docker-)?compose.*\.ya?ml|(?:mkdocs|openapi|swagger|vercel|netlify|fly|render|Chart|"
        r"values)\.(?:ya?ml|json|toml)",
        _PERHAPS_TESTS,
    ),
    (r"(?:Docker|Container)file.*", Affected(possible=CHECKS, ecosystem="docker")),
    (r".+-lock\.(?:json|yaml)|(?:Taskfile|\.?mise)\.(?:ya?ml|toml)", PERHAPS),
)
_NAMES = tuple((lazy(pattern), affected) for pattern, affected in _ROWS)


@lru_cache(maxsize=256)
def affected_by_config(name: str) -> Affected | None:
    return next((affected for pattern, affected in _NAMES if pattern.fullmatch(name[-100:])), None)
