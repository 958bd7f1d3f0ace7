"""What programs may rely on: the Python API, the commands and their JSON.

A snapshot only grows. `ADD_TO_SNAPSHOTS=1` adds the new lines, and nothing takes one away.
"""

import dataclasses
import inspect
import json
import os
import re
import sys
from enum import Enum
from pathlib import Path

import msgspec
from conftest import need
from support import REPOSITORY, cli

import stepcheck
import stepcheck.provider
from stepcheck.cli.catalogue import COMMANDS
from stepcheck.cli.parser import parser_for

EXAMPLES = REPOSITORY / "examples"


def hold(name, lines):
    snapshot = REPOSITORY / "tests" / "samples" / "surface" / f"{name}.txt"
    promised, present = set(snapshot.read_text("utf-8").splitlines()), set(lines)
    # A required argument may become optional, or take several values.
    kept = present | {re.sub(r"\[VALUE.*\]$", "VALUE (required)", line) for line in present}
    assert sorted(promised - kept) == [], "these were released, and must keep working"
    if os.environ.get("ADD_TO_SNAPSHOTS"):
        snapshot.write_text("".join(f"{line}\n" for line in sorted(present)), "utf-8")
    else:
        assert sorted(present - promised) == [], "to promise these, set ADD_TO_SNAPSHOTS=1"


# Their other members serve stepcheck itself, as the manual says.
PRIVATE_BUT = {
    "provider.Outcome": "",
    "provider.Call": "action args folder run_id path idempotency_key secrets seconds_left is_over "
    "cut_short show",
}


def python_lines(name, value):
    if inspect.isfunction(value) or inspect.ismethod(value):
        yield f"{name}{inspect.signature(value, eval_str=True)}"
    elif isinstance(value, property):
        yield f"{name} -> {inspect.signature(value.fget, eval_str=True).return_annotation}"
    elif isinstance(value, Enum):
        yield f"{name} = {value.value!r}"
    elif isinstance(value, str):
        yield f"{name} = {value!r}"
    elif inspect.isclass(value):
        yield f"{name} is a class"
        for line in class_lines(name, value):
            member = re.match(r"\.?(\w*)", line.removeprefix(name))[1]
            if name not in PRIVATE_BUT or member in PRIVATE_BUT[name].split():
                yield line


def class_lines(name, kind):
    if dataclasses.is_dataclass(kind):
        for field in dataclasses.fields(kind):
            yield f"{name}.{field.name}: {inspect.formatannotation(field.type)}"
    elif issubclass(kind, msgspec.Struct):
        for field in msgspec.structs.fields(kind):
            optional = "" if field.required else " = ..."
            yield f"{name}.{field.name}: {inspect.formatannotation(field.type)}{optional}"
    elif "__init__" in vars(kind) and not getattr(kind, "_is_protocol", False):
        yield f"{name}{inspect.signature(kind)}"
    for member in vars(kind):
        if not member.startswith("_"):
            yield from python_lines(f"{name}.{member}", getattr(kind, member))


def test_the_python_api():
    lines = (
        re.sub(r"(?<=[ \[])(?:[a-z_]+\.)+(?=[A-Z])", "", line)
        for prefix, module in (("", stepcheck), ("provider.", stepcheck.provider))
        for name in module.__all__
        for line in python_lines(prefix + name, getattr(module, name))
    )
    hold("python", lines)


def command_lines(parser):
    yield parser.name
    positions = [argument for argument in parser.arguments if not argument.option_strings]
    for argument in parser.arguments:
        for name in argument.option_strings or [f"argument {positions.index(argument) + 1}"]:
            takes = {0: "", "?": " [VALUE]", "*": " [VALUE...]"}.get(argument.nargs, " VALUE")
            is_required = argument.required and argument.nargs != "*"
            yield f"{parser.name} {name}{takes}{' (required)' * is_required}"
            yield from (f"{parser.name} {name} = {choice}" for choice in argument.choices or ())
    for inner in parser.subcommands.values():
        yield from command_lines(inner)


