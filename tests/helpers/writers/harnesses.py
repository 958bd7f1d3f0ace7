"""OpenHands, mini-swe-agent, ATIF and message lists."""

import json
from functools import partial
from typing import NamedTuple

from writers import ROOT, Alien, Change, Injected, Plan, Refused, Run, Say, User, Writer

ALIEN = {"kind": "Hologram", "type": "hologram", "source": "hologram"}
MISS = "No replacement was performed, old_str did not appear verbatim."


class Use(NamedTuple):
    """A call with its result, in the words of OpenHands' tools."""

    name: str
    given: dict
    output: str
    code: int | None = None
    error: bool = False
    refused: bool = False


def use_of(item):
    match item:
        case Run(command, output, code):
            return Use("terminal", {"command": command}, output, code)
        case Refused(command):
            return Use("terminal", {"command": command}, "User rejected the action", refused=True)
        case Change(path, old, new, misses):
            given = {"command": "str_replace", "path": f"{ROOT}/{path}"}
            given |= {"old_str": old, "new_str": new}
            output = MISS if misses else f"The file {ROOT}/{path} has been edited."
            return Use("file_editor", given, output, error=misses)
        case Plan(steps):
            words = {"pending": "todo", "completed": "done"}
            tasks = [{"title": text, "status": words.get(s, s)} for text, s in steps.items()]
            return Use("task_tracker", {"command": "plan", "task_list": tasks}, "Updated.")


def shown(use):
    footer = "" if use.code is None else f"\n[Command finished with exit code {use.code}]"
    return use.output + footer


def records(scenario, message, exchange):
    """`message(role, text)` gives a record, and `exchange(id, use, item)` a list of them."""
    found = []
    for item in scenario:
        match item:
            case User(text) | Injected(text):
                found.append(message("user", text))
            case Say(text):
                found.append(message("assistant", text))
            case Alien():
                found.append(ALIEN)
            case _:
                found += exchange(len(found), use_of(item), item)
    return found


def plain(role, text):
    return {"role": role, "content": text}


def tool_call(number, name, given):
    function = {"name": name, "arguments": json.dumps(given)}
    call = {"id": f"call_{number}", "type": "function", "function": function}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def openai_exchange(number, use, _):
    result = {"role": "tool", "tool_call_id": f"call_{number}", "content": shown(use)}
    return [tool_call(number, use.name, use.given), result]


def responses_exchange(number, use, _):
    call = {"call_id": f"call_{number}"}
    return [
        {"type": "function_call", **call, "name": use.name, "arguments": json.dumps(use.given)},
        {"type": "function_call_output", **call, "output": shown(use)},
    ]


def written_exchange(_, use, item):
    call = json.dumps({"name": use.name, "arguments": use.given})
    return [
        plain("assistant", f"<tool_call>\n{call}\n</tool_call>"),
        plain("user", f"<tool_response>\n{shown(use)}\n</tool_response>"),
    ]


def anthropic_exchange(number, use, _):
    call = {"type": "tool_use", "id": f"toolu_{number}", "name": use.name, "input": use.given}
    result = {"type": "tool_result", "tool_use_id": call["id"], "content": shown(use)}
    result["is_error"] = use.error or use.refused
    return [plain("assistant", [call]), plain("user", [result])]


def langchain_message(role, text):
    return {"type": "human" if role == "user" else "ai", "content": text}


def langchain_exchange(number, use, _):
    call = {"id": f"call_{number}", "name": use.name, "args": use.given, "type": "tool_call"}
    content = f"Error: {use.output}" if use.error else shown(use)
    return [
        {"type": "ai", "content": "", "tool_calls": [call]},
        {"type": "tool", "tool_call_id": call["id"], "content": content, "status": "success"},
    ]


def sdk_message(role, text):
    source = "user" if role == "user" else "agent"
    message = plain(role, [{"type": "text", "text": text}])
    return {"kind": "MessageEvent", "source": source, "llm_message": message}


def sdk_exchange(number, use, _):
    link = {"tool_name": use.name, "tool_call_id": f"call_{number}"}
    seen = {"content": [{"type": "text", "text": use.output}], "is_error": use.error}
    result = {"kind": "ObservationEvent", "observation": seen | {"exit_code": use.code}}
    if use.refused:
        result = {"kind": "UserRejectObservation", "rejection_reason": use.output}
    return [
        {"kind": "ActionEvent", "source": "agent", "thought": [], "action": use.given, **link},
        {**result, "source": "environment", **link},
    ]


def v0_message(role, text):
    source = "user" if role == "user" else "agent"
    return {"source": source, "message": text, "action": "message", "args": {"content": text}}


def v0_exchange(number, use, _):
    action = {"terminal": "run", "file_editor": "edit", "task_tracker": "task_tracking"}[use.name]
    result = {
        "observation": "user_rejected" if use.refused else action,
        "content": f"ERROR:\n{use.output}" if use.error else use.output,
        "extras": {} if use.code is None else {"metadata": {"exit_code": use.code}},
    }
    return [
        {"id": number, "source": "agent", "message": "", "action": action, "args": use.given},
        {"id": number + 1, "source": "agent", "message": "", "cause": number, **result},
    ]


