"""Keeps an agent of OpenCode 2 within its step.

By default the agent works in a shared service, which no time-out reaches, so a step gives it a
server of its own. That must be stopped as by Ctrl-C: OpenCode takes any other end for a crash, and
resumes the work when the service next starts.
"""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from stepcheck.errors import InputError
from stepcheck.settings import user_file

OWN_SERVER = "--standalone"
"""Version 1 would refuse to start with it."""
_SETTINGS = "OPENCODE_CONFIG_CONTENT"


def refuse_other_server(argv: Sequence[str]) -> None:
    if any(word.partition("=")[0] == "--server" for word in argv):
        help = f"remove it under [agents.opencode] in {user_file()}"
        raise InputError("`--server` would run the agent where a time-out cannot stop it", help)


def variables() -> dict[str, str]:
    """Adds the plug-in that keeps subagents in the foreground to the user's settings."""
    try:
        settings = {**json.loads(os.environ.get(_SETTINGS) or "{}")}
        key = "plugins" if "plugins" in settings else "plugin"
        settings[key] = [*settings.get(key, ()), str(Path(__file__).with_name("opencode_plugin"))]
    except (ValueError, TypeError, RecursionError):
        help = "write it as one JSON object, without comments or trailing commas"
        raise InputError(f"the variable {_SETTINGS} cannot be read", help) from None
    return {_SETTINGS: json.dumps(settings)}
