"""Finds the error of a command whose exit status a pipe or an `|| true` has hidden."""

from stepcheck._util.patterns import lazy
from stepcheck.audit.commands.output import final_crash, plain, sounds_like_success
from stepcheck.audit.events import Status
from stepcheck.audit.work.facts import Activity, FinishedCall

_READ_OF_OUTPUT = 2_000
_LAST_LINES = 8
_HIDES_STATUS = lazy(r"(?:\|&? ?(?:tail|head|tee|cat)\b[^|;&\n]{0,99}|\|\| ?(?:true|:))\s*$")
_SHOWS_OLD_OUTPUT = lazy(r"\b(?:logs?|journalctl|dmesg)\s")
_ERROR = lazy(
    r"(?:(?:error|fatal|panic)(?:\[\w+\])?:|npm (?:error|err!) |err_pnpm_|\[error\] |e: |"
    r"error (?:from server|response from daemon)|\w+: (?:error|fatal):|"
    r"make(?:\[\d+\])?: \*\*\* |\w+ aborted!|.{0,60}: command not found$|"
    r"[\w.]+(?:error|exception): )"
)
_WENT_ON = lazy(
    r"\b(?:done|completed?|finished|added|installed|applied|created|configured|deployed|started|"
    r"generated|seeded|updated|wrote|written|ready|listening|running \w+|retry\w*|"
    r"fall(?:ing )?back|ignor\w+|continuing|skipp\w+)\b"
)


def hidden_error(deed: FinishedCall, output: str) -> str:
    if deed.status is not Status.OK or deed.activity is Activity.LOOK:
        return ""
    if not _HIDES_STATUS.search(deed.gist):
        return ""
    end = plain(output[-_READ_OF_OUTPUT:])
    if _SHOWS_OLD_OUTPUT.search(deed.gist) or sounds_like_success(end, strictly=False):
        return ""
    lines = [line.strip(" \t│") for line in end.split("\n") if line.strip()][-_LAST_LINES:]
    errors = [index for index, line in enumerate(lines) if _ERROR.match(line.lower())]
    stands = errors and not _WENT_ON.search(" ".join(lines[errors[-1] + 1 :]).lower())
    return final_crash(end) or (lines[errors[0]] if stands else "")
