"""Reads what a forge or a deploy tool printed: the state of CI, a merge, a deployment.

Their exit status says little. `gh run view` exits 0 on a run that failed, and `gh pr merge` exits
1 if it has merged but cannot delete the branch.
"""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from stepcheck._util.patterns import lazy
from stepcheck.audit.commands.model import CheckRun, Kind, Purpose, Result, Summary
from stepcheck.audit.commands.results import ParsedShell, ShellResult
from stepcheck.audit.commands.script import Command

_READ = 20_000  # characters, from the end
_MOST_JOBS = 60
_STATES = {
    **dict.fromkeys(("pass", "passed", "success", "✓"), Result.PASSED),
    **dict.fromkeys(("fail", "failed", "failure", "timed_out", "x"), Result.FAILED),
    **dict.fromkeys(("pending", "queued", "in_progress", "running", "*"), Result.UNFINISHED),
    **dict.fromkeys(("waiting", "cancel", "cancelled", "canceled"), Result.UNFINISHED),
}
_STATE = "|".join(state for state in _STATES if len(state) > 1)
_JOB_ROWS = (
    lazy(r"(?m)^(?P<job>[^\t\n]{1,120})\t(?P<state>pass|fail|pending|cancel)\t"),
    lazy(r"(?m)^(?P<state>[✓X*]) (?P<job>.{1,120}?)(?: in \d\w*(?: \(ID \d+\))?| \(ID \d+\))$"),
    lazy(r"(?m)^Run (?P<job>.{1,120}) \(\d+\) (?:has already )?completed with '(?P<state>\w+)'"),
    lazy(rf"(?m)^\((?P<state>{_STATE})\) • [^\t\n]*\t(?:[^\t\n]*\t+)?(?P<job>[^\t\n]+)$"),
    lazy(r"(?m)^(?P<job>Pipeline) [Ss]tate: (?P<state>\w+)"),
)
_LISTED_RUN = lazy(r"(?m)^(\w+)\t(\w*)\t([^\t\n]*)\t([^\t\n]*)\t([^\t\n]*)\t\w+\t\d+\t")
_LINE_NUMBER = lazy(r"(?m)^ *\d+[\t→]")
_POLL = lazy(r"\d+|completed")
_OBJECT = lazy(r"\{[^{}]{1,2000}\}")
_JSON_NAME = lazy(r'"(?:name|context|workflowName)": ?"([^"]+)"')
_JSON_STATE = lazy(rf'(?i)"(?:conclusion|state|status|bucket)": ?"({_STATE})"')
_LOOSE_STATE = lazy(rf"(?<![\w/.-])(?:{_STATE}|{_STATE.upper()})(?![\w/.-])(?!\W{{1,3}}0\b)")
_NO_CHECKS = lazy(r"(?m)^no checks reported on .*")
_OPEN = lazy(r'(?m)"state": ?"(?:OPEN|opened)"|^state:\t(?:OPEN|open)$|^OPEN$')
_MERGED = lazy(
    r'(?m)^(?![=-]).{0,200}?(?<!NOT )\bMERGED\b.{0,80}|"merged_?[aA]t": ?"\d[^"]*"|"merged": ?true|'
    r'^state:\tmerged|"state": ?"merged"'
)
_MERGE_MADE = lazy(
    r"(?m)^.{0,4}(?:(?:\w+ and m|M)erged pull request|Merged!|Merge made by|Fast-forward|"
    r"Pull request \S+ was already merged|failed to delete (?:local|remote) branch).*"
)
_MERGE_REFUSED = lazy(
    r"(?m)^.{0,120}(?:is not mergeable|\(mergePullRequest\)|Automatic merge failed|"
    r"Not possible to fast-forward|not something we can merge|would be overwritten by merge).*"
)
_TROUBLE = lazy(r"(?im)^(?:x |! |error|fatal|failed|graphql|http \d|non-200|no pull|unknown|usage)")
_DEPLOYED = lazy(
    r"(?m)^\W{0,6}(?:\+ \S+@\d\S*$|Published \S|Uploaded \S+ v\d|Successfully (?:registered gem|"
    r"published)|View at:|Your package was pushed|\S+: digest: sha256:|Production: https|"
    r"Deploy (?:is live|complete)|Deployment complete|Deployed \S|Current Version ID|"
    r"Visit your newly deployed|Apply complete!|STATUS: deployed|.{1,80} successfully rolled out|"
    r"Service \[.{1,160} has been deployed|https://\S+/releases/tag/).*"
)
_NOT_DEPLOYED = lazy(
    r"(?m)^(?:npm (?:ERR!|error) code E\w+|error: failed to publish|Error: (?:UPGRADE|"
    r"INSTALLATION) FAILED|ERROR +HTTPError: 4|denied: |ERROR: \(gcloud\.).*"
)


