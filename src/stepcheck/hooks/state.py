"""What hooks must remember: what they have said, and Codex's plan updates.

Unlike the cache, this cannot be worked out again. A remark is claimed by creating a file, which
only one of several parallel hooks can do.
"""

import json
import os
from pathlib import Path
from typing import Any

from stepcheck._util.folders import state_folder
from stepcheck.hooks.storage import digest, private_folder, prune

_KEPT_DAYS = 30
_FORMAT = "v1"


def hooks_folder() -> Path:
    return state_folder() / "hooks" / _FORMAT


def forget_old_sessions() -> None:
    prune(hooks_folder() / "sessions", _KEPT_DAYS)


class SessionState:
    def __init__(self, session: str) -> None:
        self._folder = hooks_folder() / "sessions" / digest(session)

    def claim(self, key: str) -> bool:
        """True for the first caller with this key, and never again."""
        folder = private_folder(self._folder)
        try:
            (folder / digest(key)).touch(0o600, exist_ok=False)
        except FileExistsError:
            return False
        return True

    def offer(self, key: str) -> bool:
        """As `claim`, but true also if it cannot be noted. For what can start no loop."""
        try:
            return self.claim(key)
        except OSError:
            return True

    def has(self, key: str) -> bool:
        return (self._folder / digest(key)).exists()

    def log(self, row: dict[str, Any]) -> None:
        # One appending write keeps parallel lines whole. The newline before it ends a torn one.
        with (private_folder(self._folder) / "plan.jsonl").open("ab", buffering=0) as file:
            file.write(f"\n{json.dumps(row)}\n".encode())
        os.utime(self._folder)

    def logged(self) -> list[dict[str, Any]]:
        path = self._folder / "plan.jsonl"
        rows = []
        for line in path.read_bytes().splitlines() if path.exists() else ():
            try:
                rows += [json.loads(line)] if line else []
            except ValueError:
                continue
        return rows
