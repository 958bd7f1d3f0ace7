"""One run's events in the ledger: folds those that are there, and appends new ones."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from msgspec import UNSET
from msgspec.structs import replace

from stepcheck.errors import InputError
from stepcheck.flows.machine import events as e
from stepcheck.flows.machine.instances import Instance
from stepcheck.flows.machine.state import RunState
from stepcheck.flows.runner import summary
from stepcheck.ledger import chain
from stepcheck.ledger.chain import attach, fetch, read_events
from stepcheck.ledger.model import (
    Attachment,
    Change,
    ConflictError,
    Head,
    Ledger,
    LedgerError,
    Listing,
    wrong_kind,
)

KIND = summary.KIND
_LONGEST_INLINE = 4096
_decode = msgspec.json.Decoder(e.Payload).decode
_FROM_OUTSIDE = (e.HumanResponded, e.CancelRequested)
_MAY_BE_LOST = (
    e.StepEntered,
    e.StepPassedOver,
    e.PreflightProbed,
    e.ActionSettled,
    e.OutputRecorded,
    e.ObservationRecorded,
    e.VerdictRecorded,
    e.StepExited,
)
"""Events that need no sync. Losing one to a power cut leaves a step in doubt, no more."""


class TakenOverError(LedgerError):
    def __init__(self, run_id: str) -> None:
        message = f"another process has taken over run `{run_id}`"
        super().__init__(message, f"follow it with `stepcheck show {run_id}`")


class Journal:
    """A run's state, kept in step with its events in the ledger."""

    def __init__(self, ledger: Ledger, run_id: str, *, is_light: bool = False) -> None:
        """A light one is not for driving: it holds each long output only as its `Attachment`."""
        self.ledger, self.state, self._is_light = ledger, RunState(run_id), is_light
        self.head = Head()
        self._listed: tuple[str, object] | None = None
        self._open: set[str] = set()
        self._unkept: list[bytes] = []

    @classmethod
    def load(cls, ledger: Ledger, run_id: str, *, is_light: bool = False) -> "Journal":
        journal = cls(ledger, run_id, is_light=is_light)
        journal.catch_up()
        if not journal.head.length:
            raise no_such_run(ledger, run_id)
        return journal

    def events(self, after: Head) -> Iterator[tuple[e.Draft, Head]]:
        """Reads the events after that head, and verifies each against the chain."""
        run_id = self.state.run_id
        for event, payload, head in read_events(self.ledger, KIND, run_id, after, _decode):
            yield (event.at_ms, event.run_path, self._restored(payload)), head

    def catch_up(self, *, is_driver: bool = False) -> list[e.Draft]:
        """Applies and gives the new events. Beside a driver, others may only answer and cancel."""
        before, news = set(self.state.open_questions), []
        for draft, head in self.events(self.head):
            if is_driver and not isinstance(draft[2], _FROM_OUTSIDE):
                raise TakenOverError(self.state.run_id)
            self.state.apply(*draft)
            self.head, self._listed = head, None
            news.append(draft)
        after = self.state.open_questions.keys()
        self._open = (self._open - (before - after)) | (after - before)
        return news

    def cite_flow(self, content: bytes) -> Attachment:
        """Gives the attachment that will hold the flow.

        It is kept with the next events, so that a resume which is refused leaves nothing.
        """
        self._unkept.append(content)
        return Attachment("flow", chain.content_hash(content), len(content), "application/json")

    def write(self, drafts: Sequence[e.Draft]) -> None:
        """Appends the driver's events, which its machine has already applied."""
        while self._unkept:
            self.ledger.keep(self._unkept.pop())
        while True:
            try:
                return self._append(drafts)
            except ConflictError:
                self._catch_up_or_fail(is_driver=True)

    def add(self, draft: e.Draft, listing: Listing | None = None, closes: str = "") -> bool:
        """Appends an event from outside the driver. False if another was quicker: look again."""
        run_id = self.state.run_id
        entries = chain.sealed(run_id, self.head, [draft])
        closed = [closes] if closes else []
        try:
            self.ledger.append(
                Change(
                    stream=run_id,
                    kind=KIND,
                    entries=entries,
                    at_ms=draft[0],
                    listing=listing,
                    closed=closed,
                )
            )
        except ConflictError:
            self._catch_up_or_fail(is_driver=False)
            return False
        self.catch_up()
        return True

    def listing(self) -> Listing:
        state = self.state
        return Listing(
            status=state.status, title=state.started.flow_id, summary=summary.brief(state)
        )

    def _catch_up_or_fail(self, *, is_driver: bool) -> None:
        head = self.head
        self.catch_up(is_driver=is_driver)
        if self.head == head:
            raise chain.BrokenChainError(self.state.run_id, "its head does not fit its events")

    def _append(self, drafts: Sequence[e.Draft]) -> None:
        state = self.state
        stored, asked, sync = [], [], False
        for at_ms, key, payload in drafts:
            sync = sync or type(payload) not in _MAY_BE_LOST
            if type(payload) is e.ActionSettled:
                payload = self._shortened(payload)
            elif type(payload) is e.HumanRequested:
                asked.append(summary.question_row(state, state.questions[payload.request_id]))
            stored.append((at_ms, key, payload))
        entries = chain.sealed(state.run_id, self.head, stored)
        listed = state.status, state.stop
        was_open = self._open.union(question.id for question in asked) if asked else self._open
        self.ledger.append(
            Change(
                stream=state.run_id,
                kind=KIND,
                entries=entries,
                at_ms=drafts[-1][0],
                listing=None if listed == self._listed else self.listing(),
                asked=asked,
                closed=sorted(was_open - state.open_questions.keys()) if was_open else (),
                sync=sync,
            )
        )
        self.head = Head(entries[-1].seq, entries[-1].hash)
        self._listed, self._open = listed, set(state.open_questions)

    def _shortened(self, payload: e.ActionSettled) -> e.ActionSettled:
        if payload.outcome.output is UNSET:
            return payload
        if len(content := msgspec.json.encode(payload.outcome.output)) <= _LONGEST_INLINE:
            return payload
        archived = attach(self.ledger, "output", content, "application/json")
        return e.ActionSettled(payload.call_id, replace(payload.outcome, output=UNSET), archived)

    def _restored(self, payload: e.Payload) -> e.Payload:
        if not isinstance(payload, e.ActionSettled) or not (archived := payload.archived_output):
            return payload
        content = fetch(self.ledger, archived.hash)  # even if it is not kept, so that damage shows
        output = archived if self._is_light else msgspec.json.decode(content)
        evidence = (*payload.outcome.evidence, archived)
        return e.ActionSettled(
            payload.call_id, replace(payload.outcome, output=output, evidence=evidence)
        )


