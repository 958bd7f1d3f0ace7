"""Tools that no reader knows, such as those of MCP servers, told apart by their names."""

import re
from typing import Literal

from stepcheck.audit.actions import Action, Other, Publish, Shell
from stepcheck.audit.readers.fields import Json, text

_PUBLISHES: dict[str, tuple[Literal["commit", "push", "pr"], ...]] = {
    "create_pull_request": ("pr",),
    "create_merge_request": ("pr",),
    "create_pr": ("pr",),
    "update_pull_request": (),
    "push_files": ("commit", "push"),
    "create_or_update_file": ("commit", "push"),
    "git_commit": ("commit",),
    "git_push": ("push",),
}
_RUNS_OR_WRITES = frozenset(
    "exec execute shell bash terminal command run test tests build compile lint diagnostics eval "
    "repl python write edit patch replace insert rename move apply computer interpreter".split()
)
_SHELLS = frozenset("exec execute shell bash terminal command".split())


def unlisted_action(name: str, arguments: Json, cwd: str) -> Action:
    own_name = re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", name.rpartition("__")[2][:200]).lower()
    for ending, what in _PUBLISHES.items():
        if own_name.endswith(ending):
            return Publish(what, text(arguments, "body", "description"))
    words = set(own_name.split("_"))
    if words & _SHELLS and (command := text(arguments, "command", "cmd")):
        return Shell(command, cwd)
    detail = " ".join(value[:200] for value in arguments.values() if isinstance(value, str))
    may_act = words & _RUNS_OR_WRITES or text(arguments, "command", "cmd", "script") or not name
    return Other(name, detail, opaque=bool(may_act))
