"""One model proposes, the lint checks, and a separate call grades. Nothing falls back."""

from collections.abc import Sequence
from typing import Any, Literal, TypeVar

import msgspec
from msgspec.structs import replace

from stepcheck._terminal.masking import mask
from stepcheck.audit.ticks.escalation import reply_fields
from stepcheck.items.grading import prompts, replies
from stepcheck.items.grading.by_rules import input_sha256, rule_receipt, text_sha256
from stepcheck.items.grading.model import (
    Actor,
    Asked,
    Candidate,
    Grade,
    Graded,
    Proposal,
    Receipt,
    Skipped,
    Submission,
    TaskSource,
)
from stepcheck.items.grading.rules import lint
from stepcheck.items.grading.rules.facts import url_notes
from stepcheck.llm import (
    Message,
    ModelError,
    Profile,
    Route,
    Shape,
    TruncatedError,
    UnusableError,
    complete,
    require_route,
)
from stepcheck.settings import Settings

_DEADLINE = 180.0  # seconds for one call
_MOST_TOKENS = 4_096  # some models think at length before they answer
_Input = TypeVar("_Input", TaskSource, Submission)


class ModelPipeline:
    """Has one model write a candidate, and a separate call grade it."""

    uses_model = True

    def __init__(self, settings: Settings) -> None:
        warnings: list[str] = []
        deadline = settings.number("models", "deadline", most=3_600, own=True) or _DEADLINE
        self._generator, self._grader = (
            replace(require_route(settings, profile, warnings.append), deadline=deadline)
            for profile in (Profile.FAST, Profile.STANDARD)
        )
        self.warnings: Sequence[str] = list(dict.fromkeys(warnings))

    def grade(self, submission: Submission) -> Receipt | Skipped:
        # Whoever wrote this candidate may have used the very model that grades it.
        return self._judge(submission, "prompt")

    def clarify(
        self, source: TaskSource, own: Candidate, *, fixed_actor: Actor | None = None
    ) -> Graded | Asked | Skipped:
        task = prompts.generator_input(_masked(source), fixed_actor)
        try:
            draft = replies.draft_in(_ask(self._generator, prompts.GENERATOR, task))
        except (ModelError, replies.UnusableReplyError) as error:
            return _skipped("the generator", Profile.FAST, error)
        model = self._generator.model
        if isinstance(draft, replies.Question):
            return Asked(draft.request, model, draft.extras)
        candidate = replace(draft.candidate, actor=fixed_actor or draft.candidate.actor)
        is_one_model = _plain_name(model) == _plain_name(self._grader.model)
        receipt = self._judge(Submission(candidate, source), "prompt" if is_one_model else "model")
        if isinstance(receipt, Skipped):
            return receipt
        account = Proposal(
            model=model, confidence=draft.confidence, justification=draft.justification
        )
        return Graded(candidate, receipt, account)

    def _judge(
        self, submission: Submission, independence: Literal["prompt", "model"]
    ) -> Receipt | Skipped:
        if findings := lint(submission):
            return rule_receipt("lint", submission, findings)
        try:
            grade = _grade(self._grader, submission)
        except (ModelError, replies.UnusableReplyError) as error:
            return _skipped("the grader", Profile.STANDARD, error)
        return Receipt(
            grader="model",
            route=self._grader.url,
            profile=Profile.STANDARD.value,
            model=self._grader.model,
            independence=independence,
            prompt_sha256=text_sha256(prompts.GRADER.instructions),
            input_sha256=input_sha256(submission),
            grade=replace(grade, notes=url_notes(submission)),
        )


def _grade(route: Route, submission: Submission) -> Grade:
    task = prompts.grader_input(_masked(submission))
    try:
        return replies.grade_in(_ask(route, prompts.GRADER, task))
    except (replies.UnusableReplyError, UnusableError) as error:
        # The client's messages can quote the server, which has no say in a prompt.
        fault = error if isinstance(error, replies.UnusableReplyError) else "it could not be read"
        return replies.grade_in(_ask(route, prompts.GRADER, prompts.again(task, str(fault))))


def _ask(route: Route, role: prompts.Role, task: str) -> dict[str, Any]:
    messages = [Message("system", role.instructions), Message("user", task)]
    try:
        shape = Shape(role.name, role.schema)
        reply = complete(route, messages, most_tokens=_MOST_TOKENS, shape=shape)
    except TruncatedError:
        raise replies.UnusableReplyError("the reply ran out of tokens") from None
    try:
        return reply_fields(reply.text)
    except ValueError as error:
        raise replies.UnusableReplyError(str(error)) from None


def _masked(given: _Input) -> _Input:
    """A task or its check may hold a key, and no model needs it."""

    def within(value: object) -> object:
        if isinstance(value, dict):
            return {name: within(field) for name, field in value.items()}
        if isinstance(value, list | tuple):
            return list(map(within, value))
        return mask(value) if isinstance(value, str) else value

    return msgspec.convert(within(msgspec.to_builtins(given)), type(given))


def _skipped(who: str, profile: Profile, error: Exception) -> Skipped:
    if isinstance(error, replies.UnusableReplyError):
        advice = f"set a stronger model for the `{profile}` profile"
        return Skipped(f"{who} gave no usable reply: {error}", advice)
    advice = f"check the server and the route of the `{profile}` profile, then try again"
    return Skipped(f"{who} gave no reply: {error}", advice)


def _plain_name(model: str) -> str:
    """Ollama takes `name` and `name:latest` for one model, in any case."""
    return model.casefold().removesuffix(":latest")
