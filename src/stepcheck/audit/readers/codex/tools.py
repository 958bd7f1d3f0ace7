"""Codex's tools: what a call asks for."""

import re
import shlex

from msgspec.structs import replace

from stepcheck._util.patterns import lazy
from stepcheck.audit.actions import Action, Bookkeeping, Delegate, Look, Other
from stepcheck.audit.events import Place, PlanChange
from stepcheck.audit.readers import asks
from stepcheck.audit.readers.fields import Json, joined, text
from stepcheck.audit.readers.patches import patch_edit
from stepcheck.audit.readers.plans import whole_plan
from stepcheck.audit.readers.services import unlisted_action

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


def plan_change(at: Place, given: Json) -> PlanChange | None:
    return whole_plan(at, given["plan"], "step") if isinstance(given.get("plan"), list) else None


def action_of(name: str, given: Json, cwd: str) -> Action:
    if name in SHELLS:
        folder = asks.within(cwd, text(given, "workdir", "working_directory"))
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
    # Codex takes such a command for a patch, and never gives it to a shell.
    if (patching := _PATCH_COMMAND.match(script)) and _PATCH_END in script:
        folder = asks.within(cwd, (patching[1] or "").strip("'\""))
        return _patch(script.rpartition(_PATCH_END)[0], folder)
    return asks.shell(script, cwd)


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
    edits = patch_edit(patch).edits
    return asks.edit(*(replace(edit, path=asks.within(cwd, edit.path)) for edit in edits))
