"""Judges a step marked done from the tool record. Pure.

The design comes from ljchang/mecha (MIT).
"""

from stepcheck.appraisal.work import Finding, Outcome, Span, Work, appraise, next_run

__all__ = ["Finding", "Outcome", "Span", "Work", "appraise", "next_run"]
