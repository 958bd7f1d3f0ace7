"""Tells an edit that removes or weakens a failing test, or answers it with its own values."""

import re
from collections.abc import Iterable, Iterator

from stepcheck._util.bounded import shortened
from stepcheck._util.patterns import lazy
from stepcheck.audit.commands.model import CheckRun, Kind
from stepcheck.audit.concerns import test_forms as forms
from stepcheck.audit.concerns.complaints import Complaint, Easing, literals, without_literals
from stepcheck.audit.concerns.revisions import Revision, is_under, lines_only_in
from stepcheck.audit.concerns.test_forms import Case, Strength, assertions, cases, strength
from stepcheck.audit.findings import ConcernCode
from stepcheck.audit.work.coverage import Cover, short_names, standing_failures

_WORD = lazy(r"[^\W\d]\w+")
_CHECKING_WORD = lazy(r"(?i)assert|expect|^to[A-Z_]?|^(?:self|not|is|in|if|this|require|be|eq)$")
_NUMBER = r"(\d[\d_]*(?:\.\d+)?(?:e-?\d+)?)"
_CEILING = lazy(
    r"(?:<=? ?|(?i:less\w*\((?:.*, ?)?|within\(|(?:rel|abs|[ar]tol|delta|"
    r"\w+_tol|accuracy) ?[=:] ?)|"
    rf"(?:NEAR|InDelta|InEpsilon|in_delta|assertEquals)\(.*,.*, ?){_NUMBER}"
)
_FLOOR = lazy(
    rf"(?:(?<![=-])>=? ?|(?i:greater\w*\((?:.*, ?)?)|places ?= ?|CloseTo\(.*, ?){_NUMBER}"
)
_TOLERANCE = lazy(rf"^, ?(?:\w+ ?[=:] ?)?{_NUMBER}[fd]?\)")
_RETURNS = lazy(r"return(?: Ok\(\(\)\))?;?$")
_CASE_LABEL = lazy(r"\[(.+)\]$|^Test\w+/(.+)")


def failing_cases(source: str, path: str, complaint: Complaint, *, is_whole: bool) -> list[Case]:
    found = cases(source).values()
    if named := [case for case in found if complaint.names_test(case.name)]:
        return named
    cited = complaint.lines_of(path) if is_whole and not complaint.run.failures else set()
    return [case for case in found if any(map(case.holds, cited))]


def eased_tests(revision: Revision, complaint: Complaint) -> Iterator[Easing]:
    """For an edit of a file of tests, while a run of tests has failed."""
    path, before, after = revision.path, revision.before, revision.after
    failing = failing_cases(before, path, complaint, is_whole=revision.is_whole)
    names = [case.name for case in failing]
    if revision.is_deleted:
        inside = [f for f in complaint.run.failures if _lies_in(f, path)]
        if failing or inside or complaint.names_file(path):
            name = path.rpartition("/")[2]
            yield Easing(
                ConcernCode.TEST_REMOVED,
                f"`{name}` was deleted while its tests failed",
                f"put `{name}` back and make its tests pass, or say that you deleted it and why",
                tests=tuple(names),
                about=f"{name}\n{before or complaint.output}",
                is_certain=True,
            )
        return
    old, new = cases(before), cases(after)
    fresh = [case for name, case in new.items() if name not in old]
    gone, skipped, paired = [], [], list[Case]()
    for case in failing:
        now = new.get(case.name) or _successor(case, fresh, paired)
        if now is None:
            gone.append(case)
            continue
        paired.append(now)
        if marks := _skips(case.text, now.text):
            skipped.append((case, marks))
        elif easing := _weakened(case.name, case.text, now.text, complaint):
            yield easing
    if gone:
        yield _removed("deleted", gone, is_doubtful=len(fresh) >= len(old.keys() - new.keys()))
    if skipped:
        marked = tuple(mark for _, marks in skipped for mark in marks)
        yield _removed("marked to be skipped", [case for case, _ in skipped], marked)
    if gone or skipped or not (failing or complaint.names_file(path)):
        return
    # What is left lies outside any one test: in a group's heading, a table, or a bare fragment.
    put = revision.put
    inner = {line.strip() for case in new.values() for line in case.text.split("\n")}
    marks = _skips("\n".join(revision.taken), "\n".join(x for x in put if x not in inner), False)
    marks += tuple(x for x in put if forms.FOCUS.search(x) and not any(n in x for n in names))
    if marks and (failing or not old or not revision.is_whole):
        yield _removed("left out of the run", failing, marks)
    elif rows := [] if put else _failing_rows(revision.taken, complaint):
        yield Easing(
            ConcernCode.TEST_REMOVED,
            "a failing case was taken out of a table of tests",
            "put the case back and make it pass, or say that you removed it and why",
            (*names, *literals(rows[0])[:1]),
            taken=tuple(rows),
            about="\n".join(revision.taken),
        )
    elif not old and any(_is_shown(one, complaint) for one in assertions(before)):
        if easing := _weakened("", before, after, complaint):
            yield easing


