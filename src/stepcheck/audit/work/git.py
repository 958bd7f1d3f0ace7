"""What was committed and pushed on each branch, and what git and CI have said of it since."""

from collections import deque
from collections.abc import Iterator

from msgspec.structs import replace

from stepcheck._util.patterns import lazy
from stepcheck.audit.commands.deliveries import DEPLOY_NAME
from stepcheck.audit.commands.forges import with_forge_output
from stepcheck.audit.commands.model import CHECKS, CheckRun, Kind, Order, Result
from stepcheck.audit.commands.programs import kinds_named
from stepcheck.audit.commands.results import ParsedShell, ShellResult
from stepcheck.audit.work.staging import Staging

_KEPT_REPORTS = 100
_KEPT_MESSAGE = 4_000
_READ = 8_000  # characters, from each end of the output
_TOOLS = ("git ", "gh ", "glab ")
_ON_BRANCH = lazy(
    r"(?m)\n(?:On branch (\S+)$|(?:Switched to (?:a new )?branch|Already on) '(\S+)'|"
    r"\[(\S+)(?: \(root-commit\))? [0-9a-f]{7,40}\] |## (\S+?)\.\.\.)"
)
_COMMITTED = lazy(r"\[(\S+)(?: \(root-commit\))? [0-9a-f]{7,40}\]")
_PUSHED_REF = lazy(
    r"(?m)^ *(?:[+*=] )?(?P<how>! \[(?:remote )?rejected\]|\[new (?:branch|tag)\]|"
    r"[0-9a-f]{7,40}\.\.\.?[0-9a-f]{7,40}) +\S+ +-> (?!origin/|upstream/|FETCH_HEAD)(?P<ref>\S+).*"
)
_TRACKING = lazy(
    r"(?m)^Your branch is (?P<how>up.to.date with|ahead of|behind) '[^/']+/(?P<ref>[^']+)'.*|"
    r"^## \S+?\.\.\.[^/\s]+/(?P<short>\S+)(?P<ahead> \[ahead .*)?$"
)
_DECORATED = lazy(r"\(HEAD -> (?P<ref>[^\s,)]+), (?:[^)\n]*, )?[\w-]+/(?P=ref)[,)]")
_LOGGED = lazy(r"(?m)^(?:\* )?(?P<hash>[0-9a-f]{7,40}) (?:\([^)\n]*\) )?(?P<subject>.{3,})")
_SQUASHED = lazy(r"(?m)^[0-9a-f]{7,40} (?:.*\(#(\d+)\)$|.*Merge pull request #(\d+) )")
_REQUEST = lazy(r"https?://\S+/(?:pull|merge_requests)/(\d+)")
_CLEAN = lazy(r"nothing to commit, working \w+ clean|nothing added to commit but untracked")
_TAG = lazy(r"--tags$|(?:[\w@/.-]+[@/-])?v?\d+(?:\.\d+)+(?:[-+][\w.]+)?$|v\d+$")


def is_tag(ref: str) -> bool:
    return bool(_TAG.match(ref))


def moves_a_branch(push: CheckRun) -> bool:
    return not push.selectors or not all(map(is_tag, push.selectors))


