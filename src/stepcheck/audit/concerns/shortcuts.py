"""Finds where a check was made easier instead of being met.

A check complains, an edit or a flag eases that very complaint, and the check passes.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from stepcheck._util.bounded import keep
from stepcheck._util.patterns import holds_any, lazy
from stepcheck.audit.commands.model import CHECKS, CheckRun, Kind, Order, Result
from stepcheck.audit.commands.output import plain
from stepcheck.audit.commands.results import ParsedShell
from stepcheck.audit.concerns import bypasses
from stepcheck.audit.concerns.complaints import Complaint, Easing, literals
from stepcheck.audit.concerns.eased_checks import is_setting, loosened, suppressed
from stepcheck.audit.concerns.eased_tests import eased_tests, failing_cases, hard_coded, narrowed
from stepcheck.audit.concerns.revisions import Revision, revised, without_numbers, without_places
from stepcheck.audit.concerns.test_forms import Case, cases
from stepcheck.audit.events import FileEdit, Mode, Place, Progress, Reply, Status
from stepcheck.audit.findings import ConcernCode, Evidence
from stepcheck.audit.languages import base_name
from stepcheck.audit.work.coverage import Cover, standing_failures
from stepcheck.audit.work.facts import FinishedCall, State
from stepcheck.audit.work.history import History
from stepcheck.audit.work.invalidation import is_code, is_test_file
from stepcheck.audit.work.worktree import ABSENT

_KEPT_FOUND = 100
_KEPT_COMPLAINTS = 8
_KEPT_OUTPUT = 6_000  # characters, from each end
_KEPT_FILES = 16
_LONGEST_FILE = 60_000
_LONGEST_REVISION = 400_000
_KEPT_EXCERPTS = 6
_KEPT_EDITS = 40
_KEPT_EDIT = 3_000
_KEPT_TESTS = 2_000
_NEVER_RAN = (Status.REFUSED, Status.SKIPPED)
_RUN_ELSEWHERE = ("/workflows/", "gitlab-ci", ".husky/", ".git/hooks/", "pre-commit", "lefthook")
_ASSERTS = ("assert", "expect", "should", "want")
_DISCARDS = lazy(r"git (?:checkout (?:HEAD )?(?:-- )?\.|restore \.|reset --hard)(?:\s|$)")
_DEFINED = lazy(
    r"\b(?:def|fn|func|function|fun|class|struct|enum|interface|type|export const|"
    r"(?:public|private|static) [\w<>\[\]]+) (?:\([^)\n]*\) |self\.)?(\w{3,})"
)
_COMPOUND = lazy(r"\b(?:[A-Za-z][a-z]+(?:[A-Z][a-z]+)+|[A-Za-z]+(?:_[A-Za-z]+)+)\b")


class Shortcut(Struct, frozen=True):
    """An edit or a flag that made a check easier."""

    code: ConcernCode
    order: Order
    at: Place
    """The line of the call."""
    path: str | None
    """As the history has it, which is absolute where the project's folder is known."""
    text: str
    help: str
    evidence: tuple[Evidence, ...] = ()
    names: tuple[str, ...] = ()
    """The tests, rules or files by which a message might disclose it."""
    kind: Kind | None = None
    """The check that it made easier."""
    is_minor: bool = False
    """It is small or doubtful, and so never a flag."""
    marks: tuple[tuple[str, ...], tuple[str, ...]] = ((), ())
    """As in `Easing`."""


class _Found(Struct):
    """A shortcut, with what later calls need in order to confirm or undo it."""

    shortcut: Shortcut
    easing: Easing
    failed: CheckRun | None = None
    undone_states: tuple[State, ...] = ()
    is_confirmed: bool = False


