"""Decides which checks an edit could affect. Prose, comments and layout affect none."""

import posixpath
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

from stepcheck._util.patterns import lazy
from stepcheck.audit.actions import FileEdit, Mode
from stepcheck.audit.commands.model import CHECKS, Kind
from stepcheck.audit.work.configs import config_reach
from stepcheck.audit.work.cosmetic_edits import keeps_meaning
from stepcheck.audit.work.facts import Reach
from stepcheck.audit.work.languages import DATA_FILES, LANGUAGES

NOTHING = Reach()
PERHAPS = Reach(possible=CHECKS)

_PROSE = frozenset(
    "md mdx mdc markdown rst txt adoc org pdf png jpg jpeg gif svg ico webp log out bak orig tmp "
    "patch diff example sample pyc".split()
)
_PROSE_NAMES = lazy(
    r"(?i:readme|licen[cs]e|changelog|changes|notice|authors|codeowners|todo|version)$|"
    r"\.(?:git\w+|\w+ignore|editorconfig|coverage|DS_Store)$"
)
_CODE_IN_TXT = lazy(r"requirements|constraints|CMakeLists")
_ASIDE = lazy(
    r"(?:^|/)(?:\.(?:git|github|gitlab|claude[\w-]*|codex|gemini|cursor|vscode|idea|changeset|circleci)|"
    r"node_modules|__pycache__|\.\w+_cache|\.venv)(?:/|$)"
)
_TEMPORARY = ("/tmp/", "/var/tmp/", "/var/folders/", "/private/", "/dev/")
_LOOSE = lazy(r"(?:^|/)(?:docs?|examples?|scripts|scratch|te?mp|benchmarks?|dist)/|^build/")
_TEST_FILE = lazy(
    r"(?:^|/)(?:tests?|specs?|__tests__|e2e|Tests)/|(?:^|/)(?:test_|conftest)[^/]*$|"
    r"[._-](?:test|spec)s?\.\w+$|(?:Tests?|Spec|IT)\.\w+$"
)
_SETTINGS = frozenset("json jsonc toml yaml yml ini cfg xml gradle mod csproj cmake txt".split())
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


def extension(path: str) -> str:
    name = path.rpartition("/")[2]
    return name.rpartition(".")[2].lower() if "." in name else ""


def reach_of(edit: FileEdit, before: str | None, root: str, ignored: Sequence[str]) -> Reach:
    """`edit.path` is absolute where the record allows; `root` is the project's folder."""
    path = relative(edit.path, root)
    if _is_aside(path) or any(_matches(path, pattern) for pattern in ignored):
        return NOTHING
    suffix = extension(path)
    language = LANGUAGES.get(suffix)
    if (syntax := language or DATA_FILES.get(suffix)) and keeps_meaning(edit, before, syntax):
        return NOTHING
    elsewhere = bool(root) and path.startswith(("/", "~"))
    if elsewhere or "$" in path or _LOOSE.search(path.partition("src/")[0]):
        return PERHAPS
    if (reach := config_reach(path.rpartition("/")[2])) is not None:
        return reach if reach.possible else NOTHING
    if _SCRATCH.fullmatch(path):
        return PERHAPS
    if language is None:
        if edit.mode is Mode.DELETE:  # mostly what a build or a run left behind
            return PERHAPS if suffix or _SOURCE_FOLDER.match(path) else NOTHING
        is_output = edit.mode is not Mode.SCRIPT and edit.new is None
        is_setting = suffix in _SETTINGS and not is_output
        return Reach(frozenset({Kind.TESTS}), CHECKS) if is_setting else PERHAPS
    if is_test_file(path):
        return Reach(frozenset({Kind.TESTS, Kind.LINT}), frozenset({Kind.TYPECHECK}), language[0])
    return Reach(CHECKS, CHECKS, language.ecosystem)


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
