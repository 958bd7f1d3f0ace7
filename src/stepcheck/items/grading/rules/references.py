"""Paths, commands and ids that a text leans on and the source does not hold, by whole tokens."""

import re
from collections.abc import Iterator
from itertools import pairwise

from stepcheck._language.english import NOT_OPENERS, stems
from stepcheck._language.stems import stem
from stepcheck.items.grading.rules import names

URL = re.compile(r"\b(?:https?://|www\.)[^\s<>`\"']+", re.IGNORECASE)
_TOKEN = re.compile(r"""[^\s"'`“”‘’()\[\]{}<>,;=*]+""")
_ROOTED = re.compile(r"\.{1,2}/|~/|[a-z]:/|/[^/]+/|\.\w[^/]*/")
_CODE = re.compile(r"`([^`]+)`")
_ACTION_ID = re.compile(r"\bactions?(?: id)?:? `?(\w+(?:-\w+){2,})", re.IGNORECASE)
_DECISIONS = re.compile(r"\bdecisions?[ -]((?:#?\d{1,4}\b(?:, and |, | and | or )?)+)", re.I)
_DEEPEST_PATH = 32


def tokens(text: str) -> list[str]:
    trimmed = (token.rstrip(".:!?") for token in _TOKEN.findall(URL.sub(" ", text)))
    return [token for token in trimmed if token]


def is_path(token: str) -> bool:
    path = re.sub(r":\d{1,6}$", "", token.casefold().replace("\\", "/"))
    name, _, extension = path.rpartition("/")[2].rpartition(".")
    if (name and extension in names.EXTENSIONS) or _ROOTED.match(path):
        return True
    is_folder = path.endswith("/") and path[0].isalpha()
    is_under_folder = "/" in path and path.partition("/")[0] in names.FOLDERS
    return is_folder or is_under_folder or token.count("\\") > 1


def _canonical(token: str) -> str:
    path = re.sub(r":\d{1,6}$", "", token.casefold().replace("\\", "/"))
    return path.removeprefix("./").rstrip("/")


def unsourced(text: str, source: str) -> list[str]:
    paths, commands = list(filter(is_path, tokens(text))), list(_commands(text))
    if not (paths or commands or _ACTION_ID.search(text) or _DECISIONS.search(text)):
        return []  # a plan's source is long, and is read for each step
    said = [_canonical(token) for token in tokens(source)]
    known = {part for token in said for part in _with_its_ends(token)}
    found = [path for path in paths if not _has_path(known, path)]
    found += [name for name in _ACTION_ID.findall(text) if name.casefold() not in known]
    decided = {
        number.lstrip("0")
        for nearby in re.findall(r"decision(?=(.{0,40}\d{0,4}))", " ".join(said))
        for number in re.findall(r"\d+", nearby)
    }
    for listed in _DECISIONS.findall(text):
        found += [
            f"Decision {n}" for n in re.findall(r"\d+", listed) if n.lstrip("0") not in decided
        ]
    pairs, vocabulary = set(pairwise(said)), known | stems(source)
    for command, is_marked in commands:
        head = [_canonical(word) for word in command]
        if is_marked and len(head) > 1:
            is_sourced = (head[0], head[1]) in pairs
        else:
            is_sourced = all(word in vocabulary or stem(word) in vocabulary for word in head)
        if not is_sourced:
            found.append(" ".join(command))
    return list(dict.fromkeys(found))


def _with_its_ends(path: str) -> Iterator[str]:
    """A sourced path vouches for its folders and for its own name."""
    yield path
    parts = path.split("/")
    if len(parts) <= _DEEPEST_PATH:
        for cut in range(1, len(parts)):
            yield from ("/".join(parts[:cut]), "/".join(parts[cut:]))


def _has_path(known: set[str], token: str) -> bool:
    path = _canonical(token)
    folder, _, name = path.rpartition("/")
    if path == "readme.md" and "readme" in known:
        return True
    return path in known or (folder in known and name in known)


def _commands(text: str) -> Iterator[tuple[list[str], bool]]:
    """Each program with its first subcommand, and whether it is surely a command."""
    for code in _CODE.findall(text):
        if (words := tokens(code)) and not is_path(words[0]) and words[0][0].isalpha():
            yield _head(words), True
    words = tokens(_CODE.sub(" the ", text))
    for at, word in enumerate(words):
        if word == "git":  # any repository has it
            continue
        if word in names.PROGRAMS:
            yield (
                _head(words[at : at + 2] if at and words[at - 1].lower() in names.RUNS else [word]),
                False,
            )
        elif word.lower() in names.RUNS and (at == 0 or words[at - 1] in ("and", "then")):
            following = words[at + 1 : at + 3]
            if following and _is_bare(following[0]) and following[0] not in names.NOT_PROGRAMS:
                yield _head(following), False


def _head(words: list[str]) -> list[str]:
    return words[:2] if len(words) > 1 and _is_bare(words[1]) else words[:1]


def _is_bare(word: str) -> bool:
    is_small = word in NOT_OPENERS or word in ("again", "locally", "twice")
    return bool(re.fullmatch(r"[a-z][a-z0-9:_-]*", word)) and not is_small