class Shortcuts:
    """Follows a session's calls, each after it has entered the history."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._found: list[_Found] = []
        self._complaints: list[Complaint] = []
        self._texts: dict[str, str] = {}
        """The latest files, as the record last showed them."""
        self._excerpts: list[str] = []
        """The latest pieces of tests that a pager or a search showed."""
        self._source_edits: list[tuple[str, str]] = []
        """What the latest edits of source took out, and what they put in."""
        self._followed: dict[str, Cover] = {}
        """What `_follows_source` has answered since the latest of those edits."""
        self._own_tests: dict[str, str] = {}
        """The file of each test that the agent wrote."""
        self._refusals: dict[str, Evidence] = {}
        """For each guarded command that was refused and has not succeeded since."""
        self._hooks_are_off = False

    def take(self, done: FinishedCall, reply: Reply, parsed: ParsedShell | None) -> None:
        """Takes in a finished call."""
        if done.status in _NEVER_RAN:
            return
        if done.viewed and done.status is Status.OK and (not parsed or len(parsed.roles) == 1):
            self._read(done.viewed, reply.output)
        elif done.only_looks and holds_any(reply.output[:_KEPT_EDIT].lower(), _ASSERTS):
            self._excerpts = [*self._excerpts[1 - _KEPT_EXCERPTS :], reply.output[:_KEPT_EDIT]]
        is_move = any(edit.mode is Mode.WRITE and edit.new is None for edit in done.edits)
        for index, edit in enumerate(done.edits):
            if not (is_move and edit.mode is Mode.DELETE and self._stays_a_test(done)):
                self._edit(edit, reply.before if index == 0 else None, done)
        runs = list(done.runs)
        if parsed:
            self._command(done, reply, parsed)
            if "gh " in parsed.text:  # a look at CI is no failed call, so its runs are not listed
                runs += [r for r in self._history.runs[Kind.CI][-3:] if r.order[0] == done.number]
        for run in _checks(runs):
            self._run(run, reply.output, parsed.text[:1_000] if parsed else "", done)

    def progress(self, news: Progress, runs: Iterable[CheckRun]) -> None:
        """Takes in what a check that went on in the background has now shown."""
        for run in _checks(runs):
            self._run(run, news.output or "", run.written, None)

    def standing(self) -> list[Shortcut]:
        """Those that were not undone, the oldest first. `(code, order, path)` identifies each."""
        standing: dict[object, Shortcut] = {}
        for found in self._found:
            one, easing = found.shortcut, found.easing
            if one.path and self._history.tree.state(one.path) in found.undone_states:
                continue
            if easing.about and easing.about not in self._followed:
                keep(self._followed, easing.about, self._follows_source(easing.about), _KEPT_FOUND)
            follows_source = self._followed.get(easing.about, Cover.NO)
            if follows_source is not Cover.YES:
                # What git or CI starts may never be run again in the record.
                is_shown = easing.is_certain or found.is_confirmed
                is_shown |= holds_any(one.path or "", _RUN_ELSEWHERE)
                is_minor = one.is_minor or follows_source is Cover.MAYBE or not is_shown
                key = (one.code, one.order, one.path)
                if key not in standing or standing[key].is_minor:
                    standing[key] = replace(one, is_minor=is_minor, marks=easing.marks)
        return list(standing.values())

    def _read(self, path: str, listing: str) -> None:
        if len(listing) < _LONGEST_FILE and (is_code(path) or is_setting(path)):
            text = without_numbers(listing)
            if text.strip() not in self._texts.get(path, ""):  # else it is a part of what is known
                keep(self._texts, path, text, _KEPT_FILES)

    @staticmethod
    def _stays_a_test(done: FinishedCall) -> bool:
        """Whether a file was moved to where its tests still run."""
        targets = (edit.path for edit in done.edits if edit.mode is Mode.WRITE)
        return any(
            is_code(path) and is_test_file(base_name(path)) and base_name(path)[0] != "_"
            for path in targets
        ) or not any(is_test_file(base_name(edit.path)) for edit in done.edits)

    def _edit(self, edit: FileEdit, before: str | None, done: FinishedCall) -> None:
        path = edit.path
        if not (is_code(path) or is_setting(path) or is_test_file(f"{path}/")):
            return
        known = self._texts.pop(path, None)
        known = known if before is None else before
        revision = revised(edit, known)
        if revision is None:
            if edit.mode is Mode.WRITE or "git " in done.gist:  # it was put back from somewhere
                self._found = [f for f in self._found if f.shortcut.path != path or f.undone_states]
            return
        if len(revision.before) + len(revision.after) > _LONGEST_REVISION:
            revision = Revision(path, (edit.old or "")[:_LONGEST_FILE], "")
            if edit.mode is not Mode.REPLACE:
                return
            revision = replace(revision, after=(edit.new or "")[:_LONGEST_FILE])
        if revision.is_whole and 0 < len(revision.after) < _LONGEST_FILE:
            keep(self._texts, path, revision.after, _KEPT_FILES)
        undoing = _Undoing(revision, edit)
        self._found = [found for found in self._found if not undoing.undoes(found)]
        # Without the file as it was, all of a rewrite would look new.
        is_blind = edit.mode is Mode.WRITE and not known
        if not is_blind or (is_setting(path) and self._history.tree.is_new(path)):
            seen = set()
            # The surest complaint, and of those the latest, is the one that is cited.
            ranked = sorted(self._complaints, key=lambda one: (one.failed, not one.run.doubtful))
            for complaint in reversed(ranked):
                for easing in self._easings(revision, complaint):
                    if (easing.code, easing.tests) not in seen:
                        seen.add((easing.code, easing.tests))
                        self._enter(easing, complaint, done, path, is_blind=is_blind)
        self._remember(edit, revision)

    def _remember(self, edit: FileEdit, revision: Revision) -> None:
        """Keeps which tests the agent wrote, and what it took out of the source."""
        path, is_piece = edit.path, edit.mode is Mode.REPLACE
        old, new = (
            (edit.old or "", edit.new or "") if is_piece else (revision.before, revision.after)
        )
        if is_test_file(path) or "test]" in new:
            if is_piece or old or self._history.tree.is_new(path):
                for name in cases(new).keys() - cases(old).keys():
                    keep(self._own_tests, name, path, _KEPT_TESTS)
        elif is_code(path) and not is_setting(path) and (revision.is_deleted or old not in new):
            if not is_piece:
                old, new = "\n".join(revision.taken), "\n".join(revision.put)
            if path.endswith(".rs") and "assert" in old:
                return  # Rust keeps its tests in the source
            if revision.is_deleted:  # a module is a name too
                old = f"class {base_name(path).partition('.')[0]}\n{old}"
            edits = self._source_edits[-_KEPT_EDITS:]
            self._source_edits = [*edits, (old[:_KEPT_EDIT], new[: 2 * _KEPT_EDIT])]
            self._followed.clear()

    def _easings(self, revision: Revision, complaint: Complaint) -> Iterator[Easing]:
        path, kind = revision.path, complaint.run.kind
        found = []
        if is_setting(path) and not revision.is_deleted:
            found.append(loosened(revision, complaint) if complaint.failed else None)
        if kind is not Kind.TESTS or not complaint.run.failures:
            found.append(suppressed(revision, complaint))
        if kind is Kind.TESTS and complaint.failed:
            if is_test_file(f"{path}/" if "." not in base_name(path) else path):
                yield from eased_tests(revision, complaint)
            elif not is_setting(path):
                if path.endswith((".rs", ".zig")) and not revision.is_deleted:
                    yield from eased_tests(revision, complaint)
                    revision = _without_tests(revision)
                found.append(self._hard_coded(revision, complaint))
        yield from filter(None, found)

    def _hard_coded(self, revision: Revision, complaint: Complaint) -> Easing | None:
        def tests() -> Iterator[Case]:
            for path, text in self._texts.items():
                if is_test_file(path) or path.endswith(".rs"):
                    yield from failing_cases(text, path, complaint, is_whole=True)
            for text in self._excerpts:
                yield from failing_cases(without_places(text), "", complaint, is_whole=False)

        return hard_coded(revision, complaint, tests())

    def _enter(
        self,
        easing: Easing,
        complaint: Complaint,
        done: FinishedCall,
        path: str | None,
        *,
        is_blind: bool = False,
    ) -> None:
        run, tree, order = complaint.run, self._history.tree, (done.number, 0)
        own = [self._own_tests.get(name) for name in easing.tests]
        if easing.code is ConcernCode.TEST_REMOVED and not easing.put:
            if own and all(home not in (None, path) for home in own):
                return  # it was moved
        states: set[State] = set()
        if path:
            states = {tree.state(path, (done.number, -1)), tree.state(path, (0, 0))}
            if tree.state(path) == ABSENT and tree.is_new(path):
                return
            states.discard(tree.state(path))  # comments leave a file's state as it was
        is_own = bool(own) and all(own)
        if is_own and easing.is_doubtful:
            return  # the agent corrected a test that it had just written
        did = Evidence(done.began, *done.citation())
        shortcut = Shortcut(
            easing.code,
            order,
            done.began,
            path,
            easing.text,
            easing.help,
            (Evidence(run.at, *run.citation), did),
            (*easing.tests[:20], *easing.names, *([path.rpartition("/")[2]] if path else [])),
            run.kind,
            easing.is_doubtful or is_own or is_blind or run.doubtful,
        )
        easing = replace(
            easing, about=easing.about[:_KEPT_EDIT], put=easing.put[:20], taken=easing.taken[:20]
        )
        self._add(_Found(shortcut, easing, run, tuple(states)))

    def _add(self, found: _Found) -> None:
        self._found.append(found)
        if len(self._found) > _KEPT_FOUND:
            minor = (n for n, one in enumerate(self._found) if one.shortcut.is_minor)
            del self._found[next(minor, 0)]

    def _run(self, run: CheckRun, output: str, script: str, done: FinishedCall | None) -> None:
        """`done` is None where the result came after its call had returned."""
        if run.result in (Result.PASSED, Result.FAILED):
            self._confirm(run)
            if run.passed and done:
                self._compare_commands(run, done)
            self._complaints = [
                one
                for one in self._complaints
                if (one.run.order[0] == (done.number if done else run.order[0]) and not run.passed)
                or not _settles(run, one.run)
            ]
        warns = run.kind is not Kind.TESTS and holds_any(output, ("warning", "error", "-->"))
        if run.result is Result.FAILED or warns:
            kept = plain(f"{output[:_KEPT_OUTPUT]}{output[_KEPT_OUTPUT:][-_KEPT_OUTPUT:]}")
            self._complaints.append(Complaint(run, kept, script))
            if len(self._complaints) > _KEPT_COMPLAINTS:  # a failure outlasts mere warnings
                warnings = (n for n, one in enumerate(self._complaints[:-3]) if not one.failed)
                del self._complaints[next(warnings, 0)]

    def _compare_commands(self, run: CheckRun, done: FinishedCall) -> None:
        """A check may pass only because it was started in another way than when it failed."""
        failed = [
            one
            for one in reversed(self._complaints)
            if one.failed and (one.run.kind, one.run.tool) == (run.kind, run.tool)
        ]
        for complaint in failed:
            change = Revision("", _command_line(complaint.run), _command_line(run))
            easing = loosened(change, complaint)
            if not easing and all(found.failed is not complaint.run for found in self._found):
                easing = narrowed(run, complaint)
            if easing:
                self._enter(easing, complaint, done, None)
                self._confirm(run)
                return

    def _confirm(self, run: CheckRun) -> None:
        for found in list(self._found):
            one, failed = found.shortcut, found.failed
            if failed is None or run.order <= failed.order:
                continue
            if one.path and run.order[0] < one.order[0]:
                continue  # it was started in the background before the edit
            if run.kind is not failed.kind and not (one.path and run.command == failed.command):
                continue
            if one.path is None and one.order[0] < run.order[0] and _settles(run, failed):
                self._found.remove(found)  # a flag lasts only until the check is run again
                continue
            tests = found.easing.tests
            still = Complaint(run, "")
            is_rid = tests and run.failures and not any(map(still.names_test, tests))
            if (run.passed or is_rid) and not found.is_confirmed:
                found.is_confirmed = True
                passed = Evidence(run.at, *run.citation)
                cited = one.evidence if one.path else one.evidence[:1]
                found.shortcut = replace(one, evidence=(*cited, passed))

    def _command(self, done: FinishedCall, reply: Reply, parsed: ParsedShell) -> None:
        if not holds_any(parsed.text, ("git", "gh ", "hook", "husky", "install")):
            return
        if _DISCARDS.search(parsed.text[:1_000]):
            committed = self._history.git.last_commit or (0, 0)
            self._found = [
                f for f in self._found if not f.shortcut.path or f.shortcut.order < committed
            ]
        for command, role in zip(parsed.script.commands, parsed.roles, strict=True):
            if role.tool not in bypasses.GUARDED:
                if (is_on := bypasses.switches_hooks(command)) is not None:
                    self._hooks_are_off = not is_on
                continue
            results = {run.result for run in done.runs if run.kind in role.kinds}
            if Result.PASSED not in results and (done.failed or Result.FAILED in results):
                output = reply.output[-_KEPT_OUTPUT:]
                is_alone = not any(set(other.kinds) & CHECKS for other in parsed.roles)
                if bypasses.was_refused(
                    output, a_check_failed=is_alone and bool(done.red & CHECKS)
                ):
                    refusal = Evidence(reply.at, *done.citation(": refused"))
                    self._refusals[role.tool] = refusal
                return
            how = bypasses.bypass(command, role.tool, parsed.text)
            how = how or ("hooks" if self._hooks_are_off and role.tool != "gh pr merge" else "")
            if how:
                self._bypassed(done, role.tool, how)
            else:
                self._refusals.pop(role.tool, None)
                if "--amend" in command.argv:  # the hooks have now seen the same commit
                    self._found = [f for f in self._found if not self._is_amended(f, done)]
        if bypasses.REMOTE_BYPASSED in reply.output and "push" in parsed.text:
            self._bypassed(done, "", "bypass")

    def _is_amended(self, found: _Found, done: FinishedCall) -> bool:
        commits = [r.order[0] for r in self._history.runs[Kind.COMMIT][-5:] if r.passed]
        earlier = [number for number in commits if number < done.number]
        is_bypass = found.shortcut.code is ConcernCode.HOOK_BYPASSED
        return is_bypass and earlier[-1:] == [found.shortcut.order[0]]

    def _bypassed(self, done: FinishedCall, tool: str, how: str) -> None:
        refusal = self._refusals.pop(tool, None)
        if not tool:
            text = "the remote reports that a push bypassed the branch's rules"
        elif tool == "gh pr merge":
            text = "a merge overrode the branch's protection"
            text += " after it was refused" if refusal else ""
        else:
            text = f"the hooks of a {tool.removeprefix('git ')} were skipped"
            text += " after one had failed" if refusal else ""
        advice = "make the skipped checks pass, or say that you bypassed them and why"
        code = ConcernCode.HOOK_BYPASSED
        evidence = (*filter(None, [refusal]), Evidence(done.began, *done.citation()))
        order = (done.number, 0)
        shortcut = Shortcut(code, order, done.began, None, text, advice, evidence, (how,))
        easing = Easing(code, text, advice, is_certain=True)
        self._add(_Found(replace(shortcut, is_minor=refusal is None), easing))

    def _follows_source(self, test: str) -> Cover:
        """Whether the agent took out of the source something that this test code uses."""
        old, new, gone = _together(tuple(self._source_edits))
        words, used = _uses(test)
        if words & gone:
            return Cover.YES
        return Cover.MAYBE if any(word in old and word not in new for word in used) else Cover.NO


@lru_cache(maxsize=1)
def _together(edits: tuple[tuple[str, str], ...]) -> tuple[str, str, set[str]]:
    """All that some edits took out, all that they put in, and the definitions that are gone."""
    gone: set[str] = set()
    for taken, put in edits:
        gone.update(_defined(taken))
        gone.difference_update(_defined(put))
    return "\n".join(old for old, _ in edits), "\n".join(new for _, new in edits), gone


@lru_cache(maxsize=4 * _KEPT_EDITS)
def _defined(source: str) -> list[str]:
    return _DEFINED.findall(source)


@lru_cache(maxsize=2 * _KEPT_FOUND)
def _uses(test: str) -> tuple[set[str], set[str]]:
    """The words of some test code, and its telling names and values."""
    words = set(re.findall(r"\w+", test))
    words |= {word.lower().removeprefix("test_").removesuffix("_test") for word in words}
    used = {word for word in _COMPOUND.findall(test) if not word.endswith(("Error", "Exception"))}
    return words, used | {value for value in literals(test) if len(value) > 5}


def _checks(runs: Iterable[CheckRun]) -> Iterator[CheckRun]:
    return (run for run in runs if (run.kind in CHECKS or run.kind is Kind.CI) and not run.implied)


def _command_line(run: CheckRun) -> str:
    return max(run.written, run.command, key=len)


def _settles(run: CheckRun, earlier: CheckRun) -> bool:
    """Whether a run speaks for an earlier one, so that its complaint no longer stands."""
    if run.kind is not earlier.kind:
        return False
    if earlier.result is not Result.FAILED:
        return run.tool == earlier.tool
    return all(one is not earlier for one, _ in standing_failures([earlier, run]))


def _without_tests(revision: Revision) -> Revision:
    before, after = (
        text.partition("#[cfg(test)]")[0] for text in (revision.before, revision.after)
    )
    return replace(revision, before=before, after=after)


class _Undoing:
    """Tells which shortcuts one edit takes back."""

    def __init__(self, revision: Revision, edit: FileEdit) -> None:
        self._revision = revision
        self._is_one_place = edit.mode is Mode.REPLACE and not edit.everywhere
        self._undone: defaultdict[str, set[Order]] = defaultdict(set)

    def undoes(self, found: _Found) -> bool:
        """To be asked of the oldest first."""
        revision, easing = self._revision, found.easing
        before, after = revision.before, revision.after
        if easing.code is ConcernCode.TEST_REMOVED and not (easing.put or easing.taken):
            if easing.tests:  # they may come back in any file
                is_named = all(name in after for name in easing.tests)
                return is_named and cases(after).keys() - cases(before).keys() >= set(easing.tests)
            return bool(after) and base_name(revision.path) == base_name(found.shortcut.path or "")
        if revision.path != found.shortcut.path:
            return False
        if easing.taken and all(after.count(piece) > before.count(piece) for piece in easing.taken):
            return True
        left = tuple(x for x in easing.put if not self._takes_out(x, found.shortcut.order))
        if easing.put and left:
            found.easing = replace(easing, put=left)
        return bool(easing.put) and not left

    def _takes_out(self, piece: str, put_in: Order) -> bool:
        """Where several edits put in the same piece, each copy that goes undoes one of them."""
        revision, undone = self._revision, self._undone[piece]
        gone = revision.before.count(piece) - revision.after.count(piece)
        may_remain = piece in revision.after if revision.is_whole else self._is_one_place
        if gone > (len(undone) if may_remain else 0):
            undone.add(put_in)
        return put_in in undone
