"""Finds the files that a step is to act on."""

import re
from collections.abc import Collection

from stepcheck._util.patterns import lazy
from stepcheck.audit.work.history import Names, base_name
from stepcheck.audit.work.invalidation import extension
from stepcheck.audit.work.languages import LANGUAGES, is_file_name

_TEST_FILE = lazy(r"(?:\b|_)(?:tests?|specs?)(?:\b|_)|Tests?\.")
_OR_ANOTHER = lazy(r" (?:or|and/or|etc)\b")
_ANY_FILE = lazy(r"(?i)[*?${]|redacted")
_FILE = lazy(r"(?<![\w./*@-])((?:[\w.@-]{1,80}/){0,12}[\w-][\w.-]{0,80}\.([a-z]{1,10}))(?![\w(/*])")
# A name without an extension is a file only as the object, unlike in "test README creation".
_KNOWN_BY_NAME = lazy(
    r"(?:^\w+|\b(?:in|to|and)) (?:the |a |an )?(readme|changelog|dockerfile|makefile|gemfile|"
    r"\.(?:gitignore|dockerignore|editorconfig|env\.example))"
    r"(?=$|[,:]| (?:with|for|and|to|about|entry|section|file)\b| \()"
)
_ONLY_A_MODEL = lazy(
    r"\b(?:like|similar to|as in|per|following|based on|from|see|e\.g\.|match|mirror|using|against|"
    r"according to|described in|listed in|instead of)(?: the)?\W+$"
)
# "Serve robots.txt" and "write totals to out.csv" are done in code that may never spell the name.
_EDITS_BY_HAND = lazy(r"(?:configur|set up|fill|populat|mention|put|tweak|revis|sync|regenerat)")
_AT_RUN_TIME = lazy(
    r"^(?:write|read) .*\b(?:to|from|into) \S+$|^(?:handle|use|allow|expose)\b|"
    r"\b(?:for|of) (?:the |an? )?\S+\.\w+|"
    r"\.\w+ (?:route|endpoint|handler|support|pars\w+|load\w+|export|import|output|generat\w+)\b|"
    r"\b(?:on|at) (?:start\w*|boot|exit|shutdown)\b"
)


def files_in(text: str) -> tuple[str, ...]:
    found = [match for match in _FILE.finditer(text) if is_file_name(match[1])]
    if found and _OR_ANOTHER.match(text, found[-1].end()):
        return ()
    found += _KNOWN_BY_NAME.finditer(text)
    return tuple(match[1] for match in found if not _ONLY_A_MODEL.search(text[: match.start(1)]))


def are_only_handled(files: tuple[str, ...], text: str, *, by_hand: bool) -> bool:
    """Whether they may be the program's input or output, and not the place of the work."""
    if any(extension(path) in (*LANGUAGES, "md", "rst", "mdx", "") for path in files):
        return False
    if any(re.search(rf"\bin (?:the )?{re.escape(path)}", text) for path in files):
        return False
    return not (by_hand or _EDITS_BY_HAND.match(text)) or bool(_AT_RUN_TIME.search(text))


def is_among(path: str, names: Collection[str] | Names) -> bool:
    """Whether a step's file has one of these base names. "readme" stands for `readme.rst`."""
    own = base_name(path)
    endings = ("",) if "." in own else ("", ".md", ".rst", ".txt", ".adoc")
    return own.lstrip(".") in names or any(own + ending in names for ending in endings)


def without_files(text: str) -> str:
    return _FILE.sub("", text)


def may_be_any(path: str) -> bool:
    """A pattern, a variable or a blanked name does not say which file was edited."""
    return bool(_ANY_FILE.search(path))


def are_alike(named: str, edited: str) -> bool:
    """Code, its tests and its page share a name, but none of them stands for another."""
    if extension(named) not in LANGUAGES:
        return extension(edited) not in LANGUAGES
    return extension(edited) in LANGUAGES and holds_tests(named) == holds_tests(edited)


def holds_tests(path: str) -> bool:
    return bool(_TEST_FILE.search(tail(path)))


def tail(path: str) -> str:
    """The folders above say where the project is, not what the file is for."""
    return "/".join(path.split("/")[-2:])