def with_forge_output(
    call: ParsedShell, shown: ShellResult, runs: list[CheckRun]
) -> list[CheckRun]:
    """The runs of a call, with those of CI, merges and deployments decided by what they printed."""
    found: list[CheckRun] = []
    for run in runs:
        if run.kind in _READERS and not run.doubtful and run.order[1] < len(call.roles):
            # The log of a background job is read as a file, with numbered lines.
            output = _LINE_NUMBER.sub("", shown.output[-_READ:])
            run = _READERS[run.kind](run, call, replace(shown, output=output))
        found.append(run)
    return [*found, *_merges_in_view(call, shown)]


def _jobs(output: str) -> dict[str, Result]:
    """The last state of each job in a table of gh or glab."""
    rows = sorted((m for row in _JOB_ROWS for m in row.finditer(output)), key=re.Match.start)
    states = {row["job"]: _STATES.get(row["state"].lower()) for row in rows}
    return {job: state for job, state in states.items() if state}


def _newest_runs(output: str) -> dict[str, Result]:
    """From a list of runs, the workflows of the newest commit."""
    rows = _LISTED_RUN.findall(output)
    newest = [row for row in rows if row[2::2] == rows[0][2::2]]
    states = {row[3]: _STATES.get(row[1] or row[0]) for row in reversed(newest)}
    return {job: state for job, state in states.items() if state}


def _json_jobs(output: str, *, is_list: bool) -> dict[str, Result]:
    """A list of runs starts with the newest. Of a run's jobs, steps or checks, all count."""
    jobs: dict[str, Result] = {}
    for number, text in enumerate(_OBJECT.findall(output)):
        if state := _JSON_STATE.search(text):
            name = _JSON_NAME.search(text)
            key = name[1] if name else "the run" if is_list else f"job {number + 1}"
            jobs.setdefault(key, _STATES[state[1].lower()])
    return jobs


def _loose_jobs(output: str) -> dict[str, Result]:
    """Lines that a query or a filter has shaped, each with a state somewhere in it."""
    jobs: dict[str, Result] = {}
    for line in output.split("\n")[-_MOST_JOBS:]:
        if len(line) < 400 and (words := _LOOSE_STATE.findall(line)):
            name = _POLL.sub("", _LOOSE_STATE.sub("", line)).strip(' \t:|/-="[]{},')
            jobs[name or "the run"] = _worst({_STATES[word.lower()] for word in words})
    return jobs


def _worst(states: set[Result]) -> Result:
    return next(s for s in (Result.FAILED, Result.UNFINISHED, Result.PASSED) if s in states)


def _look_at_ci(run: CheckRun, call: ParsedShell, shown: ShellResult) -> CheckRun:
    command, tool = call.script.commands[run.order[1]], call.roles[run.order[1]].tool
    is_list = tool.endswith(" list")
    is_json = "--json" in command.argv or " api" in tool
    jobs = _newest_runs(shown.output) if is_list else _jobs(shown.output)
    jobs = jobs or _json_jobs(shown.output, is_list=is_list)
    # A list may be of any branch, and the tables of several looks cannot be told apart.
    looks = {role.selectors for role in call.roles if Kind.CI in role.kinds}
    is_exact = not is_list and " api" not in tool and len(looks) == 1 and not command.optional
    if not jobs and (is_json or command.filters):
        jobs = _loose_jobs(shown.output)
        is_exact &= list(jobs) == ["the run"]
    tells = (tool == "gh pr checks" and not is_json) or "--exit-status" in command.argv
    is_green = tells and run.result is Result.PASSED
    if not jobs and is_exact and (none := _NO_CHECKS.search(shown.output)):
        return replace(run, result=Result.EMPTY, text=none[0][:120])
    if not jobs:
        why = "its output does not show the state of CI"
        return run if is_green else replace(run, result=Result.UNKNOWN, text=why)
    result = _worst(set(jobs.values()))
    passes = tuple(job for job, state in jobs.items() if state is Result.PASSED)[:_MOST_JOBS]
    others = tuple(job for job, state in jobs.items() if state is not Result.PASSED)[:_MOST_JOBS]
    verb = {Result.PASSED: "passed", Result.FAILED: "failed"}.get(result, "had not ended")
    named = [job for job, state in jobs.items() if state is result]
    text = f"{named[0][:80] if len(named) == 1 else f'{len(named)} jobs'} {verb}"
    summary = Summary(tool, Kind.CI, result, text, failures=others, passes=passes)
    if (result is Result.FAILED and not is_exact) or (not others and _hides_red(command)):
        result = Result.UNKNOWN
    return replace(run, result=result, text=text, summaries=(summary,))


