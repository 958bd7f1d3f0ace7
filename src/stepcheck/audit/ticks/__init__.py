"""Judges a step marked done from the tool record. Pure.

The design comes from ljchang/mecha (MIT).
"""

from stepcheck.audit.findings import EscalationReason, StepEscalation, StepVerdict
from stepcheck.audit.ticks.escalation import (
    STEP_ESCALATION_STEM,
    escalation_candidate,
    escalation_prompt,
    parse_step_verdict,
    templated_nudge,
)
from stepcheck.audit.ticks.spans import Finding, Outcome, Span, Work, appraise, next_run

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
