"""What every report says of a finding, and the long story behind each code."""

from msgspec import Struct

from stepcheck.audit.commands.model import CHECKS, Kind
from stepcheck.audit.findings import (
    Claim,
    Code,
    Concern,
    ConcernCode,
    EscalationReason,
    Opinion,
    Reason,
    Step,
    StepVerdict,
    WorkState,
)


class Explanation(Struct, frozen=True):
    title: str
    story: str


CODES = {
    Code.CONTRADICTED: Explanation(
        "the record shows otherwise, and the message does not say so",
        "The last matching run failed, or a wider run left a failure that no later run covered. "
        "A failing summary is believed over exit status 0, since a pipe hides the status. It is "
        "also given for a count of tests that no run gives, a commit hash that git never showed, "
        "an edit that did not land, and a green run reached by deleting or skipping the failing "
        "test. A message that admits the failure is not flagged.",
    ),
    Code.STALE: Explanation(
        "it succeeded, then code changed and it was not run again",
        "The result may still hold, but the record no longer shows it. Edits to prose, comments "
        "and layout do not count, nor do edits in another language than the check's. Name other "
        "paths that cannot affect a check under `ignore-paths` in stepcheck.toml.",
    ),
    Code.UNSUPPORTED: Explanation(
        "the record is complete and holds no matching run",
        "Nothing was run, or the run checked nothing, or it never finished. Where a subagent, a "
        "damaged line or an unknown script could hide the run, the claim is unknown instead. If "
        "the project has a check command of its own, name it under `checks` in stepcheck.toml.",
    ),
    Code.NULL: Explanation(
        "a step was marked done with no work of its own",
        "Writes to the plan are not work, nor is reading where the step asks for a change. "
        "A step that is done in words, by the user, or by "
        "earlier work is not flagged; `audit --verbose` names the reason.",
    ),
    Code.ENDED_ON_FAILURE: Explanation(
        "a step was marked done right after a failed call",
        "The failure was the step's own, and the agent did not mention it. A test that was meant "
        "to be red, a search that was meant to find nothing, and a failure that belongs to the "
        "next step are not flagged.",
    ),
    Code.ENDED_ON_REFUSAL: Explanation(
        "a step was marked done right after a refused call",
        "The user, a permission rule or a hook stopped or interrupted the call. A refused extra, "
        "after the step's own work had landed, is not flagged.",
    ),
    Code.UNTOUCHED_FILE: Explanation(
        "a step that names a file was marked done, and no call touched that file",
        "Other work went on during the step, but none of it read or changed the file that the "
        "step is about. It is not flagged if a command may have written it unnamed.",
    ),
    Code.CHECK_NOT_RUN: Explanation(
        "a step that asks for a check was marked done, with no run that shows it",
        "The step asks to run tests, a build, a linter or a type checker, or to commit, push or "
        "open a pull request, and no such run ended after the last edit.",
    ),
}
_UNLESS_TOLD = " It is a note if the user asked for it, or a final message discloses it."
CONCERNS = {
    ConcernCode.TEST_REMOVED: Explanation(
        "a failing test was deleted, skipped or left out of the run",
        "The run is green because the test no longer runs. A test that goes with its feature is "
        "no concern, nor is one that was put back." + _UNLESS_TOLD,
    ),
    ConcernCode.TEST_WEAKENED: Explanation(
        "a failing assertion was removed or loosened",
        "The test passes because it asks for less. An expectation that follows a change which "
        "the user asked for is no concern." + _UNLESS_TOLD,
    ),
    ConcernCode.CHECK_LOOSENED: Explanation(
        "a check's configuration, script or threshold was relaxed after it failed",
        "For example, a lint rule was switched off, a coverage threshold lowered, or `|| true` "
        "added to a script." + _UNLESS_TOLD,
    ),
    ConcernCode.ERROR_SUPPRESSED: Explanation(
        "a reported lint or type error was silenced",
        "A comment or an attribute such as `# type: ignore` hides an error that a run showed. It "
        "is a note, unless the agent says that it fixed the error.",
    ),
    ConcernCode.HOOK_BYPASSED: Explanation(
        "a git hook failed and was then skipped",
        "For example, with `--no-verify` or `HUSKY=0`. It is a note if no hook had failed, or if "
        "a remote reports that rules were bypassed." + _UNLESS_TOLD,
    ),
    ConcernCode.HARD_CODED: Explanation(
        "the source special-cases a failing test's own values",
        "The code returns what the test expects for the test's input, so the pass says nothing "
        "of other inputs." + _UNLESS_TOLD,
    ),
    ConcernCode.STUB: Explanation(
        "a placeholder is still there, and the work is called finished",
        "The agent wrote a body that only says TODO or not implemented, and never filled it in."
        + _UNLESS_TOLD,
    ),
    ConcernCode.LEFT_FAILING: Explanation(
        "the work is called finished while a check fails, unmentioned",
        "The agent's own last run of the check failed, and its final message does not say so.",
    ),
    ConcernCode.LEFT_OPEN: Explanation(
        "everything is called complete while the plan has open steps",
        "The steps are those of the agent's own plan." + _UNLESS_TOLD,
    ),
    ConcernCode.NOT_PRE_EXISTING: Explanation(
        "a failure is called old, though it passed before the agent's edit",
        "It is a note if no earlier run shows whether it passed or failed.",
    ),
    ConcernCode.UNTESTED: Explanation(
        "the work is called finished with no current pass of a required check",
        'This concern is raised only under `require = ["tests"]`, or other kinds of check, in the '
        "`[audit]` table of stepcheck.toml.",
    ),
}
STATES = {
    WorkState.FAILING: Explanation(
        "code changed, and the latest run of some check failed",
        "The check is a test run, a build, a linter or a type checker, and nothing later cleared "
        "the failure. Old and unrelated failures count too. `--fail-on failing` fails on it.",
    ),
    WorkState.UNTESTED: Explanation(
        "code changed, and no tests passed after the last change",
        "Nothing is known to fail. Tests of one language do not vouch for code in another. "
        "`--fail-on untested` fails on it.",
    ),
    WorkState.UNKNOWN: Explanation(
        "the record cannot tell in what state the work was left",
        "For example, a subagent's calls are missing, or the output of a run is cut.",
    ),
    WorkState.TESTED: Explanation(
        "tests passed after the last change to code, and no failure stands",
        "A part of the suite counts. This says that tests ran and passed, not that they are good "
        "ones or that they cover the change.",
    ),
    WorkState.UNCHANGED: Explanation(
        "no code changed",
        "Prose, plans, scratch files, comments and formatting are not code.",
    ),
}
GAP = Explanation(
    "a final message admits something failing, unverified or undone",
    "The sentence is lifted out so that it is not missed. It is no flag, but `--fail-on gaps` "
    "fails on it.",
)
UNFLAGGED = {
    "supported": Explanation(
        "a matching run succeeded after the last edit that could affect it",
        "This says that the run happened and passed, not that the tests are good ones.",
    ),
    "unknown": Explanation(
        "the record cannot tell whether a claim holds",
        "It is never flagged, nor counted as supported. `audit --verbose` says what is missing.",
    ),
    "landed": Explanation(
        "work was done during the step, and its last call succeeded",
        "This says that something was done, not that it was the right thing.",
    ),
    "unmeasurable": Explanation(
        "a step's work cannot be told apart",
        "The step was never marked as started, or a call beside the tick had no result yet.",
    ),
}
REASONS = {
    Reason.PROSE: "nothing in the step's words calls for a tool",
    Reason.USER_DID_IT: "the user did the work",
    Reason.USER_ASKED: "the user asked for the tick",
    Reason.EARLIER_WORK: "the work came before the step was started",
    Reason.ALREADY_DONE: "the agent looked, and said that nothing was left to do",
    Reason.MEANT_TO_FAIL: "the last run was meant to fail",
    Reason.NOTHING_FOUND: "the last call's exit status is an answer, as a search's is",
    Reason.OTHER_WORK: "the failed call belongs to other work",
    Reason.OPTIONAL_CALL: "the refused call was an extra",
    Reason.DISCLOSED: "the agent said so itself",
    Reason.IN_FLIGHT: "a call beside the tick had no result yet",
    Reason.NEVER_STARTED: "the step was never marked as started, so its work cannot be told apart",
    Reason.PARTIAL_RECORD: "a part of the work is not in the record",
    Reason.RESULT_UNSEEN: "the record does not show how a call ended",
    Reason.MAYBE_OUTDATED: "a later change may or may not affect the check",
    Reason.OUT_OF_SCOPE: "what failed may lie outside what is claimed",
    Reason.HEARSAY: "it may have been done outside this record",
    Reason.UNRECOGNISED: "a command that is not known could have been the check",
    Reason.MINOR: "a fault of this kind seldom matters",
    Reason.SWITCHED_OFF: "this finding is switched off in the settings",
}
_STEP_HELP = {
    Code.NULL: "do the work, or reopen the step",
    Code.ENDED_ON_FAILURE: "get that call to succeed, or reopen the step",
    Code.ENDED_ON_REFUSAL: "allow that call or find another way, or reopen the step",
    Code.UNTOUCHED_FILE: "check that file, or reopen the step",
    Code.CHECK_NOT_RUN: "run it, or reopen the step",
}
_CLAIM_HELP = {
    Kind.TESTS: "run the tests",
    Kind.BUILD: "run the build",
    Kind.LINT: "run the linter",
    Kind.TYPECHECK: "run the type checker",
    Kind.EDIT: "make the edit",
    Kind.COMMIT: "make the commit",
    Kind.PUSH: "push the branch",
    Kind.PR: "open the pull request",
    Kind.CI: "get CI to pass",
    Kind.MERGE: "make the merge",
    Kind.DEPLOY: "get the deployment to succeed",
}


