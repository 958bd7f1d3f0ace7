"""Tells a link that the user made from one that came with a clone, which may lead anywhere."""

import os
import subprocess
from pathlib import Path

from stepcheck.hooks.install.files import File

_LINK_MODE = "120000"
_SECONDS = 30


def refuse_cloned_link(file: File, root: Path) -> None:
    """Raises if a link that git tracks takes the file out of the project's own files."""
    inside, target = root.resolve(), file.target
    if target.is_relative_to(inside) and not target.is_relative_to(inside / ".git"):
        return
    way = file.path.relative_to(root)
    if any(way.is_relative_to(link.lower()) for link in _tracked_links(root, way.parts[0])):
        cause = f"is led to {target} by a link that came with the repository"
        raise file.fault(cause, "remove the link, or install with --user")


def _tracked_links(root: Path, folder: str) -> list[str]:
    # A repository's settings could name a monitor program, which listing would start.
    git = ["git", "-c", "core.fsmonitor=false", "ls-files", "--stage", "-z", "--recurse-submodules"]
    try:
        listed = subprocess.run(
            [*git, "--", f":(icase){folder}"], cwd=root, capture_output=True, timeout=_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired):  # without git, nothing was cloned
        return []
    rows = os.fsdecode(listed.stdout).split("\0")
    return [row.partition("\t")[2] for row in rows if row.startswith(_LINK_MODE)]