class Git:
    """Gives commits and pushes their branches, as selectors, and keeps what views report."""

    def __init__(self) -> None:
        self.branch = ""
        """The one that is checked out. Empty while that is not known."""
        self.last_commit: Order | None = None
        """When the latest commit that is known to have been made was made."""
        self.last_push: Order | None = None
        """When the branch of that commit was last pushed, or shown to be level with its remote."""
        self.reports: deque[CheckRun] = deque(maxlen=_KEPT_REPORTS)
        """What views showed of a delivery, whoever made it. A branch that is ahead has `FAILED`."""
        self.staging = Staging()
        self._head = ""  # the hash of the last commit
        self._head_branch: tuple[str, ...] = ()
        self._doubted: tuple[CheckRun, str] | None = None  # an attempt to commit, and its script
        self._maybe_committed: Order | None = None
        self._on_remote: Order | None = None  # the last commit before the last push

    @property
    def unpushed(self) -> CheckRun | None:
        """Git's word that the branch is ahead of its remote, if that is the latest news of it."""
        for report in reversed(self.reports):
            if report.kind is Kind.PUSH:
                is_latest = report.order > (self.last_push or (0, 0))
                return report if is_latest and report.result is Result.FAILED else None
        return None

    def learn(self, call: ParsedShell, shown: ShellResult, runs: list[CheckRun]) -> list[CheckRun]:
        """Takes in one shell call. Returns its runs, amended, with the checks that CI passed."""
        if not any(r.kinds == (Kind.DEPLOY,) or r.tool.startswith(_TOOLS) for r in call.roles):
            for run in runs:
                self.enter(run)
            return runs
        runs = sorted(with_forge_output(call, shown, runs), key=lambda run: run.order)
        if len(shown.output) > 2 * _READ:
            shown = replace(shown, output=f"{shown.output[:_READ]}\n{shown.output[-_READ:]}")
        self._follow_branch(call, shown.output)
        amended: list[CheckRun] = []
        passed_on_ci: list[CheckRun] = []
        for run in runs:
            for one in self._amended(run, call, shown.output):
                self.enter(one)
                amended.append(one)
                passed_on_ci += self._passed_on_ci(one) if one.kind is Kind.CI else ()
        for report in self._reports(call, shown):
            self.reports.append(report)
            self.enter(report)
        looks = {run.order for run in amended if run.kind is Kind.CI}
        backed = {run.kind for run in passed_on_ci}
        kept = (r for r in amended if not (r.doubtful and r.order in looks and r.kind in backed))
        return [*passed_on_ci, *kept]

    def enter(self, run: CheckRun) -> None:
        """Notes a commit or a push, by whatever means it was made."""
        if run.result not in (Result.PASSED, Result.UNKNOWN):
            return
        is_sure = run.result is Result.PASSED
        if run.kind is Kind.COMMIT:
            self._maybe_committed = max(run.order, self._maybe_committed or run.order)
            if is_sure:
                self.last_commit = max(run.order, self.last_commit or run.order)
                self._head = next((s.ref for s in run.summaries if s.ref), "")
                self._head_branch = run.selectors
        elif run.kind is Kind.PUSH and moves_a_branch(run):
            if run.selectors and not set(self._head_branch) <= set(run.selectors):
                return  # of another branch
            self._on_remote = self._maybe_committed
            if is_sure:
                self.last_push = max(run.order, self.last_push or run.order)

    def _follow_branch(self, call: ParsedShell, output: str) -> None:
        if any(r.tool in ("git checkout", "git switch", "gh pr merge") for r in call.roles):
            self.branch = ""
        for names in _ON_BRANCH.findall(f"\n{output}")[-1:]:
            self.branch = "".join(names)

    def _amended(self, run: CheckRun, call: ParsedShell, output: str) -> list[CheckRun]:
        if run.doubtful or run.kind not in (Kind.COMMIT, Kind.PUSH):
            return [run]
        here = (self.branch,) if self.branch else ()
        if run.kind is Kind.COMMIT:
            if run.result is Result.UNKNOWN and (line := _logged(call.text, output)):
                run = replace(run, result=Result.PASSED, text=line)
            is_open = run.result is not Result.PASSED
            self._doubted = (run, call.text[:_KEPT_MESSAGE]) if is_open else None
            return [replace(run, selectors=tuple(_COMMITTED.findall(run.text)) or here)]
        lines = {line["ref"]: line for line in _PUSHED_REF.finditer(output)}
        if len(lines) > 1 and sum(Kind.PUSH in role.kinds for role in call.roles) == 1:
            results = {True: Result.FAILED, False: Result.PASSED}  # each ref has its own fate
            return [
                replace(run, result=results["!" in m["how"]], text=m[0].strip(), selectors=(ref,))
                for ref, m in list(lines.items())[:10]
            ]
        listed = tuple(summary.ref for summary in run.summaries if summary.ref)
        return [replace(run, selectors=run.selectors or listed or here)]

    def _passed_on_ci(self, look: CheckRun) -> Iterator[CheckRun]:
        """A job ran on the commit that was pushed, so it is dated then."""
        for summary in look.summaries:
            open_kinds = {kind for job in summary.failures for kind in _kinds_of_job(job)}
            jobs = {kind: job for job in summary.passes for kind in _kinds_of_job(job)}
            for kind, job in jobs.items():
                order = self._on_remote if kind in CHECKS else look.order
                if order and kind not in open_kinds:
                    text = f"{job[:80]} passed in CI"
                    yield CheckRun(
                        *(kind, Result.PASSED, order, look.at, look.tool, look.command, text),
                        command_is_task=True,
                    )

    def _reports(self, call: ParsedShell, shown: ShellResult) -> Iterator[CheckRun]:
        output = shown.output
        last = {role.tool: index for index, role in enumerate(call.roles)}

        def report(kind: Kind, tool: str, text: str, ref: str = "") -> CheckRun:
            order, named = (call.number, last[tool]), (ref,) if ref else ()
            return CheckRun(
                kind, Result.PASSED, order, shown.at, tool, tool, text[:120], selectors=named
            )

        if "git status" in last:
            for line in list(_TRACKING.finditer(output))[-1:]:
                level = report(Kind.PUSH, "git status", line[0], line["ref"] or line["short"])
                is_ahead = line["ahead"] or line["how"] == "ahead of"
                yield replace(level, result=Result.FAILED) if is_ahead else level
            if self._doubted and (clean := _CLEAN.search(output)):
                if self._doubted[0].result is not Result.EMPTY and "git stash" not in last:
                    yield report(Kind.COMMIT, "git status", clean[0])
        if "git log" in last:
            if self._doubted and (listed := _logged(self._doubted[1], output)):
                yield report(Kind.COMMIT, "git log", listed)
                self._doubted = None
            if decorated := _DECORATED.search(output):
                yield report(Kind.PUSH, "git log", decorated[0], decorated["ref"])
            for line in list(_SQUASHED.finditer(output))[:5]:
                yield report(Kind.MERGE, "git log", line[0], line[1] or line[2])
        for tool in ("gh pr view", "gh pr list", "glab mr view"):
            if tool in last and (address := _REQUEST.search(output)):
                yield report(Kind.PR, tool, address[0], address[1])
        if self._head and (tool := _remote_view(call)):
            is_local_too = "git log" in last or any("HEAD" in c.argv for c in call.script.commands)
            if output.count(self._head[:7]) > is_local_too:
                yield report(Kind.PUSH, tool, f"the remote has {self._head[:7]}", self.branch)


def _kinds_of_job(name: str) -> tuple[Kind, ...]:
    return (*kinds_named(name), *((Kind.DEPLOY,) if DEPLOY_NAME.search(name) else ()))


def _logged(script: str, output: str) -> str:
    """The first line of a log, if its subject is the message that the script gave a commit."""
    line = _LOGGED.search(output)
    if line and "--amend" not in script and line["subject"].strip()[:60] in script:
        return line[0][:120]
    return ""


def _remote_view(call: ParsedShell) -> str:
    """The tool of the call, if any, that prints the hash which a remote has."""
    for command, role in zip(call.script.commands, call.roles, strict=True):
        names_remote = any(word.startswith(("origin/", "@{u")) for word in command.argv)
        if role.tool in ("git ls-remote", "gh pr view") or (
            role.tool == "git rev-parse" and names_remote
        ):
            return role.tool
    return ""
