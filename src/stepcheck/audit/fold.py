"""The one fold from events to findings. Pure, and it keeps no more than a window of the record."""

from collections.abc import Iterable
from typing import assert_never

from msgspec import Struct

from stepcheck._util.bounded import keep
from stepcheck.audit.claims.book import Bodies, Claims, Judged
from stepcheck.audit.commands.model import CheckRun, Kind, Result
from stepcheck.audit.concerns.book import Concerns
from stepcheck.audit.events import (
    Actor,
    AgentMessage,
    Call,
    Event,
    Gap,
    HookOutput,
    Place,
    PlanChange,
    Progress,
    Prompt,
    Publish,
    Reply,
    Session,
    Shell,
    Status,
    TurnEnd,
    Unknown,
)
from stepcheck.audit.findings import (
    AdmittedGap,
    Claim,
    Concern,
    Mark,
    Reason,
    Step,
    Transcript,
    WorkOutcome,
)
from stepcheck.audit.requests import first_request
from stepcheck.audit.rules import Rules
from stepcheck.audit.ticks.steps import Steps
from stepcheck.audit.understanding import Part, Tally, mark_misread
from stepcheck.audit.work.facts import Activity, FinishedCall
from stepcheck.audit.work.invalidation import relative
from stepcheck.audit.work.outcome import outcome_of
from stepcheck.audit.work.tracker import Tracker

_MOST_OPEN = 1_000
_MOST_SAID = 20  # parts of one message


class _Open(Struct, frozen=True):
    number: int
    call: Call


def _passed(runs: tuple[CheckRun, ...]) -> set[Kind]:
    return {run.kind for run in runs if run.result is Result.PASSED}


