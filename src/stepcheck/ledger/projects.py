"""Names the project, whose records a shared ledger keeps apart from the others'."""

import os
import re
from pathlib import Path

from stepcheck.ledger.model import LedgerError
from stepcheck.settings.files import Table


def project_name(root: Path, settings: Table) -> str:
    if variable := os.environ.get("STEPCHECK_PROJECT", "").strip():
        return variable
    if "project" in settings:
        name = settings.values["project"]
        if not isinstance(name, str) or not name.strip():
            raise LedgerError(
                f"{settings.place('project')} is not a name", 'write project = "shop"'
            )
        return name.strip()
    return _normalised(_origin(root)) or str(root)


def _origin(root: Path) -> str:
    import subprocess

    if not (root / ".git").exists():
        return ""
    # Named outright, so that git reads it whoever owns the folder, and whatever GIT_DIR says.
    words = ["git", f"--git-dir={root / '.git'}", "config", "--get", "remote.origin.url"]
    try:
        done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, timeout=10)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    remote = os.fsdecode(done.stdout).strip()
    return os.path.normpath(root / remote) if remote.startswith(".") else remote


def _normalised(remote: str) -> str:
    """As in `example.com/team/shop`, however the host is reached."""
    found = re.fullmatch(r"[\w+]+://(?:.*@)?(\[.*?\]|[^/:]*)(?::\d*)?(/[^?#]*).*", remote)
    found = found or re.fullmatch(r"(?:[^/]*@)?([^/:]{2,}):(.*)", remote)
    if found:
        remote = f"{found[1]}/{found[2].lstrip('/')}"
        remote = remote.lower() if found[1] else remote
    return remote.rstrip("/").removesuffix(".git")
