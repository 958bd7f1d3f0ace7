"""A review for programs. Fields may be added to it, and none is renamed or dropped."""

from stepcheck._terminal.escaping import storable
from stepcheck.audit.reports import as_json
from stepcheck.audit.reports.as_json import Json
from stepcheck.audit.review.model import PlacedConcern, Review, ReviewedFile
from stepcheck.audit.review.views.account import verdict


def render(review: Review) -> str:
    report = as_json.document(review.report)
    entries = zip(review.sessions, report["transcripts"], strict=True)
    return as_json.dumps(
        {
            "schema": report["schema"],
            "range": review.range,
            "commits": review.commits,
            "verdict": verdict(review),
            "transcripts": [{"session": storable(key), **entry} for key, entry in entries],
            "files": [_file(file) for file in review.files],
            "concerns": [_concern(concern) for concern in review.concerns],
            "errors": report["errors"],
        }
    )


def _file(file: ReviewedFile) -> Json:
    return {
        "path": storable(file.path),
        "state": file.state,
        "sessions": [storable(key) for key in file.sessions],
        "why": storable(file.why),
        "status": file.status,
        "added": file.added,
        "removed": file.removed,
        "unrecorded": file.unrecorded,
        "file_line": file.line,
        "judged_by": file.judged_by and storable(file.judged_by),
        "evidence": [as_json.of_evidence(evidence) for evidence in file.evidence],
    }


def _concern(placed: PlacedConcern) -> Json:
    session = placed.session and storable(placed.session)
    return {
        **as_json.of_concern(placed.concern),
        **({} if session else {"line": None, "evidence": []}),
        "session": session,
        "file_line": placed.file_line,
        "excerpt": [storable(line) for line in placed.excerpt],
    }