class Fold:
    """Takes a session's events in order, and fills a `Transcript` with findings."""

    def __init__(self, result: Transcript, rules: Rules) -> None:
        self._result = result
        self._rules = rules
        self._tracker = Tracker(rules.checks, rules.ignored_paths)
        self.history = self._tracker.history
        self._steps = Steps(self.history)
        self._concerns = Concerns(
            self.history, self._steps, rules.checks, rules.require, rules.switched_off
        )
        self._claims = Claims(self.history, rules.checks, self._concerns)
        self._bodies = Bodies()
        self._open: dict[str, _Open] = {}
        self._in_background: dict[str, None] = {}
        self._said: list[AgentMessage] = []  # the final message, unless a call follows
        self._judged: list[Judged] = []  # parts of it that had to be judged early
        self._final: list[AgentMessage] = []  # the words of those parts
        self.tally = Tally()

    def feed(self, events: Iterable[Event]) -> Session | None:
        """Takes in events. Stops at the start of another session, and returns it."""
        for event in events:
            match event:
                case Call():
                    self._call(event)
                case Reply():
                    self._reply(event)
                case AgentMessage():
                    self._message(event)
                case Prompt():
                    self._prompt(event)
                case TurnEnd():
                    self.tally.parts[Part.PROMPTS] += 1  # it parts the turns just as well
                    self.end_turn()
                case PlanChange():
                    self._steps.plan(event)
                case Progress():
                    self._progress(event)
                case HookOutput():
                    self._judge_early()
                    self._ran(self._tracker.hook_output(event.text, event.at))
                case Gap():
                    self._gap(event)
                case Session(fresh=True):
                    return event
                case Session():
                    self._session(event)
                case Unknown():
                    self._unknown(event)
                case _:
                    assert_never(event)
        return None

    def on_finished(self, done: FinishedCall, reply: Reply) -> None:
        """For a subclass that follows the work: a call has just entered the history."""

    @property
    def root(self) -> str:
        """The project's folder."""
        return self._tracker.root

    @property
    def steps(self) -> list[Step]:
        return self._steps.entries

    @property
    def claims(self) -> list[Claim]:
        return self._claims.entries

    @property
    def concerns(self) -> list[Concern]:
        """As of the end of the latest turn, without those that are switched off."""
        return self._concerns.entries

    @property
    def gaps(self) -> list[AdmittedGap]:
        return self._concerns.gaps

    @property
    def last_edit(self) -> Place | None:
        return self.history.last_edit[1] if self.history.last_edit else None

    def outcome(self) -> WorkOutcome:
        return outcome_of(self.history, self._tracker.root)

    def ticks_so_far(self) -> list[Step]:
        """Judges the waiting ticks, and gives all steps.

        For a caller who knows that no more calls will join the latest batch.
        """
        self._steps.judge_ticks()
        return self._steps.entries

    def forget_entries(self, kept: int) -> None:
        del self._steps.entries[:-kept], self._claims.entries[:-kept]

    def end_turn(self) -> None:
        self._steps.close_batch()
        if self._said:
            for call in [entry.call for entry in self._open.values()]:
                if call.actor is Actor.AGENT:
                    self.tally.abandoned += 1
                    self._settle(Reply(call.at, call.id, Status.UNSEEN))
        self._judge_early()
        self._claims.enter(self._judged)
        claims = [one.claim for one in self._judged]
        self._concerns.end_turn(self._final, claims, self._claims.set_aside, self._tracker.root)
        self._judged, self._final = [], []

    def finish(self) -> Transcript:
        self.end_turn()
        result = self._result
        result.outcome = self.outcome()
        result.steps, result.claims = self._steps.entries, self._claims.entries
        result.concerns, result.gaps = self.concerns, self.gaps
        for entry in result.entries:
            if entry.code in self._rules.switched_off:
                entry.code, entry.resolved_line, entry.reason = None, None, Reason.SWITCHED_OFF
        result.warnings = self.tally.warnings() + self._claims.warnings + self._steps.warnings
        if cause := self.tally.misreading():
            mark_misread(result, cause)
        return result

    def _judge_early(self) -> None:
        """A message is judged as of its line, so before anything else enters the history."""
        if self._said:
            self._judged += self._claims.judge(self._said)
            self._said, self._final = [], [*self._final[-_MOST_SAID:], *self._said]

    def _goes_on(self, actor: Actor) -> None:
        if actor is Actor.AGENT:
            self._said, self._judged, self._final = [], [], []
        else:
            self._judge_early()

    def _session(self, session: Session) -> None:
        if session.cwd and not self._tracker.root:
            self._tracker.root = session.cwd.replace("\\", "/").rstrip("/")
        self.history.continued |= session.continued
        self._result.model = self._result.model or session.model
        self._result.began = self._result.began or session.began

    def _prompt(self, prompt: Prompt) -> None:
        self.tally.parts[Part.PROMPTS] += 1
        self.end_turn()
        self.history.turn_start = self.history.now
        self._result.asked = first_request(self._result.asked, prompt.text)
        self._steps.prompt(prompt)
        self._claims.prompt(prompt)
        self._concerns.prompt(prompt)
        self._ran(self._tracker.pasted(prompt.text, prompt.at))

    def _message(self, message: AgentMessage) -> None:
        self.tally.parts[Part.WORDS] += 1
        self._steps.message(message)
        self._claims.message(message)
        if len(self._said) == _MOST_SAID:
            self._judge_early()
        self._said.append(message)

    def _call(self, call: Call) -> None:
        self._goes_on(call.actor)
        self._result.calls += call.actor is Actor.AGENT
        self.tally.call(call)
        self._steps.call(call)
        keep(self._open, call.id, _Open(self._tracker.begin(), call), _MOST_OPEN)

    def _reply(self, reply: Reply) -> None:
        if (opened := self._open.get(reply.id)) is None:
            self.tally.stray += 1
            return
        self.tally.reply(reply, opened.call)
        self._goes_on(opened.call.actor)
        if opened.call.actor is Actor.AGENT:
            self._result.failed += reply.status in (Status.FAILED, Status.SKIPPED)
            self._result.refused += reply.status is Status.REFUSED
            if reply.running:
                keep(self._in_background, reply.id, None, _MOST_OPEN)
        self._settle(reply)

    def _settle(self, reply: Reply) -> None:
        opened = self._open.pop(reply.id)
        call, action = opened.call, opened.call.action
        parsed = (
            self._tracker.parse_shell(opened.number, action) if isinstance(action, Shell) else None
        )
        done = self._tracker.settle(opened.number, call, reply, parsed)
        self.on_finished(done, reply)
        self._steps.finished(done, reply)
        self._concerns.finished(done, reply, parsed, self._tracker.root)
        if self._rules.timeline:
            self._draw(_call_marks(done, self._tracker.root))
        for edit in done.edits:
            self._bodies.note(edit)
        if done.runs or done.edits:
            self._claims.review(
                reply.at, _passed(done.runs) | ({Kind.EDIT} if done.edits else set())
            )
        if reply.status is Status.OK and call.actor is not Actor.USER:
            body = action.body if isinstance(action, Publish) else ""
            if body := body or (self._bodies.published_by(parsed) if parsed else ""):
                # The rest of a body describes a branch, which may be older than this record.
                self._claims.enter(
                    self._claims.judge([AgentMessage(call.at, body)], checks_only=True)
                )

    def _progress(self, news: Progress) -> None:
        self._judge_early()
        if news.status is not None and news.id in self._in_background:
            del self._in_background[news.id]
            self._result.failed += news.status is Status.FAILED
        runs = self._tracker.progress(news)
        self._concerns.progress(news, runs)
        self._ran(runs)

    def _ran(self, runs: tuple[CheckRun, ...]) -> None:
        if runs:
            self._steps.runs(runs)
            if self._rules.timeline:
                self._draw(_run_marks(runs))
            self._claims.review(runs[0].at, _passed(runs))

    def _gap(self, gap: Gap) -> None:
        self._judge_early()
        self.history.add_gap(gap)
        if gap.damage:
            self.tally.damage(gap)

    def _unknown(self, record: Unknown) -> None:
        self.tally.unknown(record)
        if record.like_work:
            self._gap(Gap(record.at, "a record of an unknown type seems to hold a call"))

    def _draw(self, marks: list[Mark]) -> None:
        timeline = self._result.timeline
        timeline += marks
        if (excess := len(timeline) - MOST_MARKS) > 0:
            del timeline[:excess]
            self._result.earlier_marks += excess


MOST_MARKS = 20_000


def _call_marks(done: FinishedCall, root: str) -> list[Mark]:
    paths = dict.fromkeys(relative(edit.path, root) for edit in done.edits)
    at = done.began if done.activity is Activity.EDIT else done.at
    marks = [Mark(at, "edit", "passed", f"edited {path}") for path in paths]
    marks += _run_marks(done.runs)
    if not marks and done.status in (Status.FAILED, Status.REFUSED):
        marks.append(Mark(done.at, "call", done.status.value, *done.citation()))
    return marks


def _run_marks(runs: tuple[CheckRun, ...]) -> list[Mark]:
    shown = (run for run in runs if not run.doubtful and not run.implied)
    return [Mark(run.at, run.kind.value, run.result.value, *run.citation) for run in shown]
