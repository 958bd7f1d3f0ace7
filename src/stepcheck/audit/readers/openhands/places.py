"""Where OpenHands keeps its conversations: a folder for each, with a file for each event."""

import os
from collections.abc import Iterator
from pathlib import Path

from stepcheck._util.patterns import lazy
from stepcheck.audit.events import Session
from stepcheck.audit.readers.beside import first_document
from stepcheck.audit.readers.fields import mapping, text

_EVENT_FILE = lazy(r"event-(\d{5,9})-[\w-]+\.json")
_V0_EVENT_FILE = lazy(r"(\d{1,9})\.json")
_STATE = "base_state.json"


def event_files(folder: Path) -> list[Path]:
    try:
        names = [path.name for path in folder.iterdir()]
    except OSError:
        return []
    patterns = (_EVENT_FILE, _V0_EVENT_FILE) if folder.name == "events" else (_EVENT_FILE,)
    matches = filter(None, (pattern.fullmatch(name) for pattern in patterns for name in names))
    paths = (folder / name for _, name in sorted((int(match[1]), match[0]) for match in matches))
    return [path for path in paths if path.is_file()]


def is_beside_events(path: Path) -> bool:
    """The conversation's state, or the first generation's cache, which repeats its events."""
    if path.parent.name == "event_cache":
        return (path.parent.parent / "events").is_dir()
    return path.name == _STATE and (path.parent / "events").is_dir()


def session_of(events: Path) -> Session:
    """What the state file beside a folder of events says."""
    state = first_document(events.absolute().parent / _STATE) if events.is_dir() else {}
    cwd = text(mapping(state.get("workspace")), "working_dir")
    model = text(mapping(mapping(state.get("agent")).get("llm")), "model")
    return Session(cwd or None, model=model or None)


def discover(project: Path | None) -> Iterator[Path]:
    home = Path(os.environ.get("OPENHANDS_PERSISTENCE_DIR") or Path.home() / ".openhands")
    conversations = Path(os.environ.get("OPENHANDS_CONVERSATIONS_DIR") or home / "conversations")
    for events in conversations.expanduser().glob("*/events"):
        is_wanted = project is None or Path(session_of(events).cwd or "").is_relative_to(project)
        if is_wanted and event_files(events):
            yield events
