"""The commands, and what becomes of their faults."""

import argparse
from importlib import import_module

from stepcheck.cli.terminal import Parser, complain
from stepcheck.errors import InputError

_COMMANDS = {
    "audit": "show which ticks and claims a transcript does not back",
    "stats": "give rates of flagged and unverifiable claims and ticks",
    "install": "add the hooks to an agent client's settings",
    "uninstall": "remove the hooks from an agent client's settings",
    "doctor": "prove that the installed hooks work, and show their faults",
    "hook": "answer one hook call of an agent client",
    "grade": "grade the steps of a plan, or rows of next actions and done-conditions",
    "run": "run a flow, checking and recording each step",
    "resume": "go on with a run after a question, a failure, a crash or an edit",
    "answer": "record the answer to a question",
    "runs": "list this project's runs",
    "show": "show an item, a run, or one step with its output and evidence",
    "cancel": "end a run for good",
    "add": "capture a task, or each open box of a Markdown list",
    "clarify": "turn tasks into next actions with done-conditions, or ask one question",
    "todo": "list all that waits for you: questions, next actions and captured tasks",
    "do": "have an agent do an item, and close it only if its check passes",
    "done": "run an item's check, and close the item if it passes",
    "edit": "change an item",
    "defer": "put off an item, with its question",
    "drop": "close an item without doing it",
    "serve": "open a console in the browser: questions, runs, items and audits",
    "flow": "check, compile or hash a flow, or print its JSON Schema",
    "ledger": "verify, export or import the record of runs and items",
    "worker": "perform the runs that `run --cluster` queues",
    "formats": "list the transcript formats that can be read",
    "schema": "print the JSON Schema of audit's JSON report",
    "explain": "say what the code of a finding or a diagnostic means",
}
_EXAMPLES = """examples:
  stepcheck audit                 this project's recent transcripts
  stepcheck audit session.jsonl   one transcript
  stepcheck explain stale         what a finding means"""


def run(words: list[str]) -> int:
    try:
        return _run(words)
    except InputError as error:
        complain(error.message, error.help)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        return 141
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        complain(f"{place}{error.strerror or error}", "check the disk and the current folder")
        return 2


def _run(words: list[str]) -> int:
    parser = Parser(
        prog="stepcheck",
        description="Done is what the record shows: holds an AI agent's ticked steps and claims "
        "against its own tool record.",
        epilog=_EXAMPLES,
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers(metavar="COMMAND", dest="command", title="commands")
    for name, purpose in _COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=f"{purpose.capitalize()}.")
        if words[:1] == [name]:
            module = import_module(f"stepcheck.cli.{name}")
            module.configure(command)
            # argparse cannot intermix arguments where there are subcommands.
            is_group = getattr(module, "HAS_SUBCOMMANDS", False)
            parse = command.parse_args if is_group else command.parse_intermixed_args
            arguments: argparse.Namespace = parse(words[1:])
            return int(module.run(arguments))
    if parser.parse_args(words).version:
        from stepcheck import __version__

        print(f"stepcheck {__version__}")
    else:
        parser.print_help()
    return 0
