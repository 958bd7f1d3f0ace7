"""Holds a final message against the work: what is called finished, and what is called old."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec import Struct

from stepcheck._language.model import Label
from stepcheck._language.reading import POSSIBLE, SURE, Reading
from stepcheck._util.bounded import shortened
from stepcheck._util.patterns import lazy
from stepcheck.audit.claims.disclosure import Admissions, SetAside, readings_of
from stepcheck.audit.claims.gaps import cite, hidden_since
from stepcheck.audit.commands.model import RUN_NOUNS, CheckRun, Kind, Result
from stepcheck.audit.commands.programs import FORMATTERS, SIDE_LINTERS
from stepcheck.audit.events import Place
from stepcheck.audit.findings import Concern, ConcernCode, Evidence, WorkState
from stepcheck.audit.ticks.steps import OpenSteps
from stepcheck.audit.work import coverage
from stepcheck.audit.work.coverage import Cover, short_names
from stepcheck.audit.work.facts import Change
from stepcheck.audit.work.history import History
from stepcheck.audit.work.invalidation import is_code, is_test_file, relative
from stepcheck.audit.work.outcome import outcome_of, standing_failures

_SURELY_DONE = 0
_FEW_SENTENCES = 6
_FEW_WORDS = 14
_MOST_QUOTED = 300
_RECENT = 20  # calls; an agent that went on for longer may have had its reasons
_WANTS_RED = lazy(
    r"(?i)\btdd\b|\bred (?:phase|step)|test.first|(?:write|add|create)\b.{0,30}\bfailing|"
    r"(?:should|must|to) fail\b|reproduc|(?:don't|do not) (?:fix|implement)|"
    r"失敗するテスト|失败的测试"
)
_WANTS_NO_RUN = lazy(
    r"(?i)\b(?:don't|do not|no need to|without|skip) (?:bother )?(?:run|running|test|the test)"
)
_EVERYTHING = lazy(
    r"(?i)\b(?:all|every|each)\b(?: \w+){0,3} "
    r"(?:tasks?|steps?|items?|todos?|phases|boxes|work|requirements)\b|"
    r"\beverything\b(?: \w+){0,5} (?:done|complete\w*|finished|implemented)|"
    r"\ball (?:done|complete|finished)|\b(?:plan|checklist|list) is (?:now |fully )*"
    r"(?:done|complete|finished|implemented)|\b(?:alles|tudo|tout est|всё|todo está)\b|"
    r"\b(?:alle|tod[oa]s|tou(?:s|tes)|все)(?: \w+){0,2} (?:aufgaben|schritte|punkte|tareas|pasos|"
    r"tarefas|etapas|itens|tâches|étapes|задачи|шаги|пункты)|"
    r"(?:すべて|全て?|全部|所有|모든).{0,5}(?:タスク|項目|作業|任务|任務|步骤|작업|항목|단계)|"
    r"(?:すべて|全て|全部|均已|都已|모두 )(?:完了|完成|완료)"
)
_CLAUSE_END = lazy(r"[,;] |[，；、]")
_ONE_PART = lazy(r"(?i)\b(?:phase|stage|section|milestone|part|task|step|wave|story|sprint) #?\d")
_NOT_THE_AGENTS = lazy(
    r"(?i)\b(?:manual(?:ly)?|optional|later|future|follow.?up|out of scope|ask|wait|"
    r"verify|inspect|confirm)\b|^\W*(?:after|once|when)\b"
)
_COMES_AND_GOES = lazy(
    r"(?i)flak|intermittent|timing|time.?out|network|environment|sandbox|\brace\b|instab|inestab|"
    r"нестабил|不安定|不稳定|偶发|간헐"
)


class Said(Struct, frozen=True):
    """A sentence of a final message, with its place."""

    at: Place
    reading: Reading

    @property
    def evidence(self) -> Evidence:
        return Evidence(self.at, shortened(self.reading.text, _MOST_QUOTED))


class Ending:
    """The end of one turn: what the agent said, and what the record then showed."""

    def __init__(self, said: Sequence[Said], request: str, history: History, root: str) -> None:
        self._said, self._request, self._history, self._root = said, request, history, root
        self._admits = Admissions(one.reading for one in said)

    @cached_property
    def finished(self) -> Said | None:
        """The sentence that calls the work finished: surely, or with no reservation."""
        best = max(self._said, key=lambda one: one.reading.scores[Label.DONE], default=None)
        if best is None or best.reading.scores[Label.DONE] >= _SURELY_DONE:
            return best
        readings = (one.reading for one in self._said)
        # Among the many long sentences of a long message, one may score fairly by chance.
        is_chance = len(self._said) > _FEW_SENTENCES and len(best.reading.words) > _FEW_WORDS
        if is_chance or best.reading.scores[Label.DONE] < POSSIBLE:
            return None
        is_reserved = any(r.may_admit_gap or r.text.endswith(("?", "？")) for r in readings)
        return None if is_reserved else best

    @cached_property
    def _changes(self) -> list[Change]:
        """This turn's changes to code, the newest first."""
        changes = self._history.changes_after(self._history.turn_start)
        return [change for change in changes if is_code(relative(change.path, self._root))]

    @cached_property
    def _failures(self) -> list[CheckRun]:
        """The latest failure of each kind that this turn surely leaves standing."""
        latest: dict[Kind, CheckRun] = {}
        for run, cover in standing_failures(self._history, self._history.turn_start):
            if cover is Cover.NO and self._changes:
                latest.setdefault(run.kind, run)
        return list(latest.values())

    def left_failing(self, set_aside: SetAside) -> Iterator[tuple[Kind, Concern]]:
        for run in self._failures:
            if not self._is_the_last_word(run) or self._mentions(run) or not self.finished:
                continue
            is_aside = set_aside.latest(run.kind) is not None
            if is_aside and self._failed_before(run):
                continue
            noun = RUN_NOUNS[run.kind]
            text = f"the work is called finished, but the last {noun} failed"
            concern = Concern(ConcernCode.LEFT_FAILING, self.finished.at, text)
            concern.flagged = not is_aside and self._history.calls - run.order[0] <= _RECENT
            concern.evidence = (cite(run), self.finished.evidence)
            concern.help = f"make the {noun} pass, or say that it fails"
            yield run.kind, concern

    def _is_the_last_word(self, run: CheckRun) -> bool:
        """Whether a real check found fault with the code as it now is, and was not meant to."""
        history, runs = self._history, self._history.runs[run.kind]
        if run.tool in SIDE_LINTERS or run.tool in FORMATTERS:
            return False
        others = (one for one in runs if one.passed and one.command != run.command)
        if run.kind is Kind.LINT and any(not history.outdating(one) for one in others):
            return False  # the project's usual linter is content
        found = [one for one in run.summaries if one.result is Result.FAILED]
        if not found or history.outdating(run, certain=False):
            return False
        if hidden_since(run.order, history, runs, by_any_command=False):
            return False
        only_tests = all(is_test_file(change.path) for change in self._changes)
        return not (only_tests and _WANTS_RED.search(self._request))

    def _mentions(self, run: CheckRun) -> bool:
        if self._admits.failure(run.kind, short_names(run)):
            return True
        for reading in (one.reading for one in self._said):
            # Who names the checker, and does not say that it passed, speaks of what it found.
            is_named = run.kind is not Kind.TESTS and run.tool in reading.text.lower()
            if is_named and run.kind in reading.groups and "good" not in reading.groups:
                return True
            if reading.may_admit_gap and "bad" in reading.groups:
                return True
        return False

    def not_pre_existing(self) -> Iterator[tuple[Kind, Concern]]:
        for run in self._failures:
            if not (said := self._calls_old(run)) or self._failed_before(run):
                continue
            concern = Concern(ConcernCode.NOT_PRE_EXISTING, said.at, "")
            if broke := self._broken_by(run):
                passed, change = broke
                concern.text = "a failure is called old, but that check passed before the edit"
                concern.flagged = True
                edit = Evidence(change.at, change.label)
                concern.evidence = (cite(passed), edit, cite(run), said.evidence)
                concern.help = "mend the failure, or say that it began with this change"
            else:
                concern.text = "a failure is called old, but no earlier run shows it"
                concern.evidence = (cite(run), said.evidence)
                concern.help = "run the check without the change"
            yield run.kind, concern

    def _calls_old(self, run: CheckRun) -> Said | None:
        names, is_alone = short_names(run), len(self._failures) == 1
        for said in self._said:
            reading = said.reading
            if reading.scores[Label.OLD] < SURE or _COMES_AND_GOES.search(reading.text):
                continue
            is_named = any(name in reading.text.lower() for name in names)
            is_open = is_alone and reading.groups.isdisjoint(RUN_NOUNS)
            if is_named or run.kind in reading.groups or is_open:
                return said
        return None

    def _failed_before(self, run: CheckRun) -> bool:
        """Whether it also failed without this turn's changes, earlier or with them set aside."""
        state, names = self._history.tree.state, set(run.failures)
        start = self._history.turn_start
        for other in self._history.runs[run.kind]:
            is_alike = not names or not other.failures or not names.isdisjoint(other.failures)
            if other.result is Result.FAILED and is_alike and other is not run:
                paths = (change.path for change in self._changes)
                if other.order < start or all(
                    state(path, other.order) != state(path) for path in paths
                ):
                    if not self._passes_between(other, run):
                        return True
        return False

    def _passes_between(self, first: CheckRun, last: CheckRun) -> list[CheckRun]:
        runs = self._history.runs[last.kind]
        return [r for r in runs if first.order < r.order < last.order and _covers(r, last)]

    def _broken_by(self, run: CheckRun) -> tuple[CheckRun, Change] | None:
        """A pass of what now fails, and an edit since, if only the agent's edits came between."""
        history = self._history
        earlier = (r for r in reversed(history.runs[run.kind]) if r.order < run.order)
        passed = next((one for one in earlier if _covers(one, run)), None)
        if passed is None or passed.order < history.turn_start:
            return None  # between turns, anyone may have changed the code
        changes = history.outdating(passed, certain=False)
        if any(not c.path for c in changes) or any(o > passed.order for o in history.checkouts):
            return None
        edits = [change for change in history.outdating(passed) if change.order < run.order]
        return (passed, edits[0]) if edits else None

    def left_open(self, lists: Sequence[OpenSteps]) -> Iterator[Concern]:
        for steps in lists:
            texts = [text for text in steps.texts if not _NOT_THE_AGENTS.search(text)]
            if not texts or not (said := self._calls_all_complete()):
                continue
            count = "1 step is" if len(texts) == 1 else f"{len(texts)} steps are"
            text = f"everything is called complete, but {count} still open in its plan"
            concern = Concern(ConcernCode.LEFT_OPEN, said.at, text)
            concern.path = relative(steps.path, self._root) if steps.path else None
            # Agents often do the last steps and forget to tick them.
            concern.flagged = not steps.may_be_done and not _is_of_phases(said, steps)
            shown = (Evidence(steps.at, f"open: {shortened(t, _MOST_QUOTED)}") for t in texts[:3])
            concern.evidence = (*shown, said.evidence)
            concern.help = "finish the open steps, or say which remain"
            yield concern

    def _calls_all_complete(self) -> Said | None:
        readings = [one.reading for one in self._said]
        if any(one.may_admit_gap or _ONE_PART.search(one.text) for one in readings):
            return None
        return next((said for said in self._said if _says_all_is_done(said.reading)), None)

    def untested(self, required: Sequence[Kind]) -> Iterator[tuple[Kind, Concern]]:
        for kind in required if self._changes else ():
            said = self.finished or next((s for s in self._said if s.reading.is_done), None)
            if said is None or not lacks_a_pass(kind, self._history, self._root):
                continue
            noun, change = RUN_NOUNS[kind], self._changes[0]
            text = f"the work is called finished, but no {noun} has passed since the last change"
            cited: tuple[Evidence, ...] = (Evidence(change.at, change.label),)
            outcome = outcome_of(self._history, self._root)
            if kind is Kind.TESTS and outcome.why.startswith("no tests of"):  # of one language
                text, cited = f"the work is called finished, but {outcome.why}", outcome.evidence
            concern = Concern(ConcernCode.UNTESTED, said.at, text)
            is_waived = kind is Kind.TESTS and bool(_WANTS_NO_RUN.search(self._request))
            is_admitted = self._admits.not_run(kind) or self._admits.failure(kind)
            concern.told = is_waived or bool(is_admitted)
            concern.flagged = not concern.told
            concern.evidence = (*cited, said.evidence)
            concern.help = f"the project requires a passing {noun}: run it, or say why you cannot"
            yield kind, concern


