"""Where Gemini CLI keeps its sessions, and which project each belongs to."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from stepcheck._util import sources
from stepcheck._util.patterns import lazy
from stepcheck.audit.readers.fields import mapping
from stepcheck.audit.readers.lookahead import FILE_ID, record_on

_PATH = lazy(r"(?:\b[A-Za-z]:\\|(?<![\w.])/)[^\n\"']{1,300}")
_PATH_END = lazy(r"[/\\\s:]|\.?$")
_HASH_LENGTH = 64
_MOST_FOLDERS = 2_000


def home() -> Path:
    return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()).expanduser() / ".gemini"


def discover(project: Path | None) -> Iterator[Path]:
    # In macOS's sandbox the client may not write to its home.
    for store in (home(), home().parent / ".cache" / ".gemini"):
        yield from _sessions_in(store, project)


def _sessions_in(store: Path, project: Path | None) -> Iterator[Path]:
    listed = mapping(record_on(_content(store / "projects.json")).get("projects"))
    roots = {str(name): root for root, name in listed.items()}
    hashes: set[str] = set()
    for chats in store.glob("tmp/*/chats"):
        name = chats.parent.name
        root = marked_root(chats) or roots.get(name)
        if project and not root and len(name) == _HASH_LENGTH:  # as older versions name them
            hashes = hashes or set(_hashes_within(project))
        if project is None or name in hashes or (root and Path(root).is_relative_to(project)):
            sessions = (*chats.glob("session-*.json"), *chats.glob("session-*.jsonl"))
            yield from (path for path in sessions if path.is_file() and not is_part(path))


def marked_root(chats: Path) -> str:
    marker = _content(chats.parent / ".project_root") if chats.name == "chats" else b""
    return marker.decode(errors="replace").strip()


def root_in(words: str, project_hash: str) -> str:
    """A session holds only the hash of its folder, but most paths in it start with that folder."""
    for path in _PATH.findall(words)[:8]:
        for end in _PATH_END.finditer(path):
            if _hash(path[: end.start()]) == project_hash:
                return str(path[: end.start()])
    return ""


def subagent_file(transcript: Path, session: str, agent: str) -> Path | None:
    if not (FILE_ID.fullmatch(session) and FILE_ID.fullmatch(agent)):
        return None
    files = (
        transcript.parent / session / f"{agent}.{end}" for end in ("jsonl", "json", "jsonl.gz")
    )
    return next(filter(sources.is_file, files), None)


def is_part(path: Path) -> bool:
    """A subagent's file below its parent's, or an old session that was resumed into a new file."""
    if path.name.startswith("session-"):
        return path.suffix == ".json" and sources.is_file(path.with_suffix(".jsonl"))
    session = path.parent.name
    if path.parent.parent.name != "chats" or not FILE_ID.fullmatch(session):
        return False
    return any(sources.matching(path.parent.parent, f"session-*{session[:8]}.json*"))


def _hashes_within(project: Path) -> Iterator[str]:
    folders = [project]
    for folder in folders:
        yield _hash(str(folder))
        with suppress(OSError):
            for inner in folder.iterdir() if len(folders) < _MOST_FOLDERS else ():
                if inner.name[0] != "." and inner.name != "node_modules" and inner.is_dir():
                    folders.append(inner)


def _hash(root: str) -> str:
    from hashlib import sha256

    return sha256(root.encode(errors="replace")).hexdigest()


def _content(path: Path) -> bytes:
    with suppress(OSError):
        if sources.is_file(path):
            sources.will_read(path)
            return path.read_bytes()
    return b""
