"""Cursor's tools. A transcript names one `StrReplace`, a stream `editToolCall`."""

from stepcheck.audit.actions import Action, Bookkeeping, Look, Mode, Other, Publish
from stepcheck.audit.events import STEM, Event, Place, PlanChange, Prompt, StepChange, TurnEnd
from stepcheck.audit.readers import asks
from stepcheck.audit.readers.arguments import arguments_of
from stepcheck.audit.readers.fields import Json, mapping, mappings, optional_text, text
from stepcheck.audit.readers.plans import step_status
from stepcheck.audit.readers.services import unlisted_action

_PLAN_TOOLS = frozenset({"todowrite", "updatetodos"})
_BOOKKEEPING = _PLAN_TOOLS | set(
    "readtodos switchmode updatecurrentstep communicateupdate sendfinalsummary getmcptools".split()
)


def _plain(name: str) -> str:
    return name.removesuffix("ToolCall").replace("_", "").lower()


def is_plan_tool(name: str) -> bool:
    return _plain(name) in _PLAN_TOOLS


def action_of(name: str, arguments: object, cwd: str) -> Action:
    given = arguments_of(arguments)
    path = text(given, "path", "file_path", "target_file", "target_notebook")
    match _plain(name):
        case "shell" | "bash" | "runterminalcmd":
            folder = text(given, "working_directory", "workingDirectory", "cwd")
            return asks.shell(text(given, "command"), cwd, folder)
        case "read" | "readfile" | "ls" | "listdir":
            return Look(path or text(given, "target_directory"))
        case "grep" | "rg" | "glob" | "semanticsearch" | "semsearch" | "codebasesearch":
            query = text(given, "pattern", "glob_pattern", "globPattern", "query")
            return asks.search(path or text(given, "target_directory", "targetDirectory"), query)
        case "strreplace" | "searchreplace" | "multistrreplace" | "edit" | "editfile":
            return asks.replacements(path, given, "old_string", "new_string")
        case "write":
            return asks.write(path, optional_text(given, "contents", "content", "fileText"))
        case "delete" | "deletefile":
            return asks.change(path, Mode.DELETE)
        case "editnotebook":
            return asks.script(path)
        case "applypatch":
            return asks.patch(text(given, "patch", "input"))
        case "task" | "subagent":
            return asks.delegate(given)
        case "readlints":  # the editor's diagnostics, which agents cite as a lint or a type check
            return Other(name, opaque=True)
        case "truncated" | "setupvmenvironment":
            return Other(name, opaque=True)
        case "prmanagement" if "createPr" in given:
            return Publish(("pr",), text(mapping(given["createPr"]), "body"))
        case "mcp" | "callmcptool":
            inner = mapping(given.get("arguments") or given.get("args"))
            return unlisted_action(text(given, "toolName", "name") or name, inner, cwd)
        case plain if plain in _BOOKKEEPING:
            return Bookkeeping()
    return unlisted_action(name.removesuffix("ToolCall"), given, cwd)


def plan_change(at: Place, given: Json) -> PlanChange:
    """With `merge`, the steps are patches to those of the same ids."""
    steps = []
    for todo in mappings(given.get("todos")):
        words = text(todo, "content")
        status = step_status(text(todo, "status").removeprefix("TODO_STATUS_"))
        if key := str(todo.get("id") or words):
            steps.append(StepChange(key, words or None, status))
    return PlanChange(at, tuple(steps), whole=bool(steps) and given.get("merge") is not True)


def users_turn(at: Place, message: str) -> tuple[Event, ...]:
    """A person's words are in `<user_query>`. Other tags hold what the harness adds."""
    _, tag, rest = message.partition("<user_query>")
    words = (rest.partition("</user_query>")[0] if tag else message).strip()
    if words.startswith(STEM):
        return (TurnEnd(at),)
    return () if not tag and words.startswith("<") else (Prompt(at, words),)
