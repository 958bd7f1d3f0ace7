"""Where VS Code keeps its chat sessions, and the log of changes from which one is rebuilt."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from stepcheck._util import sources
from stepcheck.audit.events import Gap, Place, Unknown
from stepcheck.audit.readers.fields import Json, mapping, mappings, number, text
from stepcheck.audit.readers.jsonl import unknown
from stepcheck.audit.readers.lookahead import first_document
from stepcheck.audit.readers.transcript_file import TranscriptFile, documents
from stepcheck.audit.readers.vscode.tools import path_of
from stepcheck.errors import InputError

_START, _SET, _PUSH, _DELETE = range(4)
_EDITIONS = ("Code", "Code - Insiders", "VSCodium")


def is_marked(value: object) -> bool:
    """Whether a value, or the first in a list, is or holds a session, be it readable or not."""
    record = mapping(value[0] if isinstance(value, list) and value else value)
    return any(
        "responderUsername" in one
        or ("requests" in one and one.keys() & {"creationDate", "initialLocation"})
        for one in map(mapping, (record, *record.values()))
    )


def _session_in(record: Json) -> Json:
    """The session that a record is, or that it starts the log of; empty for any other."""
    session = mapping(record.get("v")) if record.get("kind") == _START else record
    return session if isinstance(session.get("requests"), list) else {}


def _records(source: TranscriptFile) -> Iterator[tuple[Place, Json] | Gap]:
    for item in documents(source):
        if isinstance(item, Gap):
            yield item
        else:
            values = item[1] if isinstance(item[1], list) else [item[1]]
            yield from ((Place(item[0]), mapping(value)) for value in values)


def sessions(source: TranscriptFile) -> Iterator[tuple[Json, list[Gap | Unknown]]]:
    """Each session as it last stood, with the lines of its log that could not be used."""
    session: Json = {}
    lost: list[Gap | Unknown] = []
    for item in _records(source):
        if isinstance(item, Gap):
            lost.append(item)
        elif started := _session_in(item[1]):
            if session:
                yield session, lost
                lost = []
            session = started
        elif (kind := item[1].get("kind")) not in (_SET, _PUSH, _DELETE):
            lost.append(unknown(item[0], kind, item[1]))
        else:
            try:
                _apply(session, item[1])
            except (LookupError, TypeError, ValueError):
                lost.append(Gap(item[0], "it changes what is not there", damage=True))
    if session:
        yield session, lost


def _apply(session: Json, change: Json) -> None:
    holder: Any = session
    *outer, key = change["k"]
    for step in outer:
        holder = holder[step]
    if change["kind"] != _PUSH:
        holder[key] = change.get("v")
        return
    items = (holder.get(key) if isinstance(holder, dict) else holder[key]) or []
    if (kept := number(change.get("i"))) is not None:
        del items[kept:]
    items += mappings(change.get("v"))
    holder[key] = items


def _workspace(path: Path) -> Path:
    return path.parent.parent.parent if path.parent.name == "transcripts" else path.parent.parent


def folder_of(path: Path | None) -> str:
    """The folder that was open, if the file is still where VS Code wrote it."""
    if path is None or path.parent.name not in ("transcripts", "chatSessions"):
        return ""
    return path_of(text(first_document(_workspace(path) / "workspace.json"), "folder"))


def _session_file(path: Path) -> Path | None:
    """The fullest file of this one's session. A log takes over from a document."""
    if path.parent.name not in ("transcripts", "chatSessions"):
        return None
    files = (_workspace(path) / "chatSessions" / f"{path.stem}{end}" for end in (".jsonl", ".json"))
    return next(filter(sources.is_file, files), None)


def is_repeat(path: Path) -> bool:
    return _session_file(path) not in (None, path)


def session_beside(path: Path | None) -> Json:
    """The chat session that an event transcript was written along with."""
    with suppress(InputError, OSError):
        if path is not None and (file := _session_file(path)):
            with TranscriptFile.open(file) as source:
                return next((session for session, _ in sessions(source)), {})
    return {}


def _user_folders() -> Iterator[Path]:
    home = Path.home()
    settings = {
        "darwin": home / "Library" / "Application Support",
        "win32": Path(os.environ.get("APPDATA") or home / "AppData" / "Roaming"),
    }.get(sys.platform, Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config"))
    yield from (settings / edition / "User" for edition in _EDITIONS)
    yield from home.glob(".vscode-server*/data/User")


def discover(pattern: str, project: Path | None) -> Iterable[Path]:
    for user in _user_folders():
        for path in user.glob(f"workspaceStorage/*/{pattern}"):
            is_wanted = project is None or Path(folder_of(path)).is_relative_to(project)
            if is_wanted and path.suffix in (".json", ".jsonl") and not is_repeat(path):
                yield path
