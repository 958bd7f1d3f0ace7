"""Factory Droid, Amp and SWE-agent."""

import shlex

from writers import ROOT, Alien, Change, Injected, Plan, Refused, Run, Say, User
from writers.harnesses import ALIEN, MISS, document, lines, plain, records


def blocks(role, text):
    return plain(role, [{"type": "text", "text": text}])


def tool_use(number, name, given):
    block = {"type": "tool_use", "id": f"toolu_{number}", "name": name, "input": given}
    return plain("assistant", [block])


def droid_call(number, name, given, output, error=False):
    result = {"type": "tool_result", "tool_use_id": f"toolu_{number}", "is_error": error}
    return [tool_use(number, name, given), plain("user", [result | {"content": output}])]


def droid_exchange(number, _, item):
    match item:
        case Run(command, output, code):
            opening = f"Error: Command failed (exit code: {code})\n" if code else ""
            body = opening + output or "Command completed successfully"
            shown = f"{body}\n\n[Process exited with code {code}]"
            return droid_call(number, "Execute", {"command": command}, shown, bool(code))
        case Refused(command):
            shown = "Error: Exec ended early: insufficient permission to proceed."
            return droid_call(number, "Execute", {"command": command}, shown, True)
        case Change(path, old, new, misses):
            given = {"file_path": f"{ROOT}/{path}", "old_str": old, "new_str": new}
            shown = "Error: The text to replace was not found" if misses else '{"success":true}'
            return droid_call(number, "Edit", given, shown, misses)
        case Plan(steps):
            rows = (f"{n}. [{status}] {text}" for n, (text, status) in enumerate(steps.items(), 1))
            return droid_call(number, "TodoWrite", {"todos": "\n".join(rows)}, "TODO List Updated")


def droid_rows(messages):
    header = {"type": "session_start", "id": "s1", "title": "Cart", "version": 2, "cwd": ROOT}
    return [header, *(m if m is ALIEN else {"type": "message", "message": m} for m in messages)]


def amp_call(number, name, given, **run):
    result = {
        "type": "tool_result",
        "toolUseID": f"toolu_{number}",
        "run": {"status": "done"} | run,
    }
    return [tool_use(number, name, given), plain("user", [result])]


def amp_exchange(number, _, item):
    match item:
        case Run(command, output, code):
            result = {"output": output, "exitCode": code}
            return amp_call(number, "Bash", {"cmd": command}, result=result)
        case Refused(command):
            return amp_call(number, "Bash", {"cmd": command}, status="rejected-by-user")
        case Change(path, old, new, misses):
            given = {"path": f"{ROOT}/{path}", "old_str": old, "new_str": new}
            if misses:
                return amp_call(number, "edit_file", given, status="error", error={"message": "No"})
            return amp_call(number, "edit_file", given, result={"diff": f"-{old}\n+{new}"})
        case Plan(steps):
            todos = [{"content": t, "status": s.replace("_", "-")} for t, s in steps.items()]
            return amp_call(number, "todo_write", {"todos": todos}, result="Updated")


def amp_thread(messages):
    env = {"initial": {"trees": [{"uri": f"file://{ROOT}"}]}}
    thread = {"id": "T-1", "created": 1_700_000_000_000, "nextMessageId": len(messages)}
    return thread | {"messages": messages, "env": env}


def swe_step(action, observation="", thought="", file="n/a"):
    state = {"working_dir": ROOT, "open_file": file}
    return {"action": action, "observation": observation, "thought": thought, "state": state}


def swe_agent(scenario):
    """Only its history has the requests, and it has no plan."""
    steps = []
    for item in scenario:
        match item:
            case Run(command, output):
                steps.append(swe_step(command, output))
            case Refused(command):
                blocked = f"Operation '{command}' is not supported by this environment."
                steps.append(swe_step(command, blocked))
            case Change(path, old, new, misses):
                words = ["str_replace", f"{ROOT}/{path}", "--old_str", old, "--new_str", new]
                shown = MISS if misses else f"The file {ROOT}/{path} has been edited."
                steps.append(swe_step(f"str_replace_editor {shlex.join(words)}", shown))
            case Say(text):
                steps.append(swe_step("", thought=text))
            case Alien():
                steps.append(ALIEN)
    asked = [plain("user", item.text) for item in scenario if isinstance(item, User | Injected)]
    return {"trajectory": steps, "history": asked}


WRITERS = {
    "droid": lines("droid", lambda s: droid_rows(records(s, blocks, droid_exchange))),
    "amp": document("amp", lambda s: amp_thread(records(s, blocks, amp_exchange))),
    "swe-agent": document("swe-agent", swe_agent),
}
