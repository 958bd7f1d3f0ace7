"""What any project prints: git and gh, TAP, and the tallies of hand-written test scripts."""

from stepcheck.audit.commands.model import Kind
from stepcheck.audit.commands.summaries.rows import (
    EMPTY,
    FAILED,
    PASSED,
    TESTS,
    close,
    error,
    item,
    mute,
    start,
    tool,
)

_REMOTE = r"(?:\S+[:/]\S*|\.\.?)$"
# A fetch prints the same ref lines, but its target is the source under a remote's name.
_REFS = r" +(?P<source>\S+) +-> (?!\S+/(?P=source)(?: |$)|origin/|upstream/|FETCH_HEAD)(?P<ref>\S+)"
_HASH = r"[0-9a-f]{7,40}"
_BRANCH = r"\[(?:detached HEAD|[^\s\]]+)(?: \(root-commit\))? "
_CHANGED = (" file changed", " files changed")
_NOT_A_PUSH = ("Cloning into", "Fetching ", "could not fetch")

GIT = (
    tool(
        "git commit",
        Kind.COMMIT,
        close("] ", rf"{_BRANCH}(?=\d*[a-f])(?P<ref>{_HASH})\] \S", PASSED),
        # A hash of digits alone could be a log's process id.
        close("] ", rf"{_BRANCH}(?P<ref>{_HASH})\] \S", PASSED, needs=_CHANGED),
        error(
            "husky - ",
            r"husky - (?:pre-commit|commit-msg|prepare-commit-msg) (?:script failed|hook exited)",
        ),
        error("failed to sign", r"error: gpg failed to sign the data"),
        error("failed to write commit", r"fatal: failed to write commit object"),
        error("index.lock", r"fatal: Unable to create '.*index\.lock': "),
        error("identity unknown", r"(?:Author|Committer) identity unknown$"),
        error(
            "auto-detect email|empty ident",
            r"fatal: (?:unable to auto-detect email|empty ident name)",
        ),
        error("Aborting commit", r"Aborting commit due to empty commit message"),
        error("Committing is not", r"error: Committing is not possible because you have unmerged"),
    ),
    tool(
        "git commit",
        Kind.COMMIT,
        # `git status` prints these too, most often just after a commit that was made.
        close("nothing to commit", r"nothing to commit(?:, working| \(|$)", EMPTY),
        close("added to commit", r"(?:nothing|no changes) added to commit ", EMPTY),
        folds=True,
        yields_to=("git commit",),
    ),
    tool(
        "git push",
        Kind.PUSH,
        start("To ", rf"To {_REMOTE}"),
        mute("From ", rf"From {_REMOTE}"),
        close("-> ", rf"(?:\+ )?{_HASH}\.\.\.?{_HASH}{_REFS}", PASSED),
        close("[new branch]", rf"\* \[new branch\]{_REFS}", PASSED),
        close(
            "[new tag]|[new reference]",
            rf"\* \[new (?:tag|reference)\]{_REFS}",
            PASSED,
            needs=("To ",),
        ),
        close("rejected]", rf"! \[(?:remote )?rejected\]{_REFS}(?!.*would clobber)", FAILED),
        folds=True,
    ),
    tool(
        "git push",
        Kind.PUSH,
        # No "To" line need precede these, so a fetch above them must not mute them.
        close("Everything up-to-date", r"Everything up-to-date$", PASSED, unless=("RPC failed",)),
        error("failed to push", r"error: failed to push some refs to ", unless=("rejected]",)),
        error("Updates were rejected", r"hint: Updates were rejected ", unless=("rejected]",)),
        error("no upstream branch", r"fatal: The current branch \S+ has no upstream branch"),
        error("push destination", r"fatal: No configured push destination"),
        error("upstream branch of", r"fatal: The upstream branch of your current branch does not"),
        error("Permission to", r"(?:remote|ERROR): Permission to \S+ denied to "),
        error("Authentication failed", r"fatal: Authentication failed for ", unless=_NOT_A_PUSH),
        error(
            "could not read|Could not read|unable to access",
            r"fatal: (?:could not read Username|Could not read from remote|unable to access 'http)",
            unless=_NOT_A_PUSH,
        ),
    ),
    tool(
        "gh pr create",
        Kind.PR,
        close("already exists", r'a pull request for branch ".*" already exists', FAILED),
        # That message ends with the address of the older pull request.
        close("/pull/", r"https?://\S+/pull/\d+$", FAILED, slot=1, after=r".* already exists:$"),
        close("/pull/", r"(?P<ref>https?://[^\s/]+/[^\s/]+/[^\s/]+/pull/\d+)$", PASSED),
        error("create failed", r"pull request create failed: "),
        error("must first push", r"aborted: you must first push the current branch"),
        error("must provide", r"must provide `--title` and `--body`"),
        error("must be on a branch", r"must be on a branch named differently than "),
        error("title or body", r"could not compute title or body defaults"),
        error("head branch", r'head branch ".*" is the same as base branch '),
    ),
)


