"""An item, as the fold of its events. Nothing here reads a clock or a ledger."""

from typing import Literal, assert_never

from msgspec import Struct
from msgspec.structs import replace

from stepcheck.items import events as e
from stepcheck.items.grading.model import Candidate, Part, Request
from stepcheck.items.texts import as_order, split_done

State = Literal["captured", "question_open", "clarified", "done"]

# What is edited takes the place of the answers that stood in for it.
_OUTDATED: dict[str, tuple[Part, ...]] = {
    "text": ("next_action", "done_condition"),
    "next_action": ("next_action",),
    "done_condition": ("done_condition",),
}
_ENDS_OFFER = (e.Edited, e.GradeRecorded, e.QuestionOpened, e.QuestionAnswered, e.Closed, e.Dropped)


class Question(Struct, frozen=True):
    """A question about an item, with its answer once it has one."""

    opened: e.QuestionOpened
    asked_ms: int
    fell_short: str | None = None
    """The last answer, if this asks for the same thing again."""
    answer: str | None = None
    is_open: bool = True

    @property
    def id(self) -> str:
        return self.opened.question


class Progress(Struct, frozen=True):
    """What came of the latest attempt to get an item done."""

    run: str | None = None
    status: str | None = None
    """Of that run, once it has ended."""
    tries: int = 0
    check: str | None = None
    """The verdict of the latest check."""


class Item(Struct):
    """A task as it stands after the events in its `history`."""

    id: str
    words: e.Words = e.Words("")
    folder: str = ""
    listed: e.Listed | None = None
    """What its task list said of it, when that was last read."""
    answered: dict[Part, str] = {}
    """The parts that the operator's answers supply."""
    adopted: Candidate | None = None
    """It may be a model's words, so it is never source."""
    questions: list[Question] = []
    """Only the last can be open."""
    offer: e.CheckOffered | None = None
    deferral: e.Deferred | None = None
    ending: e.Closed | e.Dropped | None = None
    progress: Progress | None = None
    history: list[tuple[int, e.Payload]] = []

    @property
    def state(self) -> State:
        if isinstance(self.ending, e.Closed):
            return "done"
        if self.open_question:
            return "question_open"
        return "clarified" if self.adopted else "captured"

    @property
    def open_question(self) -> Question | None:
        return self.questions[-1] if self.questions and self.questions[-1].is_open else None

    @property
    def own_next_action(self) -> str | None:
        return self.answered.get("next_action") or self.words.next_action

    @property
    def own_done_condition(self) -> str | None:
        return self.answered.get("done_condition") or self.words.done_condition

    def apply(self, at_ms: int, event: e.Payload) -> None:
        if isinstance(event, _ENDS_OFFER):
            self.offer = None
        match event:
            case e.Added():
                self.words, self.folder = event.words, event.folder
            case e.Edited():
                self._edit(event)
            case e.Listed():
                self.listed = event
            case e.GradeRecorded():
                self.adopted = event.candidate if event.receipt.grade.passes else None
                self.deferral = None
            case e.QuestionOpened():
                self.questions.append(Question(event, at_ms, self._fell_short(event)))
                self.adopted = self.deferral = None
            case e.QuestionAnswered():
                self._answer(event.answer)
            case e.QuestionWithdrawn():
                self.questions[-1] = replace(self.questions[-1], is_open=False)
            case e.CheckOffered():
                self.offer = event
            case e.CheckAccepted():
                self.words, self.offer = replace(self.words, check=event.command), None
            case e.Deferred():
                self.deferral = event
            case e.Recalled():
                self.deferral = None
            case e.Checked() | e.Handed() | e.Returned():
                self._note(event)
            case e.Reopened():
                self.ending = self.progress = None
            case e.Closed() | e.Dropped():
                self.ending, self.deferral = event, None
            case _:
                assert_never(event)
        self.history.append((at_ms, event))

    def _note(self, event: e.Checked | e.Handed | e.Returned) -> None:
        now = self.progress or Progress()
        if isinstance(event, e.Handed):
            self.progress = Progress(event.run)
        elif isinstance(event, e.Returned):
            self.progress = replace(now, run=event.run, status=event.status)
        else:
            is_try = now.run is not None and now.status is None
            self.progress = replace(now, tries=now.tries + is_try, check=event.verdict)

    def _edit(self, event: e.Edited) -> None:
        self.words, self.folder = event.words, event.folder
        for field in event.restated:
            self.adopted = None
            for part in () if event.by_list and field == "text" else _OUTDATED.get(field, ()):
                self.answered.pop(part, None)

    def _answer(self, answer: str) -> None:
        question = self.questions[-1] = replace(self.questions[-1], answer=answer, is_open=False)
        self.deferral = None
        before, done = split_done(answer)
        if question.opened.request.part == "next_action":
            if _is_news(question.opened.request, before):
                before = ""
            parts: dict[Part, str] = {"next_action": before, "done_condition": done}
            self.answered |= {part: text for part, text in parts.items() if text}
        elif question.opened.request.part == "done_condition":
            self.answered["done_condition"] = done if done and not before else answer

    def _fell_short(self, event: e.QuestionOpened) -> str | None:
        if not self.questions or (answer := self.questions[-1].answer) is None:
            return None
        last, now = self.questions[-1].opened.request, event.request
        if last.text == now.text or (last.part == now.part and now.part in self.answered):
            return answer
        return None


def _is_news(request: Request, answer: str) -> bool:
    """Asked about an obstacle, "Bob has approved it" is source, and leaves the action as it was."""
    if request.gap_type not in ("missing-decision", "missing-external-input"):
        return False
    from stepcheck.items.grading.rules.verb import opens_with_verb

    return not opens_with_verb(as_order(answer))
