"""Decides which checks an edit could affect. Prose, comments and layout affect none."""

import posixpath
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from stepcheck.record.actions import FileEdit, Mode
from stepcheck.runs.facts import Reach
from stepcheck.runs.languages import (
    DATA_FILES,
    LANGUAGES,
    Language,
    inside_block_comment,
    same_code,
)
from stepcheck.runs.model import CHECKS, Kind

NOTHING = Reach()
PERHAPS = Reach(possible=CHECKS)

_PROSE = frozenset(
    "md mdx mdc markdown rst txt adoc org pdf png jpg jpeg gif svg ico webp log out bak orig tmp "
    "patch diff example sample pyc".split()
)
_PROSE_NAMES = re.compile(
    r"(?i:readme|licen[cs]e|changelog|changes|notice|authors|codeowners|todo|version)$|"
    r"\.(?:git\w+|\w+ignore|editorconfig|coverage|DS_Store)$"
)
_CODE_IN_TXT = re.compile(r"requirements|constraints|CMakeLists")
_ASIDE = re.compile(
    r"(?:^|/)(?:\.(?:git|github|gitlab|claude[\w-]*|codex|gemini|cursor|vscode|idea|changeset)|"
    r"node_modules|__pycache__|\.\w+_cache|\.venv)(?:/|$)"
)
_TEMPORARY = ("/tmp/", "/var/tmp/", "/var/folders/", "/private/", "/dev/")
_LOOSE = re.compile(r"(?:^|/)(?:docs?|examples?|scripts|scratch|te?mp|benchmarks?|dist|build)/")
_TEST_FILE = re.compile(
    r"(?:^|/)(?:tests?|specs?|__tests__|e2e|Tests)/|(?:^|/)(?:test_|conftest)[^/]*$|"
    r"[._-](?:test|spec)s?\.\w+$|(?:Tests?|Spec|IT)\.\w+$"
)
_SETTINGS = frozenset("json jsonc toml yaml yml ini cfg xml gradle mod csproj cmake txt".split())
_VERSION_LINE = re.compile(r"""(?im)^[ \t]*["'_<]{0,2}(?:version|description)\b.*$""")
_LINE_COMMENT_SUBSTITUTION = re.compile(r"s(\W)\^?\s*(?:#|\\?/\\?/) [^\n]*\1\s*(?:#|\\?/\\?/) ")


def absolute(path: str, cwd: str) -> str:
    path = path.replace("\\", "/")
    if not (path.startswith(("/", "~", "$")) or path[1:3] == ":/"):
        path = posixpath.join(cwd.replace("\\", "/"), path)
    return posixpath.normpath(path)


def relative(path: str, root: str) -> str:
    return path.removeprefix(f"{root}/") if root else path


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
    if (syntax := language or DATA_FILES.get(suffix)) and _keeps_meaning(edit, before, syntax):
        return NOTHING
    elsewhere = bool(root) and path.startswith(("/", "~"))
    if elsewhere or "$" in path or _LOOSE.search(path.partition("src/")[0]):
        return PERHAPS
    if language is None:
        if suffix in _SETTINGS and edit.mode is not Mode.DELETE:
            return Reach(frozenset({Kind.TESTS}), CHECKS)
        return PERHAPS if suffix or edit.mode is not Mode.DELETE else NOTHING
    if is_test_file(path):
        return Reach(frozenset({Kind.TESTS, Kind.LINT}), frozenset({Kind.TYPECHECK}), language[0])
    return Reach(CHECKS, CHECKS, language.ecosystem)


def _is_aside(path: str) -> bool:
    name = path.rpartition("/")[2]
    if path.startswith(_TEMPORARY) or _ASIDE.search(path) or _PROSE_NAMES.match(name):
        return True
    return extension(name) in _PROSE and not _CODE_IN_TXT.match(name)


def _matches(path: str, pattern: str) -> bool:
    """As in .gitignore, roughly: at any depth, and a folder covers what is in it."""
    pattern = pattern.removeprefix("./").strip("/").replace("**/", "*")
    forms = (pattern, f"{pattern}/*", f"*/{pattern}", f"*/{pattern}/*")
    return any(fnmatchcase(path, form) for form in forms)


def _keeps_meaning(edit: FileEdit, before: str | None, language: Language) -> bool:
    if edit.new is None:
        return False
    if edit.mode is Mode.SCRIPT:
        return bool(_LINE_COMMENT_SUBSTITUTION.match(edit.new[:400]))
    old = {Mode.WRITE: before, Mode.APPEND: ""}.get(edit.mode, edit.old)
    if old is None:
        return False
    new = edit.new
    if not language.ecosystem:
        old, new = _VERSION_LINE.sub("", old), _VERSION_LINE.sub("", new)
    if same_code(old, new, language):
        return True
    if edit.mode is not Mode.REPLACE or not before or not old:
        return False
    start = before.find(old)
    if start > 0:  # the fragment may begin in the middle of a line comment
        lead = before[before.rfind("\n", 0, start) + 1 : start]
        if lead and same_code(lead + old, lead + new, language):
            return True
    return inside_block_comment(before, old, language)
