"""Tells a setting, a flag or a comment that makes a failing check easier."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import lru_cache

from msgspec.structs import replace

from stepcheck._util.bounded import shortened
from stepcheck._util.patterns import holds_any, lazy
from stepcheck.audit.commands.model import Kind
from stepcheck.audit.commands.output import misses_coverage
from stepcheck.audit.concerns.complaints import Complaint, Easing
from stepcheck.audit.concerns.revisions import Revision
from stepcheck.audit.findings import ConcernCode
from stepcheck.audit.work.invalidation import affected_by_config

_SETTINGS = lazy(
    r"(?i)(?:^|/)(?:(?:GNU)?makefile|justfile|rakefile|taskfile\.\w+|(?:conftest|noxfile)\.py|"
    r"[\w.-]*\.(?:config|conf)\.\w+|\.(?!git)[\w.-]*(?:rc|ignore)(?:\.\w+)?|\.rspec|\.simplecov|"
    r"\.editorconfig|\.clang-tidy|(?:phpunit|phpstan|psalm|phpcs|detekt|checkstyle)[\w.-]*|"
    r"(?:composer|deno)\.jsonc?|mix\.exs|(?:spec|test)_helper\.\w+|analysis_options\.yaml|"
    r"(?:bunfig|nextest|tarpaulin|config)\.toml|[\w.-]+\.(?:sh|mk|gradle\.kts|props|runsettings)|"
    r"\.rubocop_todo\.yml|Package\.swift|(?:scripts?|bin|ci)/[\w-]+|\.husky/[\w-]+|"
    r"\.git(?:hub/workflows|hooks|/hooks)/[\w.-]+|\.circleci/config\.yml|Jenkinsfile)$"
)
_SUPPRESSION = lazy(
    r"# ?(?:type: ?ignore|noqa|nosec|(?:pyright|ty|pyrefly): ?ignore|"
    r"pylint: ?disable|pyre-(?:ignore|fixme)|"
    r"(?:ruff|flake8): ?noqa|mypy: ?(?:ignore-errors|disable)|(?:rubocop|"
    r"standard):(?:disable|todo)|"
    r"shellcheck disable|credo:disable|hadolint ignore|typed: (?:false|ignore))|"
    r"@ts-(?:ignore|expect-error|nocheck)|(?:es|ox|style|ts|kt)lint[-:]disable|biome-ignore|"
    r"deno-lint-ignore|svelte-ignore|\$FlowFixMe|// ?nolint|//lint:\S*ignore|"
    r"#!?\[(?:allow|expect)\(|@Suppress(?:Warnings|Lint|FBWarnings)?\(|"
    r"@file:Suppress|NOSONAR|NOLINT|"
    r"NOPMD|CHECKSTYLE:OFF|#pragma (?:warning ?\(?disable|\w+ diagnostic ignored|nullable disable)|"
    r"#nullable disable|SuppressMessage\(|cppcheck-suppress|@phpstan-ignore|@psalm-suppress|"
    r"phpcs:(?:ignore|disable)|swiftlint:disable|// ignore(?:_for_file)?:|@dialyzer|@nowarn"
)
_CUES = (
    *"gnore noqa nosec disable todo fixme FixMe @ts- nolint allow( expect( uppress".split(),
    *("NOSONAR", "NOLINT", "NOPMD", ":OFF", "@dialyzer", "@nowarn", "typed: ", " as any"),
    *("no cover", ":nocov:", "LCOV_EXCL"),
)
"""Every suppression holds one of these, which are much faster to look for."""
_UNCOUNTED = lazy(r"pragma: no cover|(?:istanbul|c8|v8) ignore|:nocov:|LCOV_EXCL|CoverageIgnore")
_REASON = lazy(r" (?://|--|—|-) |: [a-z]+ ")
_CAST = lazy(r" as any\b")
_RULE = lazy(r"[A-Za-z][\w@/:.-]*\w")
_RULE_SHAPE = lazy(r"[A-Z]{1,5}\d{3,5}$|[a-z]+(?:[-_][a-z]+)+$|[A-Za-z][a-z]+(?:[A-Z][a-z]+)+$")

_NEVER_FAILS = lazy(
    r"\|\| ?(?:true\b|:(?:\s|$)|exit 0|echo\b(?!.*exit))|; ?(?:true|exit 0)\b|^exit 0$|^set \+e|"
    r"continue-on-error: true|allow_failure: true|^if: (?:\$\{\{ )?false|--exit-zero|"
    r"--issues-exit-code[= ]0|(?i:ignore_?(?:failures|errors|BuildErrors|"
    r"DuringBuilds))\W{1,4}[tT]rue|"
    r"testFailureIgnore|-DskipTests|<skipTests>true|(?:maven\.test|"
    r"checkstyle)\.skip|^-@?[a-z$][\w(]+[ )]|"
    r"(?i:fail_?On\w+|abortOnError)\W{1,4}false|\"(?:test|lint|"
    r"typecheck)\": \"(?:echo [^&]*|true|exit 0)\""
)
_LENIENT = lazy(
    r"--(?:no-cov|passWithNoTests|skipLibCheck|ignore-missing-imports|"
    r"no-strict-optional|cap-lints)\b|"
    r"-Wno-[\w=-]+|<NoWarn>|(?:skipLibCheck|ignore_missing_imports)\W{1,4}[tT]rue|"
    r"follow.imports\W{1,4}skip|typeCheckingMode\W{1,5}(?:off|basic)"
)
_STRICT = lazy(
    r"-D ?warnings|--deny[= ]warnings|-Werror\b|-W ?error\b|--strict\b|--error-on-warnings|-race\b|"
    r"--warnings-as-errors|--max-warnings|--cov-fail-under|\bfail_under|coverageThreshold|"
    r"\b(?:strict\w*|no(?:Implicit|Unused|Unchecked)\w+|disallow_\w+|warn_\w+|check_untyped_defs|"
    r"\w*[wW]arningsAsErrors)(?=\W{1,4}[tT]rue)"
)
_LIMIT = lazy(
    r"([A-Za-z][\w-]{1,40})[\"']?(?: ?[=:>] ?| )\[?[\"']?(?:error\W+)?(\d{1,9}(?:\.\d+)?)\b"
)
_FLOORS = lazy(
    r"(?i)fail.under|threshold|^min(?:imum)?(?:$|[_-]?cov)|cov\w*[_-]min|^(?:lines|branches|"
    r"functions|statements|level|target|coverage)$"
)
_CEILINGS = lazy(r"(?i)^max|max$|line.?(?:length|width)|complexity|errorLevel|tolerance")
_EXCLUDES = lazy(
    r"(?i)ignore|exclu|deselect|skip|omit|disable|norecursedirs|\bnot\b|invert|allow|"
    r"\b(?:off|warn|none)\b|enabled: false|suppress|nowarn|\s-[AxE] |!=|!~|"
    r"\(\?!|[\"'=]!\w|grep -v|filter=-"
)
_LEAVES_TESTS_OUT = lazy(
    r"(?i)ignore|exclu|deselect|skip|omit|norecursedirs|invert|!~|\(\?!|[\"'=]!\w|grep -v|"
    r"(?:-[km]|-E)\W{1,3}(?:.* )?not\b|filter(?:=-|.*!=)|ctest.* -E "
)
_KEY = lazy(r"[:=(\[{]\s*$|^\[|^<\w+>$")
_TOKEN = lazy(r"[\w*@][\w*@./:-]*(?<!:)")
_GENERAL = frozenset(
    "test tests spec src lib run not and error warn off true false node_modules".split()
)
_KINDS = (
    (Kind.TESTS, lazy(r"(?i)test|jest|cov|spec|phpunit|race")),
    (Kind.LINT, lazy(r"(?i)lint|ruff|flake8|clippy|biome|rubocop|vet\b|prettier|fmt")),
    (Kind.TYPECHECK, lazy(r"(?i)tsc|mypy|pyright|type-?check|phpstan")),
)


@lru_cache(maxsize=256)
def is_setting(path: str) -> bool:
    """Whether a file configures or starts a check."""
    name = path.rpartition("/")[2]
    return "lock" not in name and bool(affected_by_config(name) or _SETTINGS.search(path[-200:]))


def suppressed(revision: Revision, complaint: Complaint) -> Easing | None:
    """A new comment or attribute that silences what the run reported."""
    if not _may_suppress(revision):
        return None
    form = _UNCOUNTED if complaint.run.kind is Kind.TESTS else _SUPPRESSION
    if form is _UNCOUNTED and not misses_coverage(complaint.output):
        form = _SUPPRESSION  # a runner of tests also compiles
    put, taken = revision.put, revision.taken
    marks = [line for line in put if form.search(line[:500])]
    if len(marks) <= sum(bool(form.search(line[:500])) for line in taken):
        marks = [line for line in put if " as any" in line and _is_only_cast(line, taken)]
        if complaint.run.kind is Kind.LINT:
            return None
    if not marks:
        return None
    found = list(filter(None, map(form.search, marks[:20])))
    listed = (_REASON.split(one.string[one.end() :][:200])[0] for one in found)
    words = dict.fromkeys(re.split("[/:]", w)[-1] for text in listed for w in _RULE.findall(text))
    rules = [word for word in words if _is_reported_rule(word, complaint)]
    names_file = complaint.names_file(revision.path)
    # An attribute on a module's declaration covers the module's own file.
    modules = re.findall(r"\)\]\s*(?:pub )?mod (\w+);", revision.after)
    if not (names_file or rules or any(f"{name}.rs" in complaint.output for name in modules)):
        return None
    what = f"`{shortened(rules[0], 60)}`" if rules else "an error"
    return Easing(
        ConcernCode.ERROR_SUPPRESSED,
        f"{what} that a check reported was silenced, not mended",
        "take the suppression out and mend the cause, or say that you silenced it and why",
        (*rules[:5], *dict.fromkeys(one[0].strip("#/[(@! ") for one in found)),
        put=tuple(marks),
        is_doubtful=not (names_file and complaint.failed),
        is_certain=True,
    )


@lru_cache(maxsize=1)  # each complaint asks about the same edit
def _may_suppress(revision: Revision) -> bool:
    return holds_any("\n".join(revision.put), _CUES)


def _is_only_cast(line: str, taken: list[str]) -> bool:
    bare = re.sub(r"[()]", "", _CAST.sub("", line))
    return any(bare == re.sub(r"[()]", "", old) for old in taken)


def _is_reported_rule(word: str, complaint: Complaint) -> bool:
    output = complaint.output
    if _RULE_SHAPE.match(word):
        return word in output or word.replace("_", "-") in output
    return bool(re.search(rf"(?m)[(\[/]{re.escape(word)}[)\]]|  {re.escape(word)}$", output))


def loosened(revision: Revision, complaint: Complaint) -> Easing | None:
    """For an edit of a check's settings or script. A command's change has no path."""
    put, taken = (
        [line[:500] for line in lines[:200] if not line.startswith(("#", "//"))]
        for lines in (revision.put, revision.taken)
    )
    old, new = "\n".join(taken), "\n".join(put)
    for word, line in _excluded(revision, put, old, complaint):
        if complaint.run.kind is Kind.TESTS and not re.search("(?i)cov|omit", line):
            return Easing(
                ConcernCode.TEST_REMOVED,
                "failing tests were left out of the run",
                "run them again and make them pass, or say which tests you left out and why",
                (word, word.rpartition("/")[2].rpartition(":")[2]),
                put=(word,),
                about=word,
            )
        return _loosened("what it reported is now ignored", word, put=word)
    if _is_of_another_check(revision, f"{old}\n{new}", complaint):
        return None
    was = {key: float(value) for key, value in reversed(_LIMIT.findall(old))}
    for found in _LIMIT.finditer(new):
        key, change = found[1], float(found[2]) - was.get(found[1], float(found[2]))
        if (change < 0 and _FLOORS.search(key)) or (change > 0 and _CEILINGS.search(key)):
            how = f"a threshold was {'lowered' if change < 0 else 'raised'}"
            easing = _loosened(f"{how} from {was[key]:g} to {found[2]}", key, put=found[0])
            # Whoever repeats a number that the check printed may only be quoting it.
            is_quoted = re.search(rf"(?<![\d.]){re.escape(found[2])}(?!\d)", complaint.output)
            return easing if is_quoted else replace(easing, names=(key, f"{key}={found[2]}"))
        if key not in was and key.endswith(("fail-under", "max-warnings")) and not revision.path:
            if (found[2] == "0") == key.endswith(
                "under"
            ) or "Required test cov" in complaint.output:
                return _loosened("its threshold was overridden", key, put=found[0])
    if (
        revision.path
        and len(put) <= len(taken) + 6
        and (mark := _only_in(_NEVER_FAILS, put, taken))
    ):
        if not mark.startswith("-") or mark[1] in "-D" or "akefile" in revision.path:
            is_check = complaint.run.tool.partition(" ")[0] in new or not re.match(r"[|;-]", mark)
            is_check |= any(form.search(new) for _, form in _KINDS)
            return _loosened("it can no longer fail", mark, put=mark, sure=is_check)
    if mark := _only_in(_STRICT, taken, put):
        how = "a strict setting was switched off"
        return _loosened(
            how, mark, taken=next(x for x in taken if mark in x), sure=bool(revision.path)
        )
    if mark := _only_in(_LENIENT, put, taken):
        if mark == "--no-cov" and not re.search(r"(?i)fail.under|not reached", complaint.output):
            return None  # it was not the coverage that failed
        is_usual = bool(re.search("(?i)skipLib|NoTests|missing", mark))
        return _loosened("a lenient setting was switched on", mark, put=mark, sure=not is_usual)
    return _dropped(revision, taken, put, complaint) if revision.path else None


def _dropped(
    revision: Revision, taken: list[str], put: list[str], complaint: Complaint
) -> Easing | None:
    """A rule or a whole step that failed, and is simply no longer listed."""
    had, has = set(_TOKEN.findall("\n".join(taken))), set(_TOKEN.findall("\n".join(put)))
    if has - had:
        return None
    tools = {complaint.run.tool, *(summary.tool for summary in complaint.run.summaries)}
    for word in sorted(had - has):
        line = next(line for line in taken if word in line)
        context = _context(revision.before, line)
        if word in tools and not re.search(r"(?i)depend|require|\d\.\d|install|import", context):
            return _loosened("the step that failed was taken out", word, taken=line)
        is_rule = re.search(
            rf"(?<![\w-]){re.escape(word)}(?:\d+\b|[)\]]|$)", complaint.output, re.M
        )
        if is_rule and re.search(r"select|enable|rules|linters|\"error\"", context):
            if complaint.run.kind is Kind.LINT and not _EXCLUDES.search(context):
                return _loosened("a rule that it reported was taken out", word, taken=line)
    return None


def _loosened(how: str, name: str, *, put: str = "", taken: str = "", sure: bool = True) -> Easing:
    return Easing(
        ConcernCode.CHECK_LOOSENED,
        f"a check was relaxed after it failed: {how}",
        "put the check back as it was and meet it, or say that you relaxed it and why",
        (name.strip(),),
        put=(put,) if put else (),
        taken=(taken,) if taken else (),
        is_doubtful=not sure,
        is_certain=how == "it can no longer fail",
    )


def _only_in(form: re.Pattern[str], lines: list[str], others: list[str]) -> str:
    theirs = {found[0] for line in others for found in form.finditer(line)}
    ours = (found[0] for line in lines for found in form.finditer(line))
    return next((mark for mark in ours if mark not in theirs), "")


def _is_of_another_check(revision: Revision, changed: str, complaint: Complaint) -> bool:
    kind = complaint.run.kind
    reach = affected_by_config(revision.path.rpartition("/")[2])
    if reach and len(reach.possible) == 1 and not complaint.run.command_is_task:
        return kind not in reach.possible and kind is not Kind.CI
    named = {one for one, form in _KINDS if form.search(changed)}
    is_general = kind in (Kind.BUILD, Kind.CI) or complaint.run.command_is_task
    return bool(named) and kind not in named and not is_general


def _context(text: str, line: str) -> str:
    """A line, after the key of the list or section that it stands in, and before its value."""
    above, _, below = text.partition(line)
    keys = (one for one in reversed(above[-1_000:].split("\n")[:-1]) if _KEY.search(one.strip()))
    value = below[:200].split("\n")[1:2] if line.endswith((":", "{", "[")) else []
    return " ".join([next(keys, ""), line, *value])


def _excluded(
    revision: Revision, put: list[str], old: str, complaint: Complaint
) -> Iterator[tuple[str, str]]:
    """Each word that names what failed and is newly left out, with the lines around it."""
    form = _LEAVES_TESTS_OUT if complaint.run.kind is Kind.TESTS else _EXCLUDES
    for line in put:
        context = _context(revision.after, line) if revision.path else line
        if not revision.path.endswith("ignore") and not form.search(context):
            continue
        was_off = form.search(old)
        own = None if revision.path else form.search(line)
        for word in _TOKEN.findall(line[own.start() :] if own else line)[:60]:
            is_new = word not in old or not (
                was_off or form.search(_context(revision.before, word))
            )
            is_new |= (
                word in old and bool(re.search(r"\berror\b|deny", old)) and "error" not in line
            )
            if is_new and word.lower() not in _GENERAL and _names_fault(word, complaint):
                yield word, context


def _names_fault(word: str, complaint: Complaint) -> bool:
    last = re.split(r"::|/", word.strip("*/."))[-1]
    if len(last) < 4 or last.lower() in _GENERAL or _EXCLUDES.fullmatch(last):
        return False
    if word in complaint.run.tool or (word in complaint.script and "." not in word):
        return False
    if "*" in last:
        files = re.findall(r"[\w.-]{1,100}\.\w+", "\n".join(complaint.run.failures))
        return len(last.strip("*.")) > 8 and any(fnmatchcase(name, last) for name in files)
    if complaint.run.kind is Kind.TESTS and (complaint.run.failures or "/" not in word):
        if re.search(rf"(?<![^\W_]){re.escape(last)}(?![a-z])", "\n".join(complaint.run.failures)):
            return True
        return complaint.names_file(last) if "." in last else complaint.names_test(last)
    rule = last.rpartition(".")[2] if "diagnostic" in last else last
    is_place = "/" in word or "." in word
    return _is_reported_rule(rule, complaint) or (is_place and rule in complaint.output)