def test_the_commands():
    hold("commands", (line for name in COMMANDS for line in command_lines(parser_for(name))))


# The keys of these objects are the user's own.
OPEN = re.compile(r"\.(params|outputs|heads|inputs|args|output|payload)$|hash\.steps$")
SHIP, SESSION = EXAMPLES / "flows" / "ship.yaml", EXAMPLES / "session.jsonl"
TASK = ("Write hello in greeting.txt", "--done", "greeting.txt contains hello")
AGENT = f"'{sys.executable}' '{EXAMPLES / 'hasty_agent.py'}'"
# A name for each call, its exit status, and its words. They are made in this order.
CALLS = [
    ("audit", 2, "audit", SESSION, "absent.jsonl"),
    ("stats", 0, "stats", SESSION),
    ("install", 0, "install", "gemini"),
    ("doctor", 0, "doctor", "gemini"),
    ("uninstall", 0, "uninstall", "gemini"),
    ("formats", 0, "formats"),
    ("explain", 0, "explain", "stale"),
    ("flow check", 2, "flow", "check", "wrong.yaml"),
    ("flow hash", 0, "flow", "hash", SHIP),
    ("run", 3, "run", SHIP, "--param", "version=1.4"),
    ("todo", 0, "todo"),
    ("answer (run)", 0, "answer", "q1", "yes"),
    ("resume", 0, "resume", "r1"),
    ("resume", 3, "resume", "r1", "--flow", "edited.yaml"),
    ("show (step)", 0, "show", "r1", "build"),
    ("show (events)", 0, "show", "r1", "--events"),
    ("runs", 0, "runs"),
    ("run", 3, "run", SHIP, "--param", "version=1.5"),
    ("cancel", 0, "cancel", "r2"),
    ("add", 0, "add", "Sort out the backups"),
    ("add", 0, "add", *TASK, "--check", "grep -s hello greeting.txt"),
    ("add --from", 0, "add", "--from", "list.md"),
    ("clarify", 3, "clarify", "i1", "i2"),
    ("todo", 0, "todo"),
    ("answer (item)", 0, "answer", "q3", "Copy the photos folder to the external disk"),
    ("edit", 0, "edit", "i1", "--check", "true"),
    ("defer", 0, "defer", "i1", "--until", "3d"),
    ("done", 0, "done", "i1"),
    ("do", 0, "do", "i2", "--agent-command", AGENT),
    ("show (item)", 0, "show", "i2"),
    ("drop", 0, "drop", "i3"),
    ("grade", 1, "grade", EXAMPLES / "plan.md"),
    ("ledger path", 0, "ledger", "path"),
    ("ledger verify", 0, "ledger", "verify", "r1"),
    ("ledger export", 0, "ledger", "export", "backup.jsonl"),
    ("ledger import", 0, "ledger", "import", "backup.jsonl", "--ledger", "copy.sqlite"),
]


def json_lines(place, value):
    yield f"{place}: {'null' if value is None else type(value).__name__}"
    if isinstance(value, list):
        for one in value:
            yield from json_lines(f"{place}[]", one)
    elif isinstance(value, dict) and not OPEN.search(place):
        for key, one in value.items():
            yield from json_lines(f"{place}.{key}", one)


def test_the_json_and_exit_status_of_every_command(monkeypatch):
    need(os.name == "posix", "the flows are for a POSIX shell")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    Path("wrong.yaml").write_text("flow: wrong\nsteps:\n  - id: a\n    rnu: make\n")
    Path("edited.yaml").write_text(SHIP.read_text().replace("cat app.txt", "cat < app.txt"))
    Path("list.md").write_text("- [ ] Renew the domain\n")
    lines = []
    for name, status, *words in CALLS:
        outcome = cli(*words, "--json")
        assert outcome.status == status, (words, outcome.err)
        for text in outcome.out.splitlines() if name == "grade" else [outcome.out]:
            lines += json_lines(name, json.loads(text))
    hold("json", lines)
