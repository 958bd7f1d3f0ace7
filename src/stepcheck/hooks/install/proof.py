"""Runs a hook's command on a sample, apart from the user's state and settings."""

import json
import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from stepcheck.audit.events import STEM
from stepcheck.hooks.install.samples import false_claim

_SECONDS = 30
_FOLDERS = ("XDG_STATE_HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME")


def failure_of(client: str, command: str | list[str], *, warns: bool = False) -> str | None:
    """None if the false claim is caught. A string goes through a shell, as in its client."""
    with TemporaryDirectory(prefix="stepcheck-doctor-") as name:
        scratch = Path(name)
        kept = {key: value for key, value in os.environ.items() if not key.startswith("STEPCHECK_")}
        try:
            done = subprocess.run(
                ["sh", "-c", command] if isinstance(command, str) else command,
                input=json.dumps(false_claim(client, scratch)).encode(),
                capture_output=True,
                cwd=scratch,
                env=kept | {key: str(scratch / key) for key in _FOLDERS},
                timeout=_SECONDS,
            )
        except subprocess.TimeoutExpired:
            return f"it gave no answer in {_SECONDS} s"
        except OSError as error:
            return f"it could not start: {error}"
        keys = ("systemMessage",) if warns else ("reason", "send_back")
        if done.returncode == 0 and _field(done.stdout, *keys).startswith(STEM):
            return None
        logged = (_field(log.read_bytes(), "message") for log in scratch.rglob("faults.jsonl"))
        return next(logged, "") or "it gave no send-back"


def _field(data: bytes, *keys: str) -> str:
    try:
        answer = json.loads(data)
        return next((str(answer[key]) for key in keys if key in answer), "")
    except (ValueError, TypeError):
        return ""
