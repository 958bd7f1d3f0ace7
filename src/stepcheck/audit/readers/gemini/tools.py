"""What the tools of Gemini CLI ask for. Qwen Code, a fork of it, has much the same ones."""

from stepcheck._util.patterns import lazy
from stepcheck.audit.actions import Action, Bookkeeping, Look
from stepcheck.audit.events import Place, PlanChange, StepChange, StepStatus
from stepcheck.audit.readers import asks
from stepcheck.audit.readers.fields import Json, optional_text, text
from stepcheck.audit.readers.plans import step_status, whole_plan
from stepcheck.audit.readers.services import unlisted_action

READING_AGENTS = frozenset({"codebase_investigator", "cli_help"})
_AGENTS = READING_AGENTS | {"invoke_agent", "delegate_to_agent", "generalist", "task", "agent"}
_TODO_LISTS = frozenset({"write_todos", "write_todos_list", "todo_write"})
_BOOKKEEPING = _TODO_LISTS | {"update_topic", "complete_task", "enter_plan_mode", "tool_search"}
_CREATED = lazy(r"Created task (\S+):")


def action_of(name: str, given: Json, cwd: str) -> Action:
    path = text(given, "file_path", "absolute_path", "dir_path", "path")
    match name:
        case "run_shell_command":
            return asks.shell(text(given, "command"), cwd, text(given, "dir_path", "directory"))
        case "read_file" | "list_directory":
            return Look(path)
        case "glob" | "grep_search" | "search_file_content" | "read_many_files":
            return asks.search(path, text(given, "pattern"))
        case "write_file":
            return asks.write(path, optional_text(given, "content"))
        case "replace" | "edit":
            return asks.replacements(path, given, "old_string", "new_string")
        case "notebook_edit":
            return asks.script(text(given, "notebook_path"))
    if name in _AGENTS:
        return asks.delegate(given, "objective", "request", "question")
    if name in _BOOKKEEPING or name.startswith("tracker_"):
        return Bookkeeping()
    return unlisted_action(name, given, cwd)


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
