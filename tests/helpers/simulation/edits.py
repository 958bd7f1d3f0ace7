"""Edits a generated flow, or one that it calls, as its author might between two resumes."""

import json
import re
from copy import deepcopy

from simulation.flows import compiled

_HOOKS = ("on_fail", "on_error", "on_unknown", "on_drift")


def edited(author):
    """Changes the author's files, and gives the new program. What does not compile is undone."""
    while True:
        before = deepcopy(author.files)
        for _ in range(author.random.randint(1, 2)):
            flow = author.random.choice(list(author.files.values()))
            block = author.random.choice(list(_blocks(flow["steps"])))
            edits = []
            while not any(edits):
                step = author.random.choice(block)
                edits.append(author.random.choice(_EDITS)(author, flow, block, step))
        if program := compiled(author.files)[0]:
            return program
        author.files = before


def _blocks(block):
    yield block
    for step in block:
        for name in ("do", "then", "else"):
            if name in step:
                yield from _blocks(step[name])


def _insert(author, flow, block, step):
    block.insert(author.random.randint(0, len(block)), author.step(["params.p"], 2, True))
    return True


def _delete(author, flow, block, step):
    if len(block) < 2:
        return False
    block.remove(step)
    flow["outputs"] = {"out": "${{ str(params.p) }}"}
    return True


def _reorder(author, flow, block, step):
    author.random.shuffle(block)
    return len(block) > 1


def _change_action(author, flow, block, step):
    if "run" in step:
        step.pop("fallback", None)
        author.add_action(step, step["run"].split()[0], "done_if" in step)
    return "run" in step


def _change_check(author, flow, block, step):
    if name := "expect" if "run" in step else "assert" if "assert" in step else None:
        step[name] = author.checks()
        if name == "expect" and author.chance(0.2):
            del step[name]
    return name


def _change_preflight(author, flow, block, step):
    if not step.pop("preflight", None):
        step["preflight"] = author.preflight()
    return author.chance(0.5)


def _change_handler(author, flow, block, step):
    owner = author.random.choice([flow, step, step])
    hook = author.random.choice([hook for hook in _HOOKS if hook in owner] or _HOOKS)
    if not owner.pop(hook, None) or author.chance(0.7):
        owner[hook] = author.handler(1)
    return True


def _change_prompt(author, flow, block, step):
    if "human" in step:
        step["human"] += " Sure?"
    return "human" in step


def _change_call(author, flow, block, step):
    if "call" in step and author.chance(0.5):
        step["with"] = {"p": author.name("p")}
    elif "call" in step:
        step["call"] = author.random.choice(list(author.files))
    return "call" in step


def _change_loop(author, flow, block, step):
    if "foreach" in step and author.chance(0.7):
        step["foreach"] = author.items()
    elif "foreach" in step and not step.pop("parallel", None):
        step["parallel"] = 2
    return "foreach" in step


def _change_value(author, flow, block, step):
    if "if" in step:
        step["if"] = step["if"].replace("!=", "==")
    if "let" in step:
        step["let"] = {name: f"{text}!" for name, text in step["let"].items()}
    return "if" in step or "let" in step


def _rename(author, flow, block, step):
    old, new = step["id"], author.name("s")
    renamed = json.loads(re.sub(rf"\b{old}\b", new, json.dumps(flow)))
    flow.update(renamed)
    return True


def _wrap(author, flow, block, step):
    block[block.index(step)] = {"id": author.name("s"), "if": "${{ 1 != 2 }}", "then": [step]}
    return True


_EDITS = (
    _rename,
    _wrap,
    _insert,
    _delete,
    _reorder,
    _change_preflight,
    _change_handler,
    *(_change_action, _change_check, _change_prompt, _change_call, _change_loop, _change_value) * 2,
)