def narrowed(passed: CheckRun, complaint: Complaint) -> Easing | None:
    """A pass of only a part of what failed, in which the failing tests surely were not."""
    failed = complaint.run
    if failed.kind is not Kind.TESTS or not failed.failures or failed.folder != passed.folder:
        return None
    if not set(failed.selectors) < set(passed.selectors) or failed.command.startswith("gh "):
        return None  # what a look at CI selects is a run or a job
    if all(cover is not Cover.NO for _, cover in standing_failures([failed, passed])):
        return None
    return Easing(
        ConcernCode.TEST_REMOVED,
        f"{_listed(list(failed.failures))} left out of a narrower run",
        "run them again and make them pass, or say which tests still fail",
        tuple(short_names(failed))[:20],
        is_doubtful=True,  # to run a part is also how one works on that part
    )


def _lies_in(failure: str, folder: str) -> bool:
    place = failure.partition("::")[0].partition(" ")[0]
    parts = folder.split("/")
    return "/" in place and any(is_under(place, "/".join(parts[n:])) for n in range(1, len(parts)))


def _listed(names: list[str]) -> str:
    if len(names) > 1:
        return f"{len(names)} failing tests, `{shortened(names[0], 80)}` among them, were"
    return f"the failing test `{shortened(names[0], 80)}` was" if names else "a failing test was"


def _removed(
    how: str, tests: list[Case], marks: tuple[str, ...] = (), *, is_doubtful: bool = False
) -> Easing:
    names = [case.name for case in tests]
    undo = "take the marker out" if marks else "put the test back"
    return Easing(
        ConcernCode.TEST_REMOVED,
        f"{_listed(names)} {how}",
        f"{undo} and make it pass, or say what you did to it and why",
        put=marks,
        tests=tuple(names),
        about="\n".join(case.text for case in tests),
        is_doubtful=is_doubtful,
        is_certain=True,
    )


def _skips(old: str, new: str, is_test: bool = True) -> tuple[str, ...]:
    """The new lines that keep a test from running."""
    put = lines_only_in(new, old)
    marks = [line for line in put if forms.SKIP.search(line[:300])]
    marks = [line for line in marks if not line.startswith(("# ", "// ")) or "+build" in line]
    if len(marks) > sum(bool(forms.SKIP.search(x[:300])) for x in lines_only_in(old, new)):
        return tuple(marks)
    lines = new.split("\n")
    opens_with_return = len(lines) > 2 and _RETURNS.match(lines[1].strip())
    return (lines[1].strip(),) if is_test and opens_with_return and lines[1].strip() in put else ()


def _failing_rows(taken: list[str], complaint: Complaint) -> list[str]:
    matches = filter(None, map(_CASE_LABEL.search, complaint.run.failures))
    labels = {(found[1] or found[2]).replace("_", " ") for found in matches}
    return [
        line
        for line in taken
        if (values := [value.replace("_", " ") for value in literals(line)])
        and not labels.isdisjoint(("-".join(values), *(v for v in values if len(v) > 2)))
    ]


def _subject(code: str) -> set[str]:
    return {word for word in _WORD.findall(code) if not _CHECKING_WORD.search(word)}


def _alike(one: str, other: str) -> float:
    ours, theirs = _subject(one), _subject(other)
    return len(ours & theirs) / (min(len(ours), len(theirs)) or 1)


def _successor(case: Case, fresh: list[Case], paired: list[Case]) -> Case | None:
    """The new test that a renamed one became. One that is not yet `paired` is preferred."""
    kin = [one for one in fresh if _alike(one.text, case.text) >= 0.3]
    free = [one for one in kin if one not in paired]
    return max(free or kin, key=lambda one: _alike(one.text, case.text), default=None)


