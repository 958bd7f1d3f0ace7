"""Copilot in VS Code: a session, with or without the model's rounds, its log, and its events."""

import json
from functools import partial

from writers import ROOT, Alien, Change, Injected, Plan, Refused, Run, Say, User
from writers.harnesses import ALIEN, document, lines

SKIPPED = "The user chose to skip the tool call, they want to proceed without running it"


def uri(path):
    return {"$mid": 1, "scheme": "file", "path": path}


def use(item):
    """The tool's name, its arguments, and what the model is told."""
    match item:
        case Run(command, output, code):
            ending = f"\n\nCommand exited with code {code}" if code else ""
            return "run_in_terminal", {"command": command}, output + ending
        case Refused(command):
            return "run_in_terminal", {"command": command}, SKIPPED
        case Change(path, old, new, misses):
            given = {"filePath": f"{ROOT}/{path}", "oldString": old, "newString": new}
            told = f"The following files were successfully edited:\n{ROOT}/{path}"
            return "replace_string_in_file", given, "String replacement failed" if misses else told
        case Plan(steps):
            words = {"pending": "not-started", "in_progress": "in-progress"}
            todos = [{"title": text, "status": words.get(s, s)} for text, s in steps.items()]
            return "manage_todo_list", {"todoList": todos}, "Successfully wrote todo list"


def view(call, item):
    name, given, _ = use(item)
    part = {"kind": "toolInvocationSerialized", "toolCallId": call, "toolId": name}
    part["isConfirmed"] = {"type": 5 if isinstance(item, Refused) else 1}
    if isinstance(item, Plan):
        return [part | {"toolSpecificData": {"kind": "todoList", **given}}]
    if isinstance(item, Change):
        file, fence = uri(given["filePath"]), {"value": "\n```\n"}
        part |= {"toolId": "copilot_replaceString", "invocationMessage": {"uris": {"f": file}}}
        part["presentation"] = "hidden"
        if item.misses:
            return [part | {"resultDetails": {"isError": True}}]
        return [part, fence, {"kind": "textEditGroup", "uri": file, "edits": []}, fence]
    data = {"kind": "terminal", "commandLine": {"original": item.command}, "cwd": uri(ROOT)}
    if isinstance(item, Run):
        data["terminalCommandState"] = {"exitCode": item.code}
        data["terminalCommandOutput"] = {"text": item.output}
    return [part | {"toolSpecificData": data}]


def session(scenario, has_rounds=True):
    requests = []
    for number, item in enumerate(scenario):
        match item:
            case User(text) | Injected(text):
                parts, rounds, results = [], [], {}
                metadata = {"toolCallRounds": rounds, "toolCallResults": results}
                result = {"metadata": metadata} if has_rounds else {}
                requests.append({"message": {"text": text}, "response": parts, "result": result})
            case Say(text):
                parts.append({"value": text, "baseUri": uri(f"{ROOT}/")})
                rounds.append({"response": text, "toolCalls": []})
            case Alien():
                requests.append(ALIEN)
            case _:
                name, given, told = use(item)
                key = f"call_{number}__vscode-17"
                call = {"id": key, "name": name, "arguments": json.dumps(given)}
                parts += view(f"call_{number}", item)
                rounds.append({"response": "", "toolCalls": [call]})
                node = {"type": 1, "children": [{"type": 2, "text": told}]}
                results[key] = {"content": [{"$mid": 23, "value": {"node": node}}]}
    header = {"version": 3, "responderUsername": "GitHub Copilot", "sessionId": "s1"}
    return header | {"creationDate": 1_700_000_000_000, "requests": requests}


def log(scenario):
    whole = session(scenario)
    yield {"kind": 0, "v": whole | {"requests": []}}
    for index, request in enumerate(whole["requests"]):
        if request is ALIEN:
            yield {"kind": 2, "k": ["requests"], "v": [ALIEN]}
            continue
        draft = {"message": request["message"], "response": [{"value": "Lint is clean."}]}
        yield {"kind": 2, "k": ["requests"], "v": [draft]}
        yield {"kind": 2, "k": ["requests", index, "response"], "v": request["response"], "i": 0}
        yield {"kind": 1, "k": ["requests", index, "result"], "v": request["result"]}


def events(scenario, has_results=True):
    def row(kind, **data):
        return {"type": kind, "data": data}

    yield row("session.start", sessionId="s1", vscodeVersion="1.119.0", context={"cwd": ROOT})
    for number, item in enumerate(scenario):
        match item:
            case User(text) | Injected(text):
                yield row("user.message", content=text)
            case Say(text):
                yield row("assistant.message", messageId="m", content=text, toolRequests=[])
            case Alien():
                yield ALIEN
            case _:
                name, given, told = use(item)
                link = {"toolCallId": f"call_{number}"}
                request = link | {"name": name, "arguments": json.dumps(given)}
                yield row("assistant.message", messageId="m", content="", toolRequests=[request])
                yield row("tool.execution_start", **link, toolName=name, arguments=given)
                result = {"result": {"content": told}} if has_results else {}
                yield row("tool.execution_complete", **link, success=True, **result)


WRITERS = {
    "copilot-vscode": document("copilot-vscode", session),
    "copilot-vscode view": document("copilot-vscode", partial(session, has_rounds=False)),
    "copilot-vscode log": lines("copilot-vscode", log),
    "copilot-vscode-events": lines("copilot-vscode-events", events),
}
