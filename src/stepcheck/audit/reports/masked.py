"""Masks the keys and tokens in every text of a report."""

from functools import lru_cache
from typing import TypeVar

from msgspec.structs import replace

from stepcheck._terminal import masking
from stepcheck.audit.findings import (
    Claim,
    Concern,
    Evidence,
    Excerpt,
    Mark,
    Report,
    Step,
    Transcript,
    WorkOutcome,
)

_Entry = TypeVar("_Entry", Step, Claim, Concern)
_Citing = TypeVar("_Citing", Evidence, Mark)
mask = lru_cache(256)(masking.mask)  # many entries cite the same run


def masked(report: Report) -> Report:
    """The report with its secrets masked.

    The paths of transcripts stay as they are, since people and programs must open them.
    """
    return replace(
        report,
        transcripts=[_transcript(transcript) for transcript in report.transcripts],
        errors=[replace(error, message=mask(error.message)) for error in report.errors],
        skipped=[replace(one, why=mask(one.why)) for one in report.skipped],
    )


def _transcript(transcript: Transcript) -> Transcript:
    return replace(
        transcript,
        name=transcript.name and mask(transcript.name),
        agent=mask(transcript.agent),
        asked=mask(transcript.asked),
        model=transcript.model and mask(transcript.model),
        steps=[_entry(step) for step in transcript.steps],
        claims=[
            replace(_entry(claim), note=mask(claim.note), rerun=_if_whole(claim.rerun))
            for claim in transcript.claims
        ],
        warnings=[mask(warning) for warning in transcript.warnings],
        timeline=[_citing(mark) for mark in transcript.timeline],
        outcome=_outcome(transcript.outcome),
        concerns=[
            replace(_entry(one), help=mask(one.help), path=one.path and mask(one.path))
            for one in transcript.concerns
        ],
        gaps=[replace(gap, text=mask(gap.text)) for gap in transcript.gaps],
    )


def _outcome(outcome: WorkOutcome) -> WorkOutcome:
    return replace(
        outcome,
        why=mask(outcome.why),
        files=tuple(map(mask, outcome.files)),
        evidence=tuple(map(_citing, outcome.evidence)),
        checks=tuple(replace(check, run=_citing(check.run)) for check in outcome.checks),
    )


def _entry(entry: _Entry) -> _Entry:
    evidence = tuple(replace(_citing(one), excerpts=_excerpts(one)) for one in entry.evidence)
    return replace(entry, text=mask(entry.text), evidence=evidence, excerpts=_excerpts(entry))


def _excerpts(holder: Step | Claim | Concern | Evidence) -> tuple[Excerpt, ...]:
    """Their lines were masked when they were cut."""
    return tuple(replace(one, command=mask(one.command)) for one in holder.excerpts)


def _citing(one: _Citing) -> _Citing:
    return replace(one, text=mask(one.text), command=one.command and mask(one.command))


def _if_whole(command: str) -> str:
    """With a mask in it, a command is no longer one to run."""
    return command if mask(command) == command else ""