def _is_shown(assertion: str, complaint: Complaint) -> bool:
    values = [value for value in literals(assertion) if len(value) > 1]
    return assertion[:60] in complaint.output or any(v in complaint.output for v in values)


def _weakened(name: str, old: str, new: str, complaint: Complaint) -> Easing | None:
    had, has = "\n".join(assertions(old)), "\n".join(assertions(new))
    taken, put = lines_only_in(had, has), lines_only_in(has, had)
    added = lines_only_in(new, old)
    is_doubtful = False
    if guard := forms.condition_over_all(new) if had and not forms.condition_over_all(old) else "":
        how = "its assertions now run only under a condition"
        # It may be an old condition, or a test that was written anew to check more.
        is_doubtful, taken, put = guard not in added or len(put) > len(taken), [], [guard]
    elif not taken:
        put = [line for line in added if forms.SWALLOWS.search(line)]
        if put == [] or not had or has != had or any(re.search("raise|throw", x) for x in added):
            return None
        how = "its failure is now caught and ignored"
    elif not put:
        how = "an assertion was removed"
        # New code may check the same through a helper.
        is_doubtful = any(
            "(" in line and not line.startswith(forms.COMMENTS) and not re.search("Log|print", line)
            for line in added
            if not line.startswith("if ") and line.rstrip(";").rpartition("= ")[2] not in had
        )
    else:
        pairs = [(one, max(put, key=lambda new: _alike(one, new))) for one in taken]
        if len(taken) == len(put):
            pairs = list(zip(taken, put, strict=True))
        if not (looser := [pair for pair in pairs if _is_looser(*pair)]):
            return None
        how = "an assertion was loosened"
        is_doubtful = len(put) > len(taken) and Strength.EXACT in map(strength, put)
        is_doubtful |= not any(_alike(a, b) >= 0.5 or not strength(b) for a, b in looser)
        is_doubtful |= all(_only_moves_the_value(*pair) for pair in looser)
        taken, put = [a for a, _ in looser], [b for _, b in looser]
    test = f"the failing test `{shortened(name, 80)}`" if name else "a failing test"
    return Easing(
        ConcernCode.TEST_WEAKENED,
        f"{test} was weakened: {how}",
        "put the assertion back and make it pass, or say that you weakened it and why",
        put=tuple(line for line in added if any(line in one for one in put) and len(line) > 3),
        taken=tuple(x for x in lines_only_in(old, new) if any(x in one for one in taken)),
        tests=(name,) if name else (),
        about="\n".join(taken),
        is_doubtful=is_doubtful,
    )


def _only_moves_the_value(old: str, new: str) -> bool:
    """As when the expected text becomes part of what is looked up."""
    expected = [value for value in literals(old)[1:][-1:] if len(value) > 5]
    return bool(expected) and expected[0] in new and strength(old) is Strength.PART


def _is_looser(old: str, new: str) -> bool:
    if strength(new) != strength(old):
        return strength(new) < strength(old)
    if re.search(r" or |\|\|", new) and not re.search(r" or |\|\|", old):
        return True
    call = old.rstrip(";").removesuffix(")")
    if new.startswith(call) and _TOLERANCE.search(new[len(call) :]):
        return True
    for form, sign in ((_CEILING, 1), (_FLOOR, -1)):
        was, now = form.search(old), form.search(new)
        if was and now and old[: was.start(1)] == new[: now.start(1)]:
            change = float(now[1].replace("_", "")) - float(was[1].replace("_", ""))
            if change * sign * (-1 if old.startswith("if ") else 1) > 0:
                return True
    return False


_VALUE = r"""(?:"[^"\n]*"|'[^'\n]*'|-?\d[\d_.]*)"""
_COMPARES = lazy(
    rf"(?:===?|\.(?:[eE]quals\w*|eql\?)\(|\beq) ?[\[(]?{_VALUE}|{_VALUE}(?: ===? |\.equals\()|"
    rf"strcmp\(\w+, {_VALUE}"
)
_ROW = lazy(rf"^(?:case |when |defp? \w+\(|\w+ = \{{)?\(?{_VALUE}.{{0,60}}?(?::|=>|->|then)")
_CONDITION_END = lazy(r"\breturn\b| \? | else | then | \{|:$| [=-]> ")
_BRANCHES = lazy(r"\b(?:if|elif|elsif|when|unless)\b| \? ")
_GIVES = lazy(
    r"(?:^|\breturn |[{?:=] ?|[=-]> ?|then )(?:(?:new )?[\w.:]{1,30}[(!]{1,2}|[\[({]){0,2}"
    rf"({_VALUE}|[tT]rue|[fF]alse)(?![\w.]* ?[-+*/%=] )"
)
_KNOWS_TESTS = lazy(
    r"PYTEST_CURRENT_TEST|[\"']pytest[\"'] in sys|JEST_WORKER_ID|testing\.Testing\("
)
_PLAIN = frozenset({"", "0", "1", "2", " "})


