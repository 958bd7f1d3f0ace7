"""`stepcheck hook CLIENT`. It fails open: whatever happens, it exits 0 by its own deadline."""

import _thread  # threading would take longer to import than most hook calls take to run
import json
import os
import sys
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from stepcheck._util.startup import import_msgspec_alone
from stepcheck.errors import InputError
from stepcheck.hooks import CLIENTS, DEFAULT_SECONDS, journal
from stepcheck.hooks.clients.base import BaseClient
from stepcheck.hooks.payload import HookInput, Json, is_from_vs_code, read_payload

_POLL_INTERVAL_S = 0.1  # seconds between looks at a deadline that may be moved


class Deadline:
    """Ends the process with status 0 once `seconds` have passed, unless it is cancelled.

    Its thread can end the process even while the main one is blocked on a read.
    """

    def __init__(self, seconds: float, on_expiry: Callable[[], None]) -> None:
        self.began = time.monotonic()
        self.seconds = seconds
        self._on_expiry = on_expiry
        self._running = _thread.allocate_lock()
        self._running.acquire()
        _thread.start_new_thread(self._wait, ())

    def cancel(self) -> None:
        self._running.release()

    def _wait(self) -> None:
        while not self._running.acquire(timeout=_POLL_INTERVAL_S):
            if time.monotonic() > self.began + self.seconds:
                self._on_expiry()
                os._exit(0)


def run(words: list[str]) -> int:
    name = words[0] if words else ""
    deadline = Deadline(
        DEFAULT_SECONDS, lambda: journal.note_fault(name, "gave up at its deadline")
    )
    try:
        client, mode = _client(name), _mode(words[1:])
        payload = read_payload()
        if name == "claude-code" and (caller := _caller(payload)):
            name, client = caller, _client(caller)
            client.is_borrowed = True
        hook = client.parse(payload)
        journal.note_run(name)
        remark = {} if hook is None else _answer(client, hook, mode, deadline)
        answer = remark | client.acknowledgement()
        # A client that has exited meanwhile loses nothing with a bare acknowledgement.
        if answer and not _say(json.dumps(answer) + "\n") and remark:
            raise InputError("the answer could not be written to standard output")
    except InputError as error:
        journal.note_fault(name, "; ".join(filter(None, (error.message, error.help))))
    except BaseException as error:  # any status but 0 could block the agent
        journal.note_fault(name, f"{type(error).__name__}: {error}")
    finally:
        deadline.cancel()
    return 0


def _caller(payload: Json) -> str | None:
    """Names the client if it is one of those that also run Claude Code's hooks.

    The environment cannot tell: an agent that another has started inherits it.
    """
    if "cursor_version" in payload:
        return "cursor"
    is_cli = "timestamp" in payload and ("stop_reason" in payload or "tool_result" in payload)
    return "copilot" if is_cli or is_from_vs_code(payload) else None


def _say(text: str) -> bool:
    if sys.stdout is None:
        return False
    try:
        sys.stdout.write(text)
        sys.stdout.flush()
    except OSError:
        # Python would try again as it ends, complain, and exit 120.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return False
    return True


def _answer(client: BaseClient, hook: HookInput, mode: str | None, deadline: Deadline) -> Json:
    from stepcheck.hooks.options import HookMode, hook_options
    from stepcheck.settings import Settings

    import_msgspec_alone()
    settings = Settings(Path(hook.cwd or "."))
    options = hook_options(settings, mode)
    if options.mode is HookMode.OFF:
        return {}
    deadline.seconds = options.deadline
    from stepcheck.hooks.respond import respond

    return respond(client, hook, settings, options, deadline.began)


def _client(name: str) -> BaseClient:
    if name not in CLIENTS:
        raise InputError(f"there is no client `{name}`", f"use one of: {', '.join(CLIENTS)}")
    client: BaseClient = import_module(f"stepcheck.hooks.clients.{name.replace('-', '_')}").Client()
    return client


def _mode(words: list[str]) -> str | None:
    """Not by argparse, which is slow to import and exits 2."""
    flag, *values = " ".join(words).replace("=", " ").split() or [""]
    if (flag, len(values)) not in (("", 0), ("--mode", 1)):
        raise InputError(f"unknown arguments: {' '.join(words)}", "see `stepcheck hook --help`")
    return values[0] if values else None
