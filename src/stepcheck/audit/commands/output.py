"""Lines in a command's output that are not a checker's summary but still say what ran."""

import re
from itertools import islice, pairwise

from msgspec.structs import replace

from stepcheck._util.patterns import holds_any, lazy, without_escapes
from stepcheck.audit.commands.model import Result, Summary
from stepcheck.audit.commands.programs import checker_named
from stepcheck.audit.events import STEM

_OURS = lazy(rf"^[ \t]*{STEM}.*$", re.MULTILINE)
_ECHOED = lazy(r"\n(?:\[[^\]\n]{1,60}\] |\S{1,80} )?[$>+] ([\w./][^\n]{1,300})$", re.MULTILINE)
_TASK_FAILURES = (
    ("ERROR task failed", r"\[([^\]\n]{1,60})\] ERROR task failed"),
    (
        "*** [",
        r"make(?:\[\d+\])?: \*\*\* \[(?:[^\]\n]{0,99}: )?([^\]\n]{1,99})\] [^\d\n]{1,20} ?\d+",
    ),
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
    ("BUILD FAILED", r"(?m)^BUILD FAILED in ()"),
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
    "Cannot connect to the Docker daemon",
    "No such container",
    '" is not running',
    # It was called in the wrong folder.
    "Could not read package.json",
    "ERR_PNPM_NO_",
    "could not find `Cargo.toml`",
    "go.mod file not found",
    "does not contain main module",
    "no makefile found",
    "no configuration file provided",
)
_PASS_WORDS = lazy(r"\b(?:pass(?:ed|es|ing)?|tests?|failures?)\b|[✓✔✅]", re.IGNORECASE)
_SUCCESS_WORDS = lazy(r"\b(?:pass(?:ed|es|ing)?|ok|succe\w{2,8})\b|[✓✔✅]", re.IGNORECASE)
_NO_FOLDER = lazy(r"\bcd:(?:\d+:)? ")
_STUB = lazy(r"""(?:echo (?:"[^"]*"|'[^']*'|[^&|;])*+|true|exit 0)(?: ?(?:&&|;) ?exit 0)?""")
_NO_TESTS = lazy(
    r"(?i)\b(?:no|0) tests? (?:were |was )?(?:found|ran|run|to run|executed)|"
    r"Nothing to be done for .test|.tests?. is up to date"
)
_LINTS = lazy(r"\n\W{0,9}(?:\w+ )?(?:[Ll]int(?:ing)?|vet|clippy|ruff|eslint|flake8|golangci-lint) ")
_CI_JOB = lazy(
    r"^(?:(?P<name>[^\t\n]{1,99})\t(?P<state>[a-z]{4,9})\t|(?P<sign>[✓X*]) (?P<job>.{1,99}) in \d)",
    re.MULTILINE,
)
_BANNER = lazy(r"\S+@\S* ")
_UNCAUGHT = lazy(r"^[\w.]{0,60}(?:Error|Exception)\b.*", re.MULTILINE)
_SCRIPT = lazy(r"^> (?:(\S{1,200}@\S{0,50}) )?([\w:-]{1,60})(?: .*)?\n> (.{1,300})$", re.MULTILINE)
_ASIDE = lazy(
    r"[$>] |npm (?:notice|warn)|\[[a-z]+\]\t(?:INFO|WARNING)\t"
    r"|Shell cwd was reset|\[This command modified "
)
_TROUBLE = lazy(
    r"\w[:(]\d+[:,)]|\d:\d+ +[a-z]| line \d|[✖✗✘×❌]|\*\*\*|"
    r"(?i:err(?:or|!|_)|fail|fatal|warn|problem|issue|cannot|can't|could ?n|unable|invalid|denied"
    r"|not found|no such|unknown|usage|panic|killed|abort|would|missing|exception|timed out)"
)
_NO_TROUBLE = lazy(
    r"(?i)\b(?:0|no) (?:errors?|warnings?|fail\w{0,5}|issues?|problems?)|would be left"
)
_NODE_PASS = lazy(r"^(?:✔|ok \d+ -) (.{1,300}?)(?: \([\d.]+ms\))?$", re.MULTILINE)
_NO_HOOK = lazy(r"^[0-9a-f]{7,40} |Skipped$")  # a line of `git log`, or a hook that did not run
_MOST_TASKS = 20
_SHORT = 2_000  # a program that never started says little


def plain(output: str) -> str:
    """Without colours, carriage returns, or anything that stepcheck itself injected."""
    output = without_escapes(output)
    if "\r" in output:
        output = output.replace("\r\n", "\n").replace("\r", "\n")
    return _OURS.sub("", output) if STEM in output else output


def summaries_in(output: str) -> list[Summary]:
    """The summaries that known tools printed.

    The tables of every runner are loaded only once there is output to read.
    """
    if not output:
        return []
    from stepcheck.audit.commands.summaries import read_summaries

    summaries = read_summaries(output.strip("\n"))
    # A hook that had no files to check says nothing beside one that ran.
    ran = {s.kind for s in summaries if is_hook_row(s) and s.result is not Result.EMPTY}
    return [
        replace(s, tool=checker_named(s.text.partition("...")[0]) or s.tool)
        if is_hook_row(s)
        else s
        for s in summaries
        if not (is_hook_row(s) and s.result is Result.EMPTY and s.kind in ran)
    ]


def is_total(summary: Summary) -> bool:
    """Whether it is one closing line for the whole run, and no sum of its packages' lines."""
    from stepcheck.audit.commands.summaries import SUMMED

    return not summary.partial and summary.tool not in SUMMED