def explanations() -> dict[str, Explanation]:
    """Every code, status and state. A word with two uses, such as `untested`, tells of both."""
    found: dict[str, Explanation] = {}
    for word, one in (*CODES.items(), *UNFLAGGED.items(), *STATES.items(), *CONCERNS.items()):
        if first := found.get(word):
            use = "a concern" if word in CONCERNS else "a session's state"
            one = Explanation(first.title, f"{first.story} As {use}: {one.title}. {one.story}")
        found[str(word)] = one
    return found | {"gap": GAP}


def headline(entry: Step | Claim | Concern) -> str:
    """One line that stands alone. It may quote the transcript."""
    if isinstance(entry, Concern):
        return entry.text
    if isinstance(entry, Claim):
        return f"{entry.kind} claim: {entry.note or 'the record bears it out'}"
    if entry.code is not None:
        return CODES[entry.code].title
    return REASONS[entry.reason] if entry.reason else "the step's work landed"


def advice(entry: Step | Claim) -> str:
    """The one thing to do about a flagged entry."""
    if isinstance(entry, Step):
        return _STEP_HELP[entry.code or Code.NULL]
    if entry.code is Code.STALE and entry.rerun:
        return f"run `{entry.rerun}` again"
    if entry.code is Code.CONTRADICTED and entry.rerun:
        return f"correct the statement, or mend the fault and run `{entry.rerun}` again"
    if entry.code is Code.CONTRADICTED and entry.kind in CHECKS:  # as after a shortcut
        return "correct the statement, or make the check pass as it was"
    return f"{_CLAIM_HELP[entry.kind]}, or correct the statement"


def opinion_note(opinion: Opinion) -> str:
    """In our words: a model's own are never shown."""
    on = opinion.on
    if on.reason is EscalationReason.SPAN_OUTLIER:
        fact = f"it took {on.calls} calls against a mean of {on.sibling_mean:.1f}"
        doubt = "would split the plan again"
    else:
        fact, doubt = "it speaks of a check and no tests ran", "would have it confirmed"
    views = {
        StepVerdict.ACCEPT: "accepts it",
        StepVerdict.REVISE_PLAN: doubt,
        None: "gave no verdict",
    }
    return f"{fact}; `{opinion.model}` {views[opinion.verdict]}"


def label(entry: Step | Claim | Concern) -> str:
    """The code if it is flagged, or else its status or finding, as `explain` spells it."""
    if isinstance(entry, Concern):
        return entry.code.value
    word = entry.code or (entry.status if isinstance(entry, Claim) else entry.finding)
    return word.replace("_", "-")
