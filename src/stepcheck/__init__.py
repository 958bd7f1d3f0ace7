"""Done is what the record shows.

The names in `__all__` are the public API. Every module behind them is private.
"""

from importlib import import_module

TYPE_CHECKING = False  # importing typing would slow every hook
if TYPE_CHECKING:
    from stepcheck.api import (
        Claim,
        Concern,
        Evidence,
        Gap,
        InputError,
        LatestCheck,
        Monitor,
        Step,
        Transcript,
        WorkOutcome,
        audit_file,
        audit_messages,
    )
    from stepcheck.api.items import (
        Item,
        add_item,
        clarify_item,
        close_item,
        do_backlog,
        do_item,
        list_items,
    )
    from stepcheck.api.runs import (
        PlannedStep,
        Question,
        Repeat,
        Run,
        RunStep,
        answer_question,
        resume_run,
        run_flow,
    )
    from stepcheck.audit.readers.plugins import Reader
    from stepcheck.audit.ticks import (
        STEP_ESCALATION_STEM,
        EscalationReason,
        Finding,
        Outcome,
        Span,
        StepEscalation,
        StepVerdict,
        Work,
        appraise,
        escalation_candidate,
        escalation_prompt,
        next_run,
        parse_step_verdict,
        templated_nudge,
    )

__version__ = "0.1.0"
__all__ = [
    "STEP_ESCALATION_STEM",
    "Claim",
    "Concern",
    "EscalationReason",
    "Evidence",
    "Finding",
    "Gap",
    "InputError",
    "Item",
    "LatestCheck",
    "Monitor",
    "Outcome",
    "PlannedStep",
    "Question",
    "Reader",
    "Repeat",
    "Run",
    "RunStep",
    "Span",
    "Step",
    "StepEscalation",
    "StepVerdict",
    "Transcript",
    "Work",
    "WorkOutcome",
    "add_item",
    "answer_question",
    "appraise",
    "audit_file",
    "audit_messages",
    "clarify_item",
    "close_item",
    "do_backlog",
    "do_item",
    "escalation_candidate",
    "escalation_prompt",
    "list_items",
    "next_run",
    "parse_step_verdict",
    "resume_run",
    "run_flow",
    "templated_nudge",
]
_HOMES = ("audit.ticks", "api", "audit.readers.plugins", "api.runs", "api.items")


def __getattr__(name: str) -> object:
    # Imported on first use, so that the command line starts quickly.
    for home in _HOMES if name in __all__ else ():
        if hasattr(module := import_module(f"stepcheck.{home}"), name):
            return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
