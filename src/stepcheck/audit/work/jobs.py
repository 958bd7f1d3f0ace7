"""Calls whose output or exit status reaches the record later: in the background, or in a log."""

from msgspec import Struct
from msgspec.structs import replace

from stepcheck._util.bounded import keep
from stepcheck._util.patterns import lazy
from stepcheck.audit.commands.model import READ_ONLY, CheckRun, Kind, Result
from stepcheck.audit.commands.observe import observe, runs_in_text
from stepcheck.audit.commands.output import plain, sounds_like_success
from stepcheck.audit.commands.results import ParsedShell, ShellResult
from stepcheck.audit.events import Place, Progress, Reply, Status
from stepcheck.audit.languages import base_name
from stepcheck.audit.work.history import History

_KEPT_JOBS = 200
_KEPT_OUTPUT = 100_000
_LOG_NAME = lazy(r"\.(?:log|out|output)$|(?:output|results?|log)[\w-]{0,20}\.txt$")


class _Job(Struct):
    call: ParsedShell
    exit_code: int | None
    finished: bool
    output: str = ""
    has_summaries: bool = False


class Jobs:
    def __init__(self, history: History) -> None:
        self._history = history
        self._jobs: dict[str, _Job] = {}  # by call id, and by the name of each output file

    def watch(self, call: ParsedShell, reply: Reply, finished: bool) -> None:
        files = [reply.output_file] if reply.output_file else []
        for command, role in zip(call.script.commands, call.roles, strict=True):
            if role.purpose not in READ_ONLY:
                files += [path for path, _ in command.writes]
                files += [argv[-1] for argv in command.filters if argv[0] == "tee"]
                finished &= not command.detached
        keys = [base_name(path) for path in files if not path.startswith("/dev/")]
        job = _Job(call, reply.exit_code, finished)
        for key in [*keys, reply.id] if reply.running else keys:
            keep(self._jobs, key, job, _KEPT_JOBS)

    def progress(self, news: Progress) -> tuple[CheckRun, ...]:
        job = self._jobs.get(news.id)
        if job is None:
            return ()
        if news.status is not None:
            job.finished, job.exit_code = news.status is not Status.INTERRUPTED, news.exit_code
        return self._revisit(job, news.at, plain(news.output or ""))

    def read(self, paths: list[str], number: int, reply: Reply) -> tuple[CheckRun, ...]:
        """The runs that a look at some files shows."""
        if reply.status is not Status.OK:
            return ()
        names = [base_name(path) for path in paths]
        if job := next(filter(None, map(self._jobs.get, names)), None):
            return self._revisit(job, reply.at, plain(reply.output))
        log = next(filter(_LOG_NAME.search, names), None)
        why = "a log, of a run that is not in the record"
        runs = runs_in_text(plain(reply.output), number, reply.at, log) if log else []
        return self._history.add_runs(
            replace(run, result=Result.UNKNOWN, text=why, doubtful=True) for run in runs
        )

    def _revisit(self, job: _Job, at: Place, output: str) -> tuple[CheckRun, ...]:
        if output:
            job.output = f"{job.output}\n{output}"[-_KEPT_OUTPUT:]
        # A later look often repeats an earlier one, so the newest is tried alone first.
        # While it runs, the whole is not searched again for what none of its parts has shown.
        for text, is_due in ((output, True), (job.output, job.finished or job.has_summaries)):
            shown = ShellResult(at, text, job.exit_code, not text, job.finished, is_due)
            runs = observe(job.call, shown)
            if any(run.summaries for run in runs):
                job.has_summaries = True
                break
        else:
            known = self._history.runs_of_call(job.call.number)
            if any(run.summaries and run.kind is not Kind.CI for run in known):
                return ()
        if not job.finished and output:  # the job may have ended unannounced
            seen = observe(job.call, ShellResult(at, output))
            if any(run.summaries for run in seen):
                runs = seen
            elif sounds_like_success(output, strictly=False):
                why = "its output does not show whether it ended"
                runs = [replace(run, result=Result.UNKNOWN, text=why) for run in runs]
        shown = ShellResult(at, job.output, job.exit_code, not job.output, job.finished)
        runs = self._history.git.learn(job.call, shown, runs)
        self._history.forget_runs(job.call.number)
        return self._history.add_runs(runs)
