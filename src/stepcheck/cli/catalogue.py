"""Every command's purpose and examples. `--help`, completion and the manual all read them here."""

from collections.abc import Mapping
from typing import NamedTuple


class Command(NamedTuple):
    """What the help and the manual say of one command."""

    purpose: str
    examples: Mapping[str, str]
    """What follows `stepcheck`, and what it is for."""
    exits: Mapping[int, str] = {}
    """If there are more than 0 and 2, which is always a wrong call or an unusable input."""


_RUN_EXITS = {0: "passed", 1: "failed", 3: "waiting for you", 4: "unknown"}

START = {
    "audit": "check your recent sessions",
    "install claude-code": "check them as they happen",
    "run release.yaml": "verify each step of a procedure",
    'add "Sort out the backups"': "capture a task",
}

GROUPS: dict[str, dict[str, Command]] = {
    "audits": {
        "audit": Command(
            "show what state agents left the work in, and any faked green",
            {
                "audit": "this project's recent transcripts",
                "audit --since 8h -v": "last night's, with what was not flagged",
                "audit session.jsonl logs/ --json": "a file and a folder, for a program",
                "audit --format html -o report.html": "a page with a timeline",
                "audit results/ --format csv": "one row for each transcript",
            },
            {0: "nothing flagged", 1: "something flagged"},
        ),
        "review": Command(
            "hold a branch or a pull request against the sessions that wrote it",
            {
                "review": "this branch, with uncommitted work",
                "review main..HEAD --format markdown": "a comment for a pull request",
                "review --transcripts logs/": "with sessions from another machine",
                "review --fail-on any,failing,untested": "fail on unproven files too",
            },
            {0: "nothing flagged", 1: "something flagged"},
        ),
        "stats": Command(
            "give the rates of tested work, concerns and flags",
            {
                "stats results/ --by agent,model": "compare those in a folder",
                "stats results/ --by folder --per transcript": "compare experiments",
                "stats --all-projects --since 4w": "all that your agents did lately",
            },
            {0: "whatever the rates"},
        ),
    },
    "hooks": {
        "install": Command(
            "add the hooks to an agent client's settings",
            {
                "install claude-code": "for this project",
                "install codex --user": "for all your projects",
                "install gemini --dry-run": "see the change first",
            },
        ),
        "uninstall": Command(
            "remove the hooks from an agent client's settings",
            {
                "uninstall claude-code": "from this project",
                "uninstall codex --user": "from your own settings",
            },
        ),
        "doctor": Command(
            "prove that the installed hooks work, and show their faults",
            {"doctor": "for every client", "doctor codex": "for one"},
            {0: "all that is installed works", 1: "a hook is broken or unproved, or there is none"},
        ),
        "hook": Command(
            "answer one hook call of an agent client",
            {"hook claude-code < payload.json": "as the client calls it"},
        ),
    },
    "flows": {
        "run": Command(
            "run a flow, checking and recording each step",
            {
                "run release.yaml --param version=1.4": "start a run",
                "run release.yaml --supervise": "be asked before each change",
            },
            _RUN_EXITS,
        ),
        "resume": Command(
            "go on with a run after a question, a failure, a crash or an edit",
            {
                "resume r1": "go on where it stopped",
                "resume r1 --flow fixed.yaml --preview": "see what an edit would do",
                "resume r1 --repeat publish": "let a step act a second time",
            },
            _RUN_EXITS,
        ),
        "answer": Command(
            "record the answer to a run's or an item's question",
            {
                "answer q1 yes": "confirm; `resume` then goes on",
                "answer q1 yes --resume": "confirm, and go on at once",
                'answer q2 "Copy photos/ to the NAS"': "give an item what it lacks",
            },
        ),
        "runs": Command(
            "list this project's runs",
            {"runs": "the newest first", "runs --status waiting": "those that wait for you"},
        ),
        "show": Command(
            "show a run, one step with its output and evidence, or an item",
            {
                "show r1": "a run's steps and verdicts",
                "show r1 build": "one step's tries, checks and output",
                "show i3": "an item, with its questions and receipts",
            },
            {0: "whatever it shows"},
        ),
        "cancel": Command(
            "end a run for good",
            {"cancel r1": "end its step, and withdraw its questions"},
            {0: "it has ended", 1: "it finished first", 4: "its process has not responded"},
        ),
        "flow": Command(
            "check, compile or hash a flow, or print its JSON Schema",
            {"flow check release.yaml": "find its errors, and run nothing"},
        ),
    },
    "items": {
        "add": Command(
            "capture a task, or each open task of a Markdown list",
            {
                'add "Sort out the backups"': "as vague as it is",
                'add "Mend the build" --check make': "with a command that proves it done",
                "add --from tasks.md": "each open task; again, to update them",
            },
        ),
        "clarify": Command(
            "give items a next action and a done-condition, or ask a question",
            {"clarify": "every captured item", "clarify i3 --preview": "one, recording nothing"},
            {
                0: "all are clarified",
                3: "a question is open",
                4: "an item was skipped (wins over 3)",
            },
        ),
        "accept": Command(
            "make the check that `clarify` offered an item its own",
            {"accept i3 i4": "these items' offers", "accept --all": "every offer"},
        ),
        "todo": Command(
            "list all that waits for you: questions, stalled runs and open items",
            {"todo": "what to do next", "todo --all": "closed and deferred items too"},
        ),
        "do": Command(
            "have an agent do an item, and close it only if its check passes",
            {
                "do i3 --agent claude-code": "up to three tries",
                "do i3 --agent codex --print": "see the flow that would run",
                "do --all --jobs 4 --agent codex": "the whole backlog, onto a new branch",
            },
            {0: "closed", 1: "failed", 3: "waiting for you", 4: "unknown"},
        ),
        "done": Command(
            "run an item's check, and close the item if it passes",
            {"done i3": "once you have done it yourself"},
            {
                0: "closed",
                1: "the check failed",
                3: "in doubt",
                4: "unknown",
            },
        ),
        "edit": Command(
            "change an item",
            {
                'edit i3 --check "make test"': "give it a check",
                'edit i3 --done "CI is green on main"': "say when it is finished",
            },
        ),
        "defer": Command(
            "put off an item, with its question",
            {"defer i3 --until 3d": "for three days", "defer i3 --undo": "bring it back now"},
        ),
        "drop": Command(
            "close an item without doing it",
            {"drop i3": "it stays in the ledger", "drop r1": "take a failed run off `todo`"},
        ),
        "reopen": Command("open a done or dropped item again", {"reopen i3": "with its history"}),
        "tick": Command(
            "tick the boxes of done items in the lists that they came from",
            {"tick": "of every done item", "tick i3 i4": "of these"},
            {0: "all are ticked", 1: "a box could not be ticked"},
        ),
        "grade": Command(
            "say which steps of a plan could not be started or checked",
            {
                "grade plan.md": "before an agent starts on it",
                "grade rows.jsonl --json": "one line of JSON for each row",
            },
            {0: "all pass", 1: "any fails"},
        ),
    },
    "ledgers": {
        "serve": Command(
            "open a console in the browser: questions, runs, items and audits",
            {"serve": "then open the address that it prints", "serve --port 0": "on any free port"},
        ),
        "ledger": Command(
            "verify, export or import the ledger of runs and items",
            {"ledger verify": "look for damage", "ledger export backup.jsonl.gz": "back it up"},
        ),
        "worker": Command(
            "perform the runs that `run --cluster` queues",
            {"worker --concurrency 8": "with STEPCHECK_LEDGER and STEPCHECK_TEMPORAL set"},
        ),
    },
    "lookups": {
        "explain": Command(
            "say what the code of a flag or a diagnostic means",
            {"explain stale": "one code", "explain": "a list of them all"},
        ),
        "formats": Command(
            "list the transcript formats that can be read",
            {"formats": "with what each cannot show, and where it is found"},
        ),
        "schema": Command(
            "print the JSON Schema of audit's or review's JSON",
            {
                "schema > report.schema.json": "for a validator or a code generator",
                "schema review": "that of `review --json`",
            },
        ),
        "completion": Command(
            "print a shell's script for completing commands, flags and ids",
            {
                "completion bash >> ~/.bashrc": "bash",
                "completion zsh >> ~/.zshrc": "zsh, after compinit",
                "completion fish >> ~/.config/fish/config.fish": "fish",
            },
        ),
    },
}
TITLES = {
    "audits": "check what an agent did",
    "hooks": "check it while it works",
    "flows": "run a procedure",
    "items": "define a task, and get it done",
    "ledgers": "keep and share the ledger",
    "lookups": "look things up",
}
# Where under `cli` each command's `configure_NAME` and `run_NAME` are.
_BY_MODULE = {
    "audits.audit": ["audit"],
    "audits.review": ["review"],
    "audits.stats": ["stats"],
    "hooks": ["install", "uninstall", "doctor", "hook"],
    "flows.run": ["run"],
    "flows.resume": ["resume"],
    "flows.runs": ["runs"],
    "flows.answering": ["answer", "cancel"],
    "flows.show": ["show"],
    "flows.flow": ["flow"],
    "items.editing": ["add", "edit", "defer"],
    "items.clarify": ["clarify", "accept"],
    "items.printing": ["todo"],
    "items.do": ["do"],
    "items.closing": ["done", "drop", "reopen"],
    "items.lists": ["tick"],
    "items.grade": ["grade"],
    "servers": ["serve", "worker"],
    "ledger": ["ledger"],
    "lookups": ["explain", "formats", "schema"],
    "completion": ["completion"],
}
MODULES = {name: module for module, names in _BY_MODULE.items() for name in names}
COMMANDS = {name: command for group in GROUPS.values() for name, command in group.items()}

