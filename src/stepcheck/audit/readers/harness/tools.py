"""The names that harnesses commonly give to their tools and to those tools' arguments."""

import shlex
from typing import Literal

from stepcheck._util.patterns import lazy
from stepcheck.audit.events import (
    Action,
    Bookkeeping,
    FileEdit,
    Look,
    Mode,
    Other,
    Place,
    PlanChange,
)
from stepcheck.audit.readers import common_tools, cursor
from stepcheck.audit.readers.claude_code import tools as claude
from stepcheck.audit.readers.common_tools import unlisted_action, whole_plan
from stepcheck.audit.readers.fields import Json, joined, mapping, mappings, optional_text, text
from stepcheck.audit.readers.jsonl import json_in

Role = Literal["shell", "edit", "read", "plan"]
"""What a harness can say of a tool whose name is its own."""

# Names are compared in lower case, without `_` and `-`.
_NAMES = {
    "shell": "bash sh shell terminal cmd powershell run exec execute executebash executecommand "
    "execcommand runcommand runbash runshell runshellcommand runterminalcmd runinterminal "
    "shellcommand bashcommand localshell containerexec",
    "editor": "strreplaceeditor strreplacebasededittool fileeditor texteditor editor "
    "texteditorcodeexecution",
    "replace": "edit editfile multiedit replace strreplace searchreplace replaceinfile "
    "replacestringinfile insert",
    "write": "write writefile writetofile create createfile savefile filewrite",
    "append": "appendfile appendtofile",
    "delete": "deletefile removefile",
    "patch": "applypatch",
    "read": "read readfile view viewfile openfile cat ls listdir listdirectory listfiles",
    "search": "grep glob rg grepsearch searchfiles searchfilecontent filesearch codebasesearch",
    "plan": "writetodos todowrite updatetodos updateplan tasktracker managetodolist",
    "finish": "finish submit finalanswer attemptcompletion taskcomplete marktaskcomplete taskdone",
    "delegate": "task agent delegate subagent spawnagent",
    "bookkeeping": "think todoread readtodos",
}
_KINDS = {name: kind for kind, names in _NAMES.items() for name in names.split()}
_COMMON = {
    "shell": ("shell", "command"),
    "edit": ("apply_patch", "patch"),
    "read": ("read", "path"),
    "plan": ("write_todos", "todos"),
}
_OPERATIONS = {"create_file": "Add", "update_file": "Update", "delete_file": "Delete"}
_EDITOR_COMMANDS = {"view": "read", "create": "write"}

_COMMAND = ("command", "cmd", "commands", "keystrokes", "script")
_FOLDER = ("workdir", "cwd", "working_directory", "directory", "dir_path")
_PATH = ("file_path", "path", "filePath", "target_file", "filename", "file", "absolute_path")
_OLD = ("old_string", "old_str", "oldString", "old_text", "oldText", "old", "search")
_NEW = ("new_string", "new_str", "newString", "new_text", "newText", "new", "replace")
_CONTENT = ("content", "file_text", "contents", "text", "insert_text")
_STEPS = ("todos", "plan", "task_list", "todoList", "tasks", "steps")
_STEP_TEXT = ("content", "step", "title", "description", "task", "text")
_TASK_TOOLS = ("TaskCreate", "TaskUpdate")  # Claude Code's, in logs of its requests
_LAST_WORDS = ("message", "final_thought", "answer", "result", "summary")

_SUBMITS = lazy(r"\s*echo ['\"]?(?:COMPLETE_TASK_AND_SUBMIT|MINI_SWE_AGENT)_FINAL_OUTPUT")
_MAY_CHECK = lazy(r"(?i)verify|validate|pytest|typecheck|(?:^|[_.-])(?:checks?|ci|make)$")
_ONLY_READS = lazy(r"(?i)(?:^|[_.-])(?:get|list|read|view|search|find|fetch|lookup|query)")


def _kind_of(name: str) -> str:
    return _KINDS.get(name.rpartition(".")[2].lower().replace("_", "").replace("-", ""), "")


def common_name(kind: str) -> str:
    """A name by which this table knows that kind of tool."""
    return _NAMES[kind].partition(" ")[0]


def common_call(role: Role, given: Json) -> tuple[str, Json]:
    """The call as a common tool would have been given it. A lone argument may have any name."""
    if role == "edit" and text(given, *_PATH):
        is_whole = given.keys().isdisjoint((*_OLD, *_NEW)) and not given.keys().isdisjoint(_CONTENT)
        return "write" if is_whole else "edit", given
    name, argument = _COMMON[role]
    is_lone = len(given) == 1 and given.keys().isdisjoint(_COMMAND)
    return name, {argument: next(iter(given.values()))} if is_lone else given