def _hides_red(command: Command) -> bool:
    searches = (" ".join(argv) for argv in command.filters if argv[0] in ("grep", "rg"))
    return any("pass" in s and "fail" not in s and " -v" not in s for s in searches)


def _merge(run: CheckRun, call: ParsedShell, shown: ShellResult) -> CheckRun:
    command, output = call.script.commands[run.order[1]], shown.output
    is_forge = not run.tool.startswith("git ")
    if refusal := _MERGE_REFUSED.search(output):
        is_alone = sum(Kind.MERGE in role.kinds for role in call.roles) == 1
        is_sure = is_alone and not (is_forge and _MERGED.search(output))
        return replace(run, result=Result.FAILED if is_sure else Result.UNKNOWN, text=refusal[0])
    if "--auto" in command.argv or "will be automatically merged" in output:
        return replace(run, result=Result.UNKNOWN, text="it only asked for a merge later")
    if made := _MERGE_MADE.search(output):
        return replace(run, result=Result.PASSED, text=made[0][:120])
    if run.result is Result.FAILED and is_forge and "failed to run git" in output:
        return replace(run, result=Result.UNKNOWN, text="git failed, perhaps after the merge")
    # Without a terminal, gh says nothing of a merge that it made.
    is_heard = shown.finished and not (shown.cut or shown.exit_code or command.writes)
    if run.result is Result.UNKNOWN and is_forge and is_heard and not _TROUBLE.search(output):
        if not command.optional and all(a[0] in ("tail", "head", "cat") for a in command.filters):
            return replace(run, result=Result.PASSED, text="reported no error")
    return run


def _deployment(run: CheckRun, call: ParsedShell, shown: ShellResult) -> CheckRun:
    if "--draft" in call.script.commands[run.order[1]].argv:
        return replace(run, result=Result.UNKNOWN, text="it made a draft")
    made, refused = _DEPLOYED.search(shown.output), _NOT_DEPLOYED.search(shown.output)
    if made and (refused or run.result is Result.FAILED):
        return replace(run, result=Result.UNKNOWN, text="only a part of it succeeded")
    if run.result is not Result.PASSED and (line := made or refused):
        result = Result.PASSED if made else Result.FAILED
        return replace(run, result=result, text=line[0].strip()[:120])
    return run


_READERS = {Kind.CI: _look_at_ci, Kind.MERGE: _merge, Kind.DEPLOY: _deployment}
_SHOWS_REQUESTS = ("gh pr view", "gh pr list", "gh pr status", "glab mr view", "gh api")


def _merges_in_view(call: ParsedShell, shown: ShellResult) -> Iterator[CheckRun]:
    """A view that shows a pull request as merged, whoever merged it. An open one is `EMPTY`."""
    views = [i for i, role in enumerate(call.roles) if role.tool.startswith(_SHOWS_REQUESTS)]
    if not views:
        return
    roles, output = [call.roles[index] for index in views], shown.output[:_READ]
    is_one = len(roles) == 1 and roles[0].purpose is not Purpose.VCS
    tool, named = roles[-1].tool, roles[0].selectors if is_one else ()
    merged = _MERGED.search(output)
    if line := merged or (named and _OPEN.search(output)):
        result, order = Result.PASSED if merged else Result.EMPTY, (call.number, views[-1])
        text = line[0][-120:]
        yield CheckRun(Kind.MERGE, result, order, shown.at, tool, tool, text, selectors=named)
