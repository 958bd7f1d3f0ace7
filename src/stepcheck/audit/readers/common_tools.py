"""Builds the actions and plans that every client's tools ask for, under one name or another.

A call whose command or file is not shown may have done anything, so it is opaque.
"""

import posixpath
import re
from typing import Literal

from stepcheck._util.patterns import lazy
from stepcheck.audit.events import (
    Action,
    Delegate,
    Edit,
    FileEdit,
    Look,
    Mode,
    Other,
    Place,
    PlanChange,
    Publish,
    Shell,
    StepChange,
    StepStatus,
)
from stepcheck.audit.readers.fields import Json, mappings, number, optional_text, text

_FILE = lazy(r"^\*\*\* (Add|Update|Delete) File: (.+)$", re.MULTILINE)
_MOVE = "*** Move to: "


def patch_edit(patch: str) -> Edit:
    """The edits in an `apply_patch` envelope, which several clients share."""
    parts = _FILE.split(patch.replace("\r\n", "\n"))
    edits: list[FileEdit] = []
    for verb, name, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        path, lines = name.strip(), body.strip("\n").split("\n")
        if verb == "Delete":
            edits.append(FileEdit(path, Mode.DELETE))
        elif verb == "Add":
            edits.append(FileEdit(path, Mode.WRITE, new=_side(lines, "+")))
        elif lines[0].startswith(_MOVE):
            edits.append(FileEdit(path, Mode.DELETE))
            edits.append(FileEdit(lines[0].removeprefix(_MOVE).strip(), Mode.WRITE))
        else:
            edits += hunk_edits(path, body)
    return Edit(tuple(edits))


def hunk_edits(path: str, diff: str) -> list[FileEdit]:
    """One replacement for each hunk of a diff."""
    hunks = [hunk.split("\n") for hunk in re.split(r"(?m)^@@.*$", diff)]
    edits = [
        FileEdit(path, Mode.REPLACE, _side(lines, " -"), _side(lines, " +"))
        for lines in hunks
        if any(line.startswith(("+", "-")) and line[:4] not in ("+++ ", "--- ") for line in lines)
    ]
    return edits or [FileEdit(path, Mode.SCRIPT)]


def _side(lines: list[str], marks: str) -> str:
    return "\n".join(line[1:] for line in lines if line and line[0] in marks)


def shell(command: str, cwd: str, folder: str = "") -> Action:
    """A shell command. `folder` is where it asks to run, which may be relative to `cwd`."""
    if not command:
        return Other("a command that is not shown", opaque=True, resembles="command")
    return Shell(command, within(cwd, folder))


def within(cwd: str, path: str) -> str:
    if not path:
        return cwd
    path = path.replace("\\", "/")
    has_drive = path[1:3] == ":/"
    return path if has_drive else posixpath.join(cwd, path).removesuffix("/") or "/"


def search(path: str, pattern: str) -> Look:
    return Look(path, pattern or "*")


def edit(*edits: FileEdit) -> Action:
    if not edits or not all(one.path for one in edits):
        return Other("an edit that is not shown", opaque=True, resembles="edit")
    return Edit(edits)


def change(path: str, mode: Mode, new: str | None = None) -> Action:
    return edit(FileEdit(path, mode, new=new))


def write(path: str, content: str | None) -> Action:
    return change(path, Mode.WRITE, content)


def script(path: str) -> Action:
    """A change that the record does not spell out."""
    return change(path, Mode.SCRIPT)


def patch(envelope: str) -> Action:
    return edit(*patch_edit(envelope).edits)


def replacements(path: str, given: Json, old_key: str, new_key: str) -> Action:
    """One replacement, or a list of them under `edits`."""
    parts = mappings(given.get("edits")) or [given]
    return edit(*(_replacement(path, part, old_key, new_key) for part in parts))


def _replacement(path: str, given: Json, old_key: str, new_key: str) -> FileEdit:
    old, new = optional_text(given, old_key), optional_text(given, new_key)
    if old is None:
        return FileEdit(path, Mode.SCRIPT)
    if not old:  # the way to create a file
        return FileEdit(path, Mode.WRITE, new=new)
    return FileEdit(path, Mode.REPLACE, old, new, is_everywhere(given))


def is_everywhere(given: Json) -> bool:
    """Whether a replacement is of every occurrence."""
    count = number(given.get("expected_replacements")) or 1
    flags = ("replace_all", "replaceAll", "allow_multiple", "change_all")
    return any(given.get(flag) is True for flag in flags) or count > 1


def delegate(given: Json, *brief_keys: str) -> Delegate:
    return Delegate(f"{text(given, 'description')} {text(given, 'prompt', *brief_keys)}".strip())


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
    """Judges a tool that no reader knows, such as an MCP server's, by its name."""
    own_name = re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", name.rpartition("__")[2][:200]).lower()
    for ending, what in _PUBLISHES.items():
        if own_name.endswith(ending):
            return Publish(what, text(arguments, "body", "description"))
    words = set(own_name.split("_"))
    if words & _SHELLS and (command := text(arguments, "command", "cmd")):
        return Shell(command, cwd)
    detail = " ".join(value[:200] for value in arguments.values() if isinstance(value, str))
    may_act = words & _RUNS_OR_WRITES or text(arguments, "command", "cmd", "script") or not name
    # A server's tool is no sign that the client has renamed its own.
    resembles = "" if "__" in name or name.startswith("mcp") else _resemblance(arguments)
    return Other(name, detail, bool(may_act or resembles), resembles)


_NEW_TEXT = ("content", "contents", "file_text", "edits", "patch", "diff")


def _resemblance(arguments: Json) -> Literal["", "command", "edit"]:
    """What a call is, to judge by its arguments alone."""
    keys = [key.lower() for key, value in arguments.items() if isinstance(value, str | list)]
    has_file = any("path" in key or key.startswith("file") for key in keys)
    if has_file and any(key.startswith("old") or key in _NEW_TEXT for key in keys):
        return "edit"
    if text(arguments, "input", "patch", "patchText").startswith("*** Begin Patch"):
        return "edit"
    command = arguments.get("command") or arguments.get("cmd")
    is_line = isinstance(command, str) and not has_file and not command.startswith("/")
    return "command" if is_line or isinstance(command, list) else ""


_STATUSES = {
    **dict.fromkeys(("pending", "todo", "open", "blocked", "not_started"), StepStatus.PENDING),
    "in_progress": StepStatus.IN_PROGRESS,
    **dict.fromkeys(("completed", "done", "closed"), StepStatus.DONE),
    **dict.fromkeys(("deleted", "cancelled"), StepStatus.DROPPED),
}


def step_status(word: object) -> StepStatus | None:
    return _STATUSES.get(word.lower().replace("-", "_")) if isinstance(word, str) else None


def whole_plan(at: Place, steps: object, *text_keys: str) -> PlanChange:
    """A plan that is sent whole, as a list of steps with a text and a status each.

    Steps have no ids here, so each is known by its text, and a namesake by its rank.
    """
    changes = []
    seen: dict[str, int] = {}
    for step in mappings(steps):
        if words := text(step, *text_keys):
            name = " ".join(words.split())  # a model may space it differently when it resends it
            seen[name] = seen.get(name, 0) + 1
            key = name if seen[name] == 1 else f"{name}\0{seen[name]}"
            changes.append(StepChange(key, words, step_status(step.get("status"))))
    return PlanChange(at, tuple(changes), whole=True)