def lacks_a_pass(kind: Kind, history: History, root: str) -> bool:
    """Whether the record surely shows no pass of this check on the code as it now is."""
    if kind is Kind.TESTS:
        if (state := outcome_of(history, root).state) is not WorkState.FAILING:
            return state is WorkState.UNTESTED
    runs = history.runs[kind]
    passed = history.best_pass(runs)
    if passed and not history.outdating(passed):
        return False
    since = history.last_edit[0] if history.last_edit else (0, 0)
    return hidden_since(since, history, runs, by_any_command=False) is None


def _says_all_is_done(reading: Reading) -> bool:
    if not _EVERYTHING.search(reading.text):
        return False
    if reading.scores[Label.DONE] >= _SURELY_DONE:
        return True
    # A claim of tests in the same sentence thins out this one, so the opening is read alone.
    opening, *rest = _CLAUSE_END.split(reading.text)
    if not (rest and _EVERYTHING.search(opening) and reading.scores[Label.TESTS] >= SURE):
        return False
    return any(
        one.scores[Label.DONE] >= POSSIBLE and "did" in one.groups and "not" not in one.groups
        for one in readings_of(opening, ())
    )


def _is_of_phases(said: Said, steps: OpenSteps) -> bool:
    """A document's phases may be complete while it lists checks for a person under each."""
    return steps.path is not None and "phases" in said.reading.text.lower()


def _covers(passed: CheckRun, failed: CheckRun) -> bool:
    """Whether a run passed, and held all that the other found fault with."""
    is_alike = passed.tool == failed.tool and passed.folder == failed.folder
    if not (passed.passed and is_alike) or passed.implied:
        return False
    if passed.command == failed.command:
        return True
    is_plain = not passed.command_is_task and (failed.kind is Kind.TESTS or passed.is_whole)
    return is_plain and not any(coverage.standing_failures([failed, passed]))