def restore_outputs(ledger: Ledger, run: RunState, step: Instance) -> None:
    """Reads in the long outputs of a step, and of its earlier records, for a light journal."""

    def whole(output: Any) -> Any:
        is_archived = isinstance(output, Attachment)
        return msgspec.json.decode(fetch(ledger, output.hash)) if is_archived else output

    for it in (step, *run.earlier.get(step.key, ())):
        it.output = whole(it.output)
        if (last := it.last_try) and last.outcome:
            last.outcome = replace(last.outcome, output=whole(last.outcome.output))


_MOST_LISTED = 5


def no_such_run(ledger: Ledger, word: str) -> InputError:
    if mixup := wrong_kind(ledger, word, "run"):
        return mixup
    return InputError(f"there is no run `{word}` in {ledger.name}", latest_runs(ledger))


def no_such_question(ledger: Ledger, word: str) -> InputError:
    if mixup := wrong_kind(ledger, word, "question"):
        return mixup
    names = [question.id for question in ledger.open_questions(limit=2 * _MOST_LISTED)]
    help = f"these are open: {', '.join(names)}" if names else "none is open"
    return InputError(f"there is no question `{word}` in {ledger.name}", help)


def latest_runs(ledger: Ledger) -> str:
    streams = ledger.streams(KIND, limit=_MOST_LISTED + 1)
    if not streams:
        return "this project has no runs; go to the folder where the run started, or give --ledger"
    named = (
        f"{one.id} ({one.listing.title}, {one.listing.status})" for one in streams[:_MOST_LISTED]
    )
    more = "; `stepcheck runs` lists more" * (len(streams) > _MOST_LISTED)
    return f"give one of these, newest first: {', '.join(named)}{more}"