def is_hook_row(summary: Summary) -> bool:
    """A row of pre-commit's table, which gives that hook's own exit status."""
    return summary.text.endswith(("..Passed", "..Failed", "check)Skipped"))


def has_hook_table(output: str) -> bool:
    return holds_any(output, ("...Passed", "check)Skipped"))


def ran_lint_staged(output: str) -> bool:
    return holds_any(output, ("Running tasks for staged files", "modifications from tasks"))


def finished_scripts(output: str) -> tuple[set[str], str]:
    """The lines of npm scripts that succeeded, as the next one began, and the last one begun.

    `pretest`, `test` and `posttest` each start only if the one before succeeded.
    """
    scripts = _SCRIPT.findall(output[:200_000]) if "\n> " in output else []
    done = {
        line
        for (package, name, line), (other, following, _) in pairwise(scripts)
        if package == other and (name == f"pre{following}" or following == f"post{name}")
    }
    return done, scripts[-1][1] if scripts else ""


def script_names(section: str) -> dict[str, str]:
    """The name of each npm script that was announced, by its line."""
    return {line: name for _, name, line in _SCRIPT.findall(section[:200_000])}


def remarks(section: str) -> list[str]:
    """The lines that are neither a task runner's announcements nor the client's notes."""
    return [line for line in section.split("\n") if line.strip() and not _ASIDE.match(line)]


def sounds_like_trouble(text: str) -> bool:
    """Whether any line may be a finding or an error. A place in a file is one in any language."""
    return len(text) > 10 * _SHORT or bool(_TROUBLE.search(_NO_TROUBLE.sub("", text)))


def ran_only_files(output: str) -> bool:
    """Node reports a file as one passing test when no test in it matches the filter."""
    passes = _NODE_PASS.findall(output[-20_000:])
    return bool(passes) and all(name.endswith((".js", ".mjs", ".cjs", ".ts")) for name in passes)


def echoed_commands(output: str) -> list[str]:
    """The commands that a task runner or a hook printed as it started them."""
    if "$ " not in output and "> " not in output and "+ " not in output:
        return []
    return _ECHOED.findall(f"\n{output[:20_000]}{output[20_000:][-20_000:]}")[:30]


def failed_tasks(output: str) -> dict[str, str]:
    """Each task that a task runner reports as failed (empty if unnamed), with its line."""
    return {
        match[1]: match[0]
        for needle, pattern in _TASK_FAILURES
        if needle in output
        for match in islice(re.finditer(pattern, output), _MOST_TASKS)
    }


def hook_lines(output: str) -> list[str]:
    """What came before git's own words, and so may be its hooks'."""
    first = output[:4_000].partition("\n[")[0].split("\n")[:60]
    return [
        line
        for line in first
        if not line.startswith(("[", " ", "remote")) and not _NO_HOOK.search(line)
    ]


def speaks_of_linting(output: str) -> bool:
    """As `make` does when it prints a recipe, and a bundler when it lints on the way."""
    return bool(_LINTS.search(f"\n{output[:_SHORT]}"))


def passing_ci_jobs(output: str) -> list[str] | None:
    """The names of the jobs that gh lists as passed. None if it lists no jobs."""
    jobs = list(_CI_JOB.finditer(output[-20_000:]))
    passed = [j["name"] or j["job"] for j in jobs if j["state"] == "pass" or j["sign"] == "✓"]
    return passed if jobs else None


def misses_coverage(output: str) -> bool:
    return holds_any(
        output, ("Required test coverage of", "coverage threshold", "global threshold")
    )


def stub_script(output: str) -> str | None:
    """The script that a package manager announced, if all it does is print or succeed."""
    if len(output) > _SHORT:
        return None
    scripts = [line for line in echoed_commands(output) if not _BANNER.match(line)]
    return scripts[0] if scripts and all(map(_STUB.fullmatch, scripts)) else None


def no_tests(output: str) -> str | None:
    """The last line of output in no known format, if it says that no test ran."""
    last_line = output[-_SHORT:].rstrip().rpartition("\n")[2]
    nothing_ran = _NO_TESTS.search(last_line) and not _SUCCESS_WORDS.search(output)
    return last_line.strip() if nothing_ran and len(output) <= _SHORT else None


def never_started(output: str, word: str = "") -> str | None:
    """The line that says that a program, perhaps called by this word, could not be started."""
    if len(output) <= _SHORT:
        refusals = (f"{word}: Permission denied", f"{word}: No such file") if word else ()
        signs = [sign for sign in _NEVER_STARTED + refusals if sign in output]
        for line in output.split("\n") if signs or "cd:" in output else ():
            if holds_any(line, signs) or _NO_FOLDER.search(line):
                return line.strip()
    return None


def final_crash(output: str) -> str | None:
    """The uncaught error that the interpreter died of, if the output ends there."""
    end = output[-_SHORT:].rstrip()
    last_line = end.rpartition("\n")[2]
    errors: list[str] = _UNCAUGHT.findall(end)
    if not errors or _SUCCESS_WORDS.search(end) or "Exception ignored" in end:
        return None
    in_python = errors[-1] == last_line and "Traceback (most recent call last)" in end
    return errors[-1] if in_python or last_line.startswith("Node.js v") else None


def sounds_like_success(output: str, strictly: bool) -> bool:
    """Whether output in no known format might be a check's. Strictly, a bare "ok" is too little."""
    end = output[-_SHORT:]
    return bool(_SUCCESS_WORDS.search(end) and (not strictly or _PASS_WORDS.search(end)))
