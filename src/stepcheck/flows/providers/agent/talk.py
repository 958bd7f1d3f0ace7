"""What the events say besides findings: the final message, refusals, and a line for each."""

from typing import assert_never

from stepcheck._terminal.escaping import one_line
from stepcheck._util.bounded import keep
from stepcheck._util.patterns import lazy
from stepcheck.audit import actions
from stepcheck.audit.events import (
    Actor,
    AgentMessage,
    Call,
    Event,
    PlanChange,
    Reply,
    Status,
    StepStatus,
)

_MOST_OPEN = 1_000
_MOST_NAMED = 3
_WIDTH = 200
# Refusals that look like failures: a sandbox fails a write, and Gemini CLI withholds a tool.
_HINDERED = lazy(r'(?i)read-only (?:file system|sandbox)|\ATool "\w+" not found')


class Talk:
    def __init__(self) -> None:
        self.refusals = 0
        self.refused: list[str] = []
        """The first few."""
        self.final_message = ""
        """Empty if the agent went on working after its last words."""
        self._open: dict[str, str] = {}

    def hear(self, event: Event) -> str:
        """Gives a line for whoever watches, if the event is worth one."""
        match event:
            case AgentMessage() if event.text.strip():
                self.final_message = event.text
                return f"says: {one_line(event.text, _WIDTH)}"
            case Call() if deed := one_line(_described(event.action), _WIDTH):
                if event.actor is Actor.AGENT:
                    self.final_message = ""
                keep(self._open, event.id, deed, _MOST_OPEN)
                return deed
            case Reply() if deed := self._open.pop(event.id, ""):
                return self._reply(event, deed)
            case PlanChange():
                done = sum(step.status is StepStatus.DONE for step in event.steps)
                return f"updates its plan: {done} of {len(event.steps)} done" if event.whole else ""
        return ""

    def _reply(self, reply: Reply, deed: str) -> str:
        has_failed = reply.status in (Status.FAILED, Status.SKIPPED)
        if reply.status is Status.REFUSED or (has_failed and _HINDERED.search(reply.output)):
            self.refusals += 1
            if len(self.refused) < _MOST_NAMED:
                self.refused.append(deed)
            return f"refused: {deed}"
        return "" if reply.status in (Status.OK, Status.UNSEEN) else f"{reply.status}: {deed}"


def _described(action: actions.Action) -> str:
    match action:
        case actions.Shell():
            return f"run {action.command}"
        case actions.Edit():
            return f"edit {', '.join(edit.path for edit in action.edits)}"
        case actions.Look():
            return f"look at {action.path or action.query}"
        case actions.Delegate():
            return f"delegate: {action.brief}"
        case actions.Publish():
            return f"publish: {', '.join(action.what)}"
        case actions.Other():
            return f"use {action.name} {action.detail}".rstrip()
        case actions.Bookkeeping():
            return ""
        case _:
            assert_never(action)
