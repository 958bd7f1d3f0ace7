"""Where Claude Code keeps its transcripts."""

import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from stepcheck._util import sources
from stepcheck.audit.readers.lookahead import FILE_ID, first_text

_LONGEST_NAME = 200  # a longer folder name is cut there, and gets a hash


def home() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude").expanduser()


def discover(project: Path | None) -> Iterator[Path]:
    root = _composed(str(project or ""))
    name = _folder_name(root)
    # Beyond ASCII, how many dashes a character becomes depends on how it is encoded.
    start = _folder_name(re.split(r"[^\0-\x7f]", root)[0])
    for folder in (home() / "projects").glob(f"{start}*"):
        for path in folder.glob("*.jsonl"):
            # Subagents' files, and stubs with no message, are no sessions.
            cwd = "" if path.name.startswith("agent-") else _composed(first_text(path, "cwd"))
            # `my_app` and `my/app` get the same folder name, so the file has the last word.
            was_moved = folder.name == name and _folder_name(cwd) != name
            if cwd and (project is None or was_moved or Path(cwd).is_relative_to(root)):
                yield path


def _composed(path: str) -> str:
    """macOS may keep an accent apart from its letter, and the client joins the two."""
    return unicodedata.normalize("NFC", path)


def _folder_name(project: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "-", project)[:_LONGEST_NAME]


def subagent_file(transcript: Path, session: str, agent: str) -> Path | None:
    if not FILE_ID.fullmatch(agent):
        return None
    sessions = [transcript.name.partition(".")[0], *FILE_ID.findall(session)[:1]]
    folders = [transcript.parent.joinpath(name, "subagents") for name in dict.fromkeys(sessions)]
    for folder in (*folders, transcript.parent):
        for ending in (".jsonl", ".jsonl.gz"):
            if sources.is_file(path := folder / f"agent-{agent}{ending}") and path != transcript:
                return path
    return None


def is_subagent_file(path: Path) -> bool:
    """Whether it is a subagent's, with the transcript of its parent beside it."""
    if not path.name.startswith("agent-"):
        return False
    if path.parent.name == "subagents":
        folder, session = path.parent.parent.parent, path.parent.parent.name
    else:
        folder, session = path.parent, first_text(path, "agentId") and first_text(path, "sessionId")
    endings = (".jsonl", ".jsonl.gz") if FILE_ID.fullmatch(session) else ()
    return any(sources.is_file(folder / f"{session}{ending}") for ending in endings)