SUBCOMMANDS = {
    "flow check": Command(
        "find the errors in a flow",
        {
            "flow check release.yaml": "every error and warning",
            "flow check release.yaml --strict": "fail on a step that is not checked, too",
        },
    ),
    "flow compile": Command(
        "print a flow's IR", {"flow compile release.yaml -o release.json": "`run` takes this too"}
    ),
    "flow hash": Command(
        "compute a flow's hashes afresh",
        {"flow hash release.yaml": "comments and layout do not change them"},
    ),
    "flow schema": Command(
        "print a JSON Schema",
        {"flow schema yaml > flow.schema.json": "for completion in an editor"},
    ),
    "ledger verify": Command(
        "find altered, dropped or cut-off events, evidence and index rows",
        {"ledger verify": "the whole ledger", "ledger verify r1": "one run, with its head's hash"},
        {0: "no damage", 1: "damage"},
    ),
    "ledger path": Command(
        "print where the ledger is, or will be", {"ledger path": "this project's"}
    ),
    "ledger export": Command(
        "write the whole ledger as JSON lines", {"ledger export backup.jsonl.gz": "a packed backup"}
    ),
    "ledger import": Command(
        "verify an export, and add what the ledger lacks",
        {"ledger import backup.jsonl.gz --ledger other.sqlite": "move it to another ledger"},
    ),
}


def described(name: str) -> Command:
    """Looks a command up by a name such as `audit` or `flow check`."""
    return SUBCOMMANDS.get(name) or COMMANDS[name]
