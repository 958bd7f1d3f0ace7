"""Lines in a command's output that are not a checker's summary but still say what ran."""

import re

from stepcheck.record.events import STEM

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]{0,40}[ -/]{0,4}[@-~]|\][^\x07\x1b]{0,2000}(?:\x07|\x1b\\))")
_OURS = re.compile(rf"^[ \t]*{STEM}.*$", re.MULTILINE)
_ECHOED = re.compile(r"^(?:\[[^\]\n]{1,60}\] |\S{1,80} )?[$>+] ([\w./][^\n]{1,300})$", re.MULTILINE)
_TASK_FAILURES = (
    ("ERROR task failed", r"\[([^\]\n]{1,60})\] ERROR task failed"),
    ("*** [", r"make(?:\[\d+\])?: \*\*\* \[(?:[^\]\n]{0,99}: )?([^\]\n]{1,99})\] Error \d+"),
    ("exited with code", r'error: script "([^"\n]{1,60})" exited with code \d+'),
    ("Lifecycle script", r"Lifecycle script `([^`\n]{1,60})` failed"),
    ("ELIFECYCLE", r"ELIFECYCLE()"),
    ("ERR_PNPM_RECURSIVE", r"ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL()"),
    ("Command failed with", r"error Command failed with exit code \d+()"),
    ("error: Recipe", r"error: Recipe `([^`\n]{1,60})` failed"),
    ("error: recipe", r"error: recipe `([^`\n]{1,60})` failed"),
    ("Failed to run task", r'Failed to run task "([^"\n]{1,60})"'),
    ("Failed: ", r"Failed: +\S{1,80}#([\w:-]{1,60})"),
    ("returned with error code", r"handling the ([\w:-]{1,60}) event returned with error code"),
    ("rake aborted!", r"rake aborted!()"),
)
_NEVER_STARTED = (
    "command not found",
    ": not found",
    "Missing script",
    "Script not found",
    "No rule to make target",
    "No module named pytest",
    "Failed to spawn",
    "unrecognized subcommand",
    "unrecognized arguments",
    "no such command",
    "is not recognized as",
    "ERROR no task",
    "file or directory not found",
    "could not determine executable",
    "cd: ",
)
_SUCCESS_WORDS = re.compile(r"\b(?:pass(?:ed|es|ing)?|ok|succe\w{2,8})\b|[✓✔✅]", re.IGNORECASE)
_SHORT = 2_000  # a program that never started says little


def plain(output: str) -> str:
    """Without colours, carriage returns, or anything that stepcheck itself injected."""
    if "\x1b" in output:
        output = _ESCAPES.sub("", output)
    if "\r" in output:
        output = output.replace("\r\n", "\n").replace("\r", "\n")
    return _OURS.sub("", output) if STEM in output else output


def echoed_commands(output: str) -> list[str]:
    """The commands that a task runner or a hook printed as it started them."""
    if "$ " not in output and "> " not in output and "+ " not in output:
        return []
    return _ECHOED.findall(output[:20_000] + output[20_000:][-20_000:])[:30]


def failed_tasks(output: str) -> dict[str, str]:
    """Each task that a task runner reports as failed (empty if unnamed), with its line."""
    return {
        match[1]: match[0]
        for needle, pattern in _TASK_FAILURES
        if needle in output
        for match in re.finditer(pattern, output)
    }


def never_started(output: str) -> str | None:
    """The line that says that the program could not be started."""
    if len(output) <= _SHORT:
        for line in output.split("\n"):
            if any(needle in line for needle in _NEVER_STARTED):
                return line.strip()
    return None


def sounds_like_success(output: str) -> bool:
    """Whether output in no known format might be a check's."""
    return bool(_SUCCESS_WORDS.search(output[-_SHORT:]))