_MARK = r"(?:[=*#✓✔✅✗✘❌🎉-]+ *)?"
_LABEL = rf"{_MARK}(?:(?:test )?(?:results?|summary|totals?)|tests?|done)?:? *"
_END = r"[.!]?(?: \([^()]*\)| in [\d.]+ ?m?s)?[ =*!✓✔✅🎉-]*$"
_GAP = r"(?: ?[,;|/] ?| +)"
_WORD = r"(?:passed|failed|skipped|errors?|failures?|total|tests?)"
_COUNT = rf"\d+ (?:tests? (?=[pfs]))?{_WORD}"
_PAIR = rf"(?:tests? (?=[pfs]))?{_WORD}[:=] *\d+"
_BOTH = r"(?=.*passed)(?=.*fail)"
_SHARE = rf"(?=.*(?:test|result)){_LABEL}(?P<passed>\d+)(?:/| of )"
_PASSES = rf"(?i){_MARK}(?:tests )?passed: +(?P<passed>\d+)$"
_FAILURES = rf"(?i){_MARK}(?:tests )?failed: +(?P<failed>\d+)$"
_PASSED = "passed|Passed|PASSED"

GENERIC = (
    tool(
        "tap",
        TESTS,
        # Bats prints its plan first and no summary, so the test lines are all there is.
        close("not ok ", r"not ok \d+ (?!.*# (?i:todo))(?:- )?(?P<name>[^#]*[^# ])", FAILED),
        close("1..0", r"1\.\.0(?: # .*)?$", EMPTY),
        close("1..", r"1\.\.[1-9]\d*$", PASSED, after=r"ok \d"),
        item("ok ", r"ok \d+ (?!.*# (?i:skip))", PASSED, needs=("1..", "TAP version")),
        folds=True,
        yields_to=("node --test", "prove", "meson test", "bats"),
    ),
    tool(
        "tally",
        TESTS,
        close(_PASSED, rf"(?i){_BOTH}{_LABEL}(?P<counts>{_COUNT}(?:{_GAP}{_COUNT})+){_END}"),
        close(_PASSED, rf"(?i){_BOTH}{_LABEL}(?P<pairs>{_PAIR}(?:{_GAP}{_PAIR})+){_END}"),
        close(_PASSED, rf"(?i){_SHARE}(?P=passed) (?:tests? )?passed{_END}"),
        close(_PASSED, rf"(?i){_SHARE}\d+ (?:tests? )?passed{_END}", FAILED),
        close(_PASSED, rf"(?i){_MARK}all (?P<passed>\d+) tests passed{_END}"),
        close("failure|failures", r"(?P<counts>\d+ tests?, \d+ failures?(?:, \d+ [a-z]+)*)$"),
        close("PASS (", r"PASS \((?P<passed>\d+)\) FAIL \((?P<failed>\d+)\)"),  # rtk
        close(_PASSED, _PASSES, weak=True, partial=True),
        close("Failed|failed", _FAILURES, slot=1, after=_PASSES),
        yields_to=("tox", "nox"),
        generic=True,
    ),
)
