"""Codex's tools: what a call asks for."""

import posixpath
import re
import shlex

from msgspec.structs import replace

from stepcheck.patterns import lazy
from stepcheck.readers.fields import Json, joined, mapping, text
from stepcheck.readers.jsonl import values_in
from stepcheck.readers.patches import patch_edit
from stepcheck.readers.plans import whole_plan
from stepcheck.readers.services import unlisted_action
from stepcheck.record.actions import Action, Bookkeeping, Delegate, Look, Other, Shell
from stepcheck.record.events import Place, PlanChange

PLAN, POLL, PATCH = "update_plan", "write_stdin", "apply_patch"
SHELLS = frozenset(
    "exec_command shell shell_command local_shell container.exec unified_exec Bash".split()
)
_DELEGATES = ("spawn_agent", "send_input", "followup_task", "assign_task", "spawn_agents_on_csv")
_BOOKKEEPING = (PLAN, "tool_search", "get_goal", "create_goal", "update_goal", "list_agents")

_INTERPRETER = lazy(r"(?:.*[/\\])?(?:(?:ba|z|da|k)?sh|pwsh|powershell|cmd)(?:\.exe)?", re.I)
_SCRIPT_FLAG = lazy(r"-[il]{0,2}c|-command|/c", re.I)
_PATCH_COMMAND = lazy(r"\s*(?:cd +(\S+) *&& *)?apply_?patch\s")
_PATCH_END = "*** End Patch"


def meaning_of(name: str, given: object, at: Place, cwd: str = "") -> Action | PlanChange:
    """What a call means if it is accepted. It takes a hook's `tool_name` and `tool_input` too."""
    arguments = arguments_of(given)
    plan = plan_change(at, arguments) if name == PLAN else None
    return plan or action_of(name, arguments, cwd)


def arguments_of(given: object) -> Json:
    """A function's arguments are JSON in a string. A custom tool's are any text."""
    if not isinstance(given, str):
        return mapping(given)
    return json_in(given) or {"input": given}


def json_in(words: str) -> Json:
    values = values_in(words.encode(errors="replace")) if words.lstrip()[:1] == "{" else []
    return mapping(values[0]) if len(values) == 1 else {}


def plan_change(at: Place, given: Json) -> PlanChange | None:
    return whole_plan(at, given["plan"], "step") if isinstance(given.get("plan"), list) else None


def action_of(name: str, given: Json, cwd: str) -> Action:
    if name in SHELLS:
        folder = _within(cwd, text(given, "workdir", "working_directory"))
        return shell_action(given.get("cmd") or given.get("command") or given.get("input"), folder)
    if name == PATCH:
        return _patch(text(given, "input", "patch", "command"), cwd)
    if name == POLL:  # a line that is typed into a shell or a REPL may do anything
        typed = text(given, "chars").strip()
        return Other(name, typed, opaque=len(typed) > 1)
    if name in ("view_image", "read_file", "list_dir", "grep_files"):
        return Look(text(given, "path", "file_path", "dir_path"), text(given, "pattern"))
    if name in ("web_search", "web__run"):
        return Other("web search", text(given, "query", "url"))
    if name in ("js_repl", "js") or name.endswith("__js"):
        return Other(name, text(given, "input", "code"), opaque=True)
    if name in _DELEGATES:
        brief = text(given, "message", "instruction") or joined(given.get("items"))
        return Delegate(f"{text(given, 'task_name')} {brief}".strip())
    return Bookkeeping() if name in _BOOKKEEPING else unlisted_action(name, given, cwd)


def shell_action(command: object, cwd: str) -> Action:
    script = script_of(command)
    if not script:
        return Other("a command that is not shown", opaque=True)
    # Codex takes such a command for a patch, and never gives it to a shell.
    if (patching := _PATCH_COMMAND.match(script)) and _PATCH_END in script:
        folder = _within(cwd, (patching[1] or "").strip("'\""))
        return _patch(script.rpartition(_PATCH_END)[0], folder)
    return Shell(script, cwd)


def script_of(command: object) -> str:
    """The command as the model wrote it, without the `bash -lc` around it."""
    if not isinstance(command, list):
        return command if isinstance(command, str) else ""
    words = [word for word in command if isinstance(word, str)]
    if is_wrapped(words):
        return words[-1]
    return "\n".join(words) if words[:1] in ([PATCH], ["applypatch"]) else shlex.join(words)


def is_wrapped(words: list[str]) -> bool:
    if len(words) < 3:
        return False
    return bool(_INTERPRETER.fullmatch(words[0][-200:]) and _SCRIPT_FLAG.fullmatch(words[-2]))


def _patch(patch: str, cwd: str) -> Action:
    edit = patch_edit(patch)
    if not edit.edits:
        return Other(PATCH, opaque=True)
    return replace(edit, edits=tuple(replace(e, path=_within(cwd, e.path)) for e in edit.edits))


def _within(folder: str, path: str) -> str:
    if not path or path[1:2] == ":":  # a drive
        return path or folder
    return posixpath.join(folder, path)
