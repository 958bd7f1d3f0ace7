"""Where Cursor keeps its transcripts."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

_DEEPEST = 8


def discover(project: Path | None) -> Iterator[Path]:
    home = Path(os.environ.get("CURSOR_DATA_DIR") or Path.home() / ".cursor").expanduser()
    for folder in (home / "projects").glob("*/agent-transcripts"):
        if project is None or _is_within(_slug(folder.parent.name), project):
            paths = (*folder.glob("*.jsonl"), *folder.glob("*/*.jsonl"))
            yield from (p for p in paths if p.parent.name != "subagents" and _has_messages(p))


def is_subagent_file(path: Path) -> bool:
    """Nothing ties it to a call of its parent's, where it stands as a gap."""
    session = path.parent.parent
    return path.parent.name == "subagents" and (session / f"{session.name}.jsonl").is_file()


def _slug(path: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", path.lower()).strip("-")


def _is_within(slug: str, folder: Path, depth: int = 0) -> bool:
    """`app-v2` and `app/v2` get one slug, and the files name no folder, so the disk decides."""
    own = _slug(str(folder))
    if slug == own:
        return True
    if depth == _DEEPEST or (own and not slug.startswith(f"{own}-")):
        return False
    try:
        children = [child for child in folder.iterdir() if _slug(child.name) and child.is_dir()]
    except OSError:
        return False
    return any(_is_within(slug, child, depth + 1) for child in children)


def _has_messages(path: Path) -> bool:
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return b'"role"' in file.read(4_096)
    except OSError:
        return False