def as_command(item):
    """mini-swe-agent does everything in the shell, and has no plan."""
    if not isinstance(item, Change):
        return item
    missing = f"sed: can't read {item.path}: No such file or directory"
    command = f"sed -i 's/{item.old}/{item.new}/' {item.path}"
    return Run(command, missing, 2) if item.misses else Run(command)


def returned(use):
    return f"<returncode>{use.code}</returncode>\n<output>\n{use.output}</output>"


def mini_v1_exchange(_, use, item):
    rejected = "Command not executed. The user rejected your command with the following message: no"
    return [
        plain("assistant", f"THOUGHT: Next.\n\n```bash\n{item.command}\n```"),
        plain("user", rejected if use.refused else returned(use)),
    ]


def mini_v2_exchange(number, use, _):
    call, result = tool_call(number, "bash", use.given), {"tool_call_id": f"call_{number}"}
    if not use.refused:
        extra = {"raw_output": use.output, "returncode": use.code}
        return [call, {**plain("tool", returned(use)), **result, "extra": extra}]
    extra = {"raw_output": "", "returncode": -1, "exception_info": "action was not executed"}
    return [
        call,
        {**plain("tool", "<returncode>-1</returncode>"), **result, "extra": extra},
        {**plain("user", "Commands not executed."), "extra": {"interrupt_type": "UserRejection"}},
    ]


def mini(exchange, scenario):
    commands = [as_command(item) for item in scenario if not isinstance(item, Plan)]
    messages = records(commands, plain, exchange)
    return {"messages": messages, "trajectory_format": "mini-swe-agent-1.1"}


def atif_message(role, text):
    return {"source": "user" if role == "user" else "agent", "message": text}


def atif_step(number, name, given, content):
    call = {"tool_call_id": f"call_{number}", "function_name": name, "arguments": given}
    results = [{"source_call_id": f"call_{number}", "content": content}]
    return {"source": "agent", "tool_calls": [call], "observation": {"results": results}}


def atif_openhands_exchange(number, use, _):
    return [atif_step(number, use.name, use.given, shown(use))]


def atif_claude_exchange(number, use, item):
    name, given, output = "Bash", use.given, use.output
    match item:
        case Run(code=code):
            output = f"Exit code {code}\n{output}" if code else f"{output}\n\n[stdout]\n{output}"
        case Change(path, old, new):
            name, given = "Edit", {"file_path": path, "old_string": old, "new_string": new}
        case Plan(steps):
            name = "TodoWrite"
            given = {"todos": [{"content": text, "status": s} for text, s in steps.items()]}
    error = bool(use.error or use.refused or use.code)
    return [atif_step(number, name, given, output) | {"extra": {"tool_result_is_error": error}}]


def atif(agent, exchange, scenario):
    steps = records(scenario, atif_message, exchange)
    return {"schema_version": "ATIF-v1.6", "agent": {"name": agent}, "steps": steps}


def document(format, make):
    return Writer(format, lambda scenario: json.dumps(make(scenario), indent=1).encode(), False)


def lines(format, make):
    return Writer(format, lambda s: "".join(f"{json.dumps(row)}\n" for row in make(s)).encode())


def listing(message, exchange):
    return partial(records, message=message, exchange=exchange)


openai, anthropic = listing(plain, openai_exchange), listing(plain, anthropic_exchange)
langchain = listing(langchain_message, langchain_exchange)
sdk, v0 = listing(sdk_message, sdk_exchange), listing(v0_message, v0_exchange)

WRITERS = {
    "openai-chat": document("openai-chat", lambda s: {"messages": openai(s)}),
    "openai-chat lines": lines("openai-chat", openai),
    "openai-chat responses": document("openai-chat", listing(plain, responses_exchange)),
    "openai-chat written": document(
        "openai-chat", lambda s: {"messages": records(s, plain, written_exchange)}
    ),
    "anthropic-messages": document("anthropic-messages", lambda s: {"messages": anthropic(s)}),
    "anthropic-messages lines": lines("anthropic-messages", anthropic),
    "langchain": document("langchain", lambda s: {"values": {"messages": langchain(s)}}),
    "langchain lines": lines("langchain", langchain),
    "openhands sdk": lines("openhands", sdk),
    "openhands v0": document("openhands", lambda s: {"instance_id": "one", "history": v0(s)}),
    "mini-swe-agent 1": document("mini-swe-agent", partial(mini, mini_v1_exchange)),
    "mini-swe-agent 2": document("mini-swe-agent", partial(mini, mini_v2_exchange)),
    "atif openhands": document("atif", partial(atif, "openhands", atif_openhands_exchange)),
    "atif claude-code": document("atif", partial(atif, "claude-code", atif_claude_exchange)),
}
