"""The report for programs. Fields may be added to it, and none is renamed or dropped."""

from typing import Any

import msgspec

from stepcheck._terminal.escaping import defused, storable
from stepcheck._util.patterns import lazy
from stepcheck.audit.findings import (
    Claim,
    Concern,
    Evidence,
    Opinion,
    Report,
    Step,
    Transcript,
    WorkOutcome,
)
from stepcheck.audit.reports.wording import opinion_note

SCHEMA = 1
Json = dict[str, Any]
# JSON lets these stand bare, but a terminal acts on them.
_BARE_CONTROLS = lazy("[\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")


def render(report: Report) -> str:
    return dumps(document(report))


def dumps(value: object) -> str:
    text = msgspec.json.format(msgspec.json.encode(value), indent=2).decode()
    text = _BARE_CONTROLS.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
    return defused(text, r"\u005b") + "\n"


def document(report: Report) -> Json:
    return {
        "schema": SCHEMA,
        "transcripts": [_transcript(transcript) for transcript in report.transcripts],
        "errors": [
            {"path": storable(error.path), "message": storable(error.message), "help": error.help}
            for error in report.errors
        ],
        "skipped": len(report.skipped),
        "skipped_paths": [storable(one.path) for one in report.skipped],
    }


def _transcript(transcript: Transcript) -> Json:
    return {
        "path": storable(transcript.path),
        "format": transcript.format,
        "agent": transcript.agent,
        "model": transcript.model,
        "began": transcript.began,
        "name": transcript.name,
        "asked": storable(transcript.asked),
        **({"copy_of": storable(transcript.copy_of)} if transcript.copy_of else {}),
        "cannot_show": transcript.cannot_show,
        "has_lines": transcript.has_lines,
        "calls": transcript.calls,
        "failed": transcript.failed,
        "refused": transcript.refused,
        "steps": [
            _entry(step, source=step.source, finding=step.finding) for step in transcript.steps
        ],
        "claims": [
            {"kind": claim.kind, **_entry(claim, status=claim.status)}
            for claim in transcript.claims
        ],
        "outcome": _outcome(transcript.outcome),
        "concerns": [of_concern(concern) for concern in transcript.concerns],
        "gaps": [{"line": gap.at.line, "text": storable(gap.text)} for gap in transcript.gaps],
        "warnings": [storable(warning) for warning in transcript.warnings],
    }


def _outcome(outcome: WorkOutcome) -> Json:
    return {
        "state": outcome.state,
        "why": storable(outcome.why),
        "files": [storable(path) for path in outcome.files],
        "last_change": outcome.last_change.line if outcome.last_change else None,
        "committed": outcome.committed,
        "pushed": outcome.pushed,
        "checks": [
            {
                "kind": check.kind,
                "result": check.result,
                "line": check.run.at.line,
                "current": check.current,
                "whole": check.whole,
                "summary": storable(check.run.summary),
            }
            for check in outcome.checks
        ],
        "evidence": [of_evidence(evidence) for evidence in outcome.evidence],
    }


def of_concern(concern: Concern) -> Json:
    optional = {"help": storable(concern.help) or None, "resolved_line": concern.resolved_line}
    return {
        "code": concern.code,
        "line": concern.at.line,
        "path": concern.path and storable(concern.path),
        "text": storable(concern.text),
        "told": concern.told,
        "flagged": concern.flagged,
        **{key: value for key, value in optional.items() if value is not None},
        "evidence": [of_evidence(evidence) for evidence in concern.evidence],
    }


def _entry(entry: Step | Claim, **own: str) -> Json:
    optional = {
        "code": entry.code,
        "reason": entry.reason,
        "note": entry.note or None if isinstance(entry, Claim) else None,
        "resolved_line": entry.resolved_line,
        "second_opinion": _opinion(entry.opinion) if isinstance(entry, Step) else None,
    }
    return {
        "text": entry.text,
        "line": entry.at.line,
        **own,
        "flagged": entry.code is not None,
        **{key: value for key, value in optional.items() if value is not None},
        "evidence": [of_evidence(evidence) for evidence in entry.evidence],
    }


def _opinion(opinion: Opinion | None) -> Json | None:
    if opinion is None:
        return None
    return {
        "reason": opinion.on.reason,
        "verdict": opinion.verdict or "unknown",
        "model": storable(opinion.model),
        "note": storable(opinion_note(opinion)),
    }


def of_evidence(evidence: Evidence) -> Json:
    at = evidence.at
    elsewhere = {"file": storable(at.file), "file_line": at.file_line} if at.file else {}
    return {"line": at.line, "summary": storable(evidence.summary), **elsewhere}
