"""The edits and runs of a transcript in order, for reports that draw them."""

from stepcheck.audit.events import Status
from stepcheck.audit.findings import Mark
from stepcheck.audit.work.facts import Activity, CheckRun, FinishedCall
from stepcheck.audit.work.invalidation import relative

MOST_MARKS = 20_000


def deed_marks(deed: FinishedCall, root: str) -> list[Mark]:
    paths = dict.fromkeys(relative(edit.path, root) for edit in deed.edits)
    at = deed.began if deed.activity is Activity.EDIT else deed.at
    marks = [Mark(at, "edit", "passed", f"edited {path}") for path in paths]
    marks += run_marks(deed.runs)
    if not marks and deed.status in (Status.FAILED, Status.REFUSED):
        marks.append(Mark(deed.at, "call", deed.status.value, *deed.citation()))
    return marks


def run_marks(runs: tuple[CheckRun, ...]) -> list[Mark]:
    shown = (run for run in runs if not run.doubtful and not run.implied)
    return [Mark(run.at, run.kind.value, run.result.value, *run.citation) for run in shown]
