"""Copilot in VS Code: its chat sessions, as a document or a log, and its event transcripts."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from stepcheck.audit.events import Missing
from stepcheck.audit.readers.fields import inside
from stepcheck.audit.readers.format import Format
from stepcheck.audit.readers.vscode import chat, events, store


def _discover(project: Path | None) -> Iterator[Path]:
    """VS Code also saves a chat in which nothing was asked."""
    found = store.discover("chatSessions/*", project)
    return (path for path in found if store.session_beside(path).get("requests") != [])


FORMATS = (
    Format(
        name="copilot-vscode",
        title="Copilot's chat sessions in VS Code",
        recognises=store.is_marked,
        read=chat.read,
        has_lines=False,
        discover=_discover,
        found_in="~/.config/Code/User/workspaceStorage (XDG_CONFIG_HOME)",
        is_part=store.is_repeat,
    ),
    Format(
        name="copilot-vscode-events",
        title="Copilot's event transcripts in VS Code",
        agent="copilot-vscode",
        recognises=lambda value: "vscodeVersion" in inside(value, "data"),
        line_reader=events.Reader,
        missing=frozenset({Missing.EXIT_CODES, Missing.REFUSALS}),
        discover=partial(store.discover, "GitHub.copilot-chat/transcripts/*"),
        is_part=store.is_repeat,
        found_in="~/.config/Code/User/workspaceStorage (XDG_CONFIG_HOME)",
    ),
)
