"""The tools of Copilot in VS Code, and the places in which a session keeps their results."""

from collections.abc import Iterator
from typing import ClassVar

from msgspec.structs import replace

from stepcheck._util.patterns import lazy
from stepcheck.audit.events import (
    Action,
    Bookkeeping,
    Edit,
    FileEdit,
    Other,
    Place,
    Reply,
    Shell,
    Status,
)
from stepcheck.audit.readers import common_tools
from stepcheck.audit.readers.fields import Json, inside, local_path, mapping, mappings, number, text
from stepcheck.audit.readers.harness.calls import Calls, RawCall
from stepcheck.audit.readers.harness.results import Result
from stepcheck.audit.readers.masked_ids import real_id

UNSEEN = Result("", status=Status.UNSEEN)
# The model and the chat view know a tool by different names.
EDITORS = frozenset(
    "copilot_applyPatch copilot_createFile copilot_editNotebook copilot_insertEdit "
    "copilot_multiReplaceString copilot_replaceString".split()
)
_SEARCHES = (
    "semantic_search test_search list_code_usages get_changed_files copilot_searchCodebase "
    "copilot_findFiles copilot_findTextInFiles copilot_listDirectory copilot_getChangedFiles"
)
_DENIED, _SKIPPED = 0, 5
_MISSED = lazy(r"(?i)[^\n]{0,80}\b(?:failed|could not find)\b")
_GOES_ON = lazy(r"(?m)^(?:Note: )?(?:The )?[Cc]ommand (?:is running in|.{0,80}\bbackground) ")


class EditorCalls(Calls):
    kinds: ClassVar = {
        **dict.fromkeys(("insert_edit_into_file", "edit_notebook_file", *EDITORS), "replace"),
        **dict.fromkeys(_SEARCHES.split(), "search"),
        **dict.fromkeys(("memory", "copilot_memory"), "bookkeeping"),
        "copilot_readFile": "read",
        "runSubagent": "delegate",
    }

    def action(self, request: RawCall) -> Action:
        if request.name in ("get_errors", "copilot_getErrors"):  # cited as a lint or a type check
            return Other(request.name, opaque=True)
        if request.name != "multi_replace_string_in_file":
            return super().action(request)
        edits: list[FileEdit] = []
        for one in mappings(request.given.get("replacements")):
            action = super().action(RawCall("", "edit", one))
            edits += action.edits if isinstance(action, Edit) else ()
        return common_tools.edit(*edits)

    def reply(self, at: Place, call: str, action: Action, result: Result) -> Reply:
        output = result.output
        if output.startswith("The user chose to skip the tool call"):
            result = replace(result, status=Status.REFUSED)
        elif isinstance(action, Shell):
            if result.exit_code is None and not result.status and _GOES_ON.search(output):
                result = UNSEEN
        elif isinstance(action, Edit):
            if not result.status and _MISSED.match(output):  # of several, some may have landed
                is_partial = "successfully edited" in output
                result = replace(result, status=Status.UNSEEN if is_partial else Status.FAILED)
        elif isinstance(action, Bookkeeping) and result == UNSEEN:  # a plan is always accepted
            result = Result("")
        return super().reply(at, call, action, result)


def path_of(uri: object) -> str:
    """VS Code stores a URI as an object, whose path is not escaped, or else as a text."""
    path = local_path(uri) if isinstance(uri, str) else text(mapping(uri), "path")
    return path[1:] if path[2:3] == ":" and path[0] == "/" else path


def terminal_call(part: Json) -> Json:
    """The command and the folder of a call in the chat view, if it ran in a terminal."""
    data = inside(part, "toolSpecificData")
    if data.get("kind") != "terminal":
        return {}
    command = text(inside(data, "commandLine"), "userEdited", "original") or text(data, "command")
    return {"command": command, "cwd": path_of(data.get("cwd"))}


def result_of(part: Json, told: Json) -> Result:
    """How a call ended, by its `part` of the chat view and by what the model was `told`."""
    data, details = inside(part, "toolSpecificData"), inside(part, "resultDetails")
    consent = part.get("isConfirmed")
    if consent is False or number(mapping(consent).get("type")) in (_DENIED, _SKIPPED):
        return Result("", status=Status.REFUSED)
    printed = inside(data, "terminalCommandOutput")
    code = number(inside(data, "terminalCommandState").get("exitCode"))
    sources = (printed, told.get("content"), details.get("output"))
    output = next(filter(None, ("".join(_words(source)) for source in sources)), "")
    error = details.get("isError") is True
    if code is None and (data.get("isBackground") is True or not (output or error)):
        return UNSEEN
    is_cut = printed.get("truncated") is True or not (output or printed or told)
    return Result(output, error, code, cut=is_cut)


def _words(value: object, depth: int = 60) -> Iterator[str]:
    """The text of a result, which may be a tree of the pieces of a prompt."""
    if isinstance(value, str):
        yield value
    elif depth and isinstance(value, list):
        for item in value:
            yield from _words(item, depth - 1)
    elif depth and isinstance(value, dict):
        if value.get("lineBreakBefore") is True:
            yield "\n"
        yield from _words(
            [value.get(key) for key in ("text", "value", "node", "children")], depth - 1
        )


def plain_id(call: str) -> str:
    """The model's id for a call, without what VS Code adds to it."""
    return real_id(call).partition("__vscode-")[0]
