"""Judges a step marked done from the tool record. Pure.

The design comes from ljchang/mecha (MIT).
"""

from stepcheck.appraisal.escalation import (
    STEP_ESCALATION_STEM,
    escalation_candidate,
    escalation_prompt,
    parse_step_verdict,
    templated_nudge,
)
from stepcheck.appraisal.work import Finding, Outcome, Span, Work, appraise, next_run
from stepcheck.verdicts import EscalationReason, StepEscalation, StepVerdict

__all__ = [
    "STEP_ESCALATION_STEM",
    "EscalationReason",
    "Finding",
    "Outcome",
    "Span",
    "StepEscalation",
    "StepVerdict",
    "Work",
    "appraise",
    "escalation_candidate",
    "escalation_prompt",
    "next_run",
    "parse_step_verdict",
    "templated_nudge",
]