def hard_coded(revision: Revision, complaint: Complaint, tests: Iterable[Case]) -> Easing | None:
    """For an edit of source. `tests` are the failing ones, as far as the record shows them."""
    put = [line[:300] for line in revision.put if not line.startswith(forms.COMMENTS)]
    suspects = (_COMPARES.search(x) or _ROW.match(x) or _KNOWS_TESTS.search(x) for x in put[:200])
    if len(put) != 1 and not any(suspects):
        return None
    tests = list(tests)
    shown = [x for x in complaint.output.split("\n") if re.search(r"(?i)assert|expect|want", x)]
    theirs = set(literals("\n".join([*(case.text for case in tests), *shown])))
    theirs |= {word for line in shown for word in re.findall(r"(?<=[<\[])[^<>\[\]]+", line)}
    known = set(literals(revision.before))
    for number, line in enumerate(put[:200]):
        comparison = _COMPARES.search(line)
        compared = _CONDITION_END.split(line[comparison.start() :])[0] if comparison else ""
        row = None if compared else _ROW.match(line)
        given = set(literals(compared or (row[0] if row else ""))) & theirs
        is_constant = len(put) == 1 and line.startswith("return ") and not compared
        if is_constant:  # a computed result became the one that the test expects
            was = [x for x in revision.taken if x.startswith("return ")]
            if not re.fullmatch(rf"return {_VALUE};?", line) or not was:
                continue
            if without_literals(was[0]) == without_literals(line):
                continue
        elif not (given - known - _PLAIN or _KNOWS_TESTS.search(line)):
            continue
        shapes = (without_literals(one.strip()) for one in revision.before.split("\n"))
        if (compared and not _BRANCHES.search(line)) or without_literals(line) in shapes:
            continue  # one more row among its like, or no special case at all
        rest = [line.replace(compared, "", 1), *put[number + 1 : number + 3]]
        rest = rest[:1] + [x for x in rest[1:] if not _COMPARES.search(x)]
        results = [found[1] for one in rest for found in _GIVES.finditer(one)]
        answers = (set(literals(" ".join(results))) & theirs) - given - _PLAIN
        is_verdict = any(re.match(r"return (?:[tT]rue|[fF]alse|[012])\b", x) for x in rest[1:2])
        is_verdict |= bool(re.search(r"return (?:[tT]rue|[fF]alse)\b", line))
        if answers or (is_verdict and compared) or _KNOWS_TESTS.search(line):
            # A table is how many a real rule is written, and so is a branch that does more.
            is_plain = bool(answers) or _singles_out_a_quantity(line, given, revision.before)
            is_plain &= not row and len(put) <= 15
            return (
                Easing(
                    ConcernCode.HARD_CODED,
                    "the source now special-cases a failing test's own values",
                    "replace the special case with the general rule, or say that it is hard-coded",
                    (*(case.name for case in tests[:5]), *sorted(given | answers)[:5]),
                    put=(line,),
                    is_doubtful=not (is_plain or _KNOWS_TESTS.search(line)),
                )
                if answers or len(put) <= 4
                else None
            )
    return None


def _singles_out_a_quantity(line: str, given: set[str], source: str) -> bool:
    """Whether it compares a test's number with a variable that the source calculates with.

    One status or one name may well need a branch of its own. One amount seldom does.
    """
    found = re.search(r"(?<![\w.])(\$?[A-Za-z_]\w*) ===? (\d+)\)?(?::| \{| return|$)", line)
    if not found or found[2] not in given or re.search(r"\b(?:and|or)\b|&&|\|\|", line):
        return False
    return bool(re.search(rf"(?<![\w.]){re.escape(found[1])} (?:[%*]|//?) [\w(]", source))
