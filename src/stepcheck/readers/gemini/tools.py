"""What the tools of Gemini CLI ask for. Qwen Code, a fork of it, has much the same ones."""

from stepcheck.patterns import lazy
from stepcheck.readers.fields import Json, number, optional_text, text
from stepcheck.readers.plans import step_status, whole_plan
from stepcheck.readers.services import unlisted_action
from stepcheck.readers.workdirs import working_folder
from stepcheck.record.actions import (
    Action,
    Bookkeeping,
    Delegate,
    Edit,
    FileEdit,
    Look,
    Mode,
    Shell,
)
from stepcheck.record.events import Place, PlanChange, StepChange, StepStatus

READING_AGENTS = frozenset({"codebase_investigator", "cli_help"})
_AGENTS = READING_AGENTS | {"invoke_agent", "delegate_to_agent", "generalist", "task", "agent"}
_TODO_LISTS = frozenset({"write_todos", "write_todos_list", "todo_write"})
_BOOKKEEPING = _TODO_LISTS | {"update_topic", "complete_task", "enter_plan_mode", "tool_search"}
_CREATED = lazy(r"Created task (\S+):")


def action_of(name: str, given: Json, cwd: str) -> Action:
    path = text(given, "file_path", "absolute_path", "dir_path", "path")
    match name:
        case "run_shell_command":
            return Shell(
                text(given, "command"), working_folder(text(given, "dir_path", "directory"), cwd)
            )
        case "read_file" | "list_directory":
            return Look(path)
        case "glob" | "grep_search" | "search_file_content" | "read_many_files":
            return Look(path, text(given, "pattern") or "*")
        case "write_file":
            return Edit((FileEdit(path, Mode.WRITE, new=optional_text(given, "content")),))
        case "replace" | "edit":
            return Edit((_replacement(path, given),))
        case "notebook_edit":
            return Edit((FileEdit(text(given, "notebook_path"), Mode.SCRIPT),))
    if name in _AGENTS:
        brief = text(given, "prompt", "objective", "request", "question")
        return Delegate(f"{text(given, 'description')} {brief}".strip())
    if name in _BOOKKEEPING or name.startswith("tracker_"):
        return Bookkeeping()
    return unlisted_action(name, given, cwd)


def _replacement(path: str, given: Json) -> FileEdit:
    old, new = optional_text(given, "old_string"), optional_text(given, "new_string")
    if old == "":  # the way to create a file
        return FileEdit(path, Mode.WRITE, new=new)
    everywhere = True in (given.get("allow_multiple"), given.get("replace_all"))
    several = (number(given.get("expected_replacements")) or 1) > 1
    return FileEdit(path, Mode.REPLACE, old, new, everywhere or several)


def plan_change(at: Place, name: str, given: Json, output: str) -> PlanChange | None:
    """What an accepted call did to the plan."""
    if name in _TODO_LISTS and isinstance(todos := given.get("todos"), list):
        return whole_plan(at, todos, "description", "content")
    title = text(given, "title") or None
    if name == "tracker_create_task" and (created := _CREATED.search(output)):
        return PlanChange(at, (StepChange(created[1], title, StepStatus.PENDING),))
    if name == "tracker_update_task" and (key := text(given, "id")):
        return PlanChange(at, (StepChange(key, title, step_status(given.get("status"))),))
    return None
