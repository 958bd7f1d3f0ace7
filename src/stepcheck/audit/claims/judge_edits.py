"""Holds a claim that a file was changed against the edits in the record."""

import re
from fnmatch import fnmatchcase

from stepcheck.audit.claims.assertion import Assertion, Ruling, Voice, unknown
from stepcheck.audit.claims.disclosure import Admissions
from stepcheck.audit.claims.gaps import no_run
from stepcheck.audit.findings import ClaimStatus, Evidence, Reason
from stepcheck.audit.languages import base_name
from stepcheck.audit.work.history import History


def judge_edit(claim: Assertion, history: History, message: Admissions) -> Ruling | None:
    """Judges a claim that a file was changed.

    None if the words turn out to be no claim of having changed the file.
    """
    name = base_name(claim.subject)
    edits = history.edits_of(name)
    tail = "/" + claim.subject.lstrip("./~")
    # People shorten paths freely, so a namesake counts unless the path fits another.
    fitting = {path: edit for path, edit in edits.items() if f"/{path}".endswith(tail)} or edits
    if landed := [at for at, did_land in fitting.values() if did_land]:
        return Ruling(ClaimStatus.SUPPORTED, evidence=(Evidence(landed[-1], f"edited {name}"),))
    if unseen := [at for at, did_land in fitting.values() if did_land is None]:
        evidence = Evidence(unseen[-1], f"an edit of {name}")
        return unknown(Reason.RESULT_UNSEEN, "the record does not show whether it landed", evidence)
    tried = tuple(Evidence(at, f"the edit of {name} did not land") for at, _ in fitting.values())
    if not tried and not _claims_the_file(claim, history):
        return None
    if name in history.handled or _may_be_among_edits(claim.subject, history):
        return unknown(Reason.RESULT_UNSEEN, "a command may have changed it", *tried)
    writer = history.unnamed_writer
    if writer is not None and (not tried or writer[0].line > tried[-1].at.line):
        evidence = Evidence(writer[0], *writer[1])
        return unknown(Reason.RESULT_UNSEEN, "a command may have changed it", evidence)
    verdict = no_run(f"no call edited {claim.subject}", history, ())
    if not tried or verdict.status is not ClaimStatus.UNSUPPORTED:
        return verdict
    if admitted := message.failure(claim.kind, (name,)):
        return unknown(Reason.DISCLOSED, admitted, tried[-1])
    return Ruling(ClaimStatus.CONTRADICTED, f"no edit of {claim.subject} landed", tried[-1:])


def _may_be_among_edits(path: str, history: History) -> bool:
    """Whether an edit was of one of its folders, or of a pattern or a hidden name that fits."""
    *folders, name = path.lower().split("/")
    if any(map(history.edits_of, folders)):
        return True
    patterns = (re.sub(r"\$.*|.*redacted.*", "*", edited) for edited in history.edited_names)
    return any("*" in pattern and fnmatchcase(name, pattern) for pattern in patterns)


def _claims_the_file(claim: Assertion, history: History) -> bool:
    """For a file that no call tried to edit."""
    edited_this_turn = history.last_edit is not None and history.last_edit[0] > history.turn_start
    if not edited_this_turn and (history.looked_at_git or (0, 0)) > history.turn_start:
        return False  # it retells a diff or a log
    if claim.voice is Voice.MENTION:  # the place of a fault, which some other edit may have mended
        return history.last_edit is None
    return claim.voice is Voice.DID or edited_this_turn
