"""Files on this machine. A path is data: nothing in it is expanded."""

import os
import stat

from stepcheck._util.canonical_json import as_text
from stepcheck._util.text import decoded
from stepcheck.errors import cause_of
from stepcheck.flows.calls import Outcome
from stepcheck.flows.providers.calls import Call, failed, seen, succeeded
from stepcheck.flows.providers.files.changes import Change
from stepcheck.flows.providers.files.contents import (
    HaltedError,
    Hashed,
    UnfitError,
    chunks,
    go_on,
    mode_of,
    summary,
)
from stepcheck.flows.providers.texts import search

_CHANGES = {each.__name__: each for each in (Change.write, Change.copy, Change.move, Change.delete)}


class FilesProvider:
    def perform(self, call: Call) -> Outcome:
        operation, name = call.action.removeprefix("files."), call.args["path"]
        to = call.args.get("to", "")
        task = f"{operation} {name}{' to ' * bool(to)}{to}"
        if "\0" in task:
            return failed(f"cannot {operation} a path that holds a NUL character", sent=False)
        change = Change(call)
        try:
            go_on(call)
            if operation == "check":
                return _check(call, name)
            if operation == "read":
                content = summary(call, chunks(call, name), always_text=True)
                return succeeded({"path": name, **content})
            return succeeded(_CHANGES[operation](change))
        except UnfitError as error:
            return failed(str(error), sent=change.has_acted)
        except OSError as error:
            message = f"cannot {task}: {cause_of(error)}"
            if isinstance(error, FileNotFoundError) and operation != "write":
                if not os.path.exists(call.folder / name):  # noqa: PTH110  (this never raises)
                    message = _absence(call, name)
            return failed(message, retryable=True, sent=change.has_acted)
        except HaltedError:
            if call.stop.is_set():
                return Outcome("lost", message=f"stopped before it could {task}", sent=False)
            message = f"could not {task} by the deadline"
            if operation == "check":
                return failed(message, sent=False)
            return Outcome("timedOut", message=message, sent=False)

    def close(self) -> None:
        pass


def _check(call: Call, name: str) -> Outcome:
    args, path = call.args, call.folder / name
    mode, wants_absent = mode_of(path), args.get("absent", False)
    if mode is None:
        return seen(wants_absent and not path.is_symlink(), _absence(call, name))
    if wants_absent or not args.keys() & {"contains", "sha256"}:
        return seen(not wants_absent, f"{name} exists")
    if stat.S_ISDIR(mode):
        return seen(False, f"{name} is a folder, not a file")
    hashed, findings = Hashed(chunks(call, name)), []
    if "contains" in args:
        findings.append(search(decoded(hashed), as_text(args["contains"])))
    if "sha256" in args:
        digest = hashed.digest()
        is_same = digest == args["sha256"].lower().removeprefix("sha256:")
        findings.append((is_same, f"has the sha256 {digest}"))
    holds = all(found for found, _ in findings)
    words = " and ".join(words for found, words in findings if found == holds)
    return seen(holds, f"{name} {words}")


def _absence(call: Call, name: str) -> str:
    is_link = (call.folder / name).is_symlink()
    return f"{name} is a link that leads nowhere" if is_link else f"{name} does not exist"