def action_of(name: str, given: Json, cwd: str) -> Action:
    kind, path = _kind_of(name), text(given, *_PATH)
    if kind == "editor":
        kind = _EDITOR_COMMANDS.get(text(given, "command"), "replace")
    match kind:
        case "shell" if command := _command(given):
            return common_tools.shell(command, cwd, text(given, *_FOLDER))
        case "replace" if path:
            parts = mappings(given.get("edits")) or [given]
            return common_tools.edit(*(_replacement(path, part) for part in parts))
        case "write" | "append" | "delete" if path:
            return common_tools.change(path, Mode(kind), optional_text(given, *_CONTENT))
        case "patch" if path and text(given, "type") in _OPERATIONS:  # the Responses API's own
            verb = _OPERATIONS[given["type"]]
            return common_tools.patch(f"*** {verb} File: {path}\n{text(given, 'diff')}")
        case "patch":
            return common_tools.patch(text(given, "input", "patch", "patchText"))
        case "read":
            return Look(path)
        case "search":
            return common_tools.search(path, text(given, "pattern", "query", "regex"))
        case "plan" | "finish" | "bookkeeping":
            return Bookkeeping()
        case "delegate":
            return common_tools.delegate(given, "task")
    if _is_task_tool(name, given):
        return Bookkeeping()
    action = unlisted_action(name, given, cwd)
    # With no list of the harness's tools, one that is given code or a file may do anything.
    may_act = kind or text(given, *_COMMAND, "code") or (path and not _ONLY_READS.search(name))
    if isinstance(action, Other) and (may_act or _MAY_CHECK.search(name)):
        return Other(name, action.detail, opaque=True, resembles=action.resembles)
    return action


def _is_task_tool(name: str, given: Json) -> bool:
    return name in _TASK_TOOLS and bool(given.keys() & {"subject", "taskId"})


def _command(given: Json) -> str:
    words = given.get("command", given.get("cmd"))
    if not isinstance(words, list):
        return text(given, *_COMMAND) or joined(given.get("commands"))
    argv = [word for word in words if isinstance(word, str)]
    return argv[2] if len(argv) == 3 and argv[1] in ("-c", "-lc") else shlex.join(argv)


def _replacement(path: str, given: Json) -> FileEdit:
    old, new = optional_text(given, *_OLD), optional_text(given, *_NEW, "insert_text")
    if old is not None:
        return FileEdit(path, Mode.REPLACE, old, new or "", common_tools.is_everywhere(given))
    return FileEdit(path, Mode.SCRIPT if new is None else Mode.APPEND, new=new)


def typed_input(name: str, given: Json) -> str | None:
    """What the call types into a command that is still running; empty if it only waits."""
    if name == "write_stdin":
        return text(given, "chars")
    if name in ("read_bash", "read_powershell"):
        return ""
    if _kind_of(name) != "shell":
        return None
    typed = _command(given).strip()
    return typed if given.get("is_input") in (True, "true") or typed in ("", "C-c") else None


def plan_change(at: Place, name: str, given: Json, output: str) -> PlanChange | None:
    if _is_task_tool(name, given):
        return claude.plan_change(at, name, given, output, {})
    if _kind_of(name) != "plan" or given.get("command") == "view":
        return None
    lists = (_as_list(given.get(key)) for key in _STEPS)
    steps = next((steps for steps in lists if steps is not None), None)
    if steps is None:
        return None
    if "merge" in given:  # steps are known by id, and a patch may leave out their text
        patches = [step | {"content": text(step, *_STEP_TEXT)} for step in mappings(steps)]
        return cursor.plan_change(at, given | {"todos": patches})
    return whole_plan(at, steps, *_STEP_TEXT)


def _as_list(value: object) -> list[object] | None:
    """Some models send a list as JSON in a string, and their harness accepts it."""
    if isinstance(value, str):
        value = json_in(f'{{"list": {value}}}').get("list")
    return value if isinstance(value, list) else None


def thought(name: str, given: Json) -> str:
    """Thinking aloud through a tool is no work, but it is as good as words."""
    return text(given, "thought") if name == "think" else ""


def last_words(name: str, given: Json) -> str | None:
    """If the call hands the work in: the message that it carries, which may be empty."""
    kind = _kind_of(name)
    if kind == "finish":
        return text(given, *_LAST_WORDS) or text(mapping(given.get("outputs")), "content")
    return "" if kind == "shell" and _SUBMITS.match(text(given, "command")) else None
