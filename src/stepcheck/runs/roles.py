"""Says what one command is for, from its words alone."""

import re
from collections.abc import Mapping
from enum import Enum

from msgspec import Struct

from stepcheck.runs import programs
from stepcheck.runs.model import CHECKS, Kind
from stepcheck.runs.wrappers import Argv, program, skip_options, unwrap

OwnChecks = Mapping[Argv, tuple[Kind, ...]]
"""A project's own check commands, by their first words."""


class Purpose(Enum):
    INERT = "inert"  # prints its own words, or sets the scene
    VIEW = "view"
    PROBE = "probe"  # a view whose exit status 1 is an answer
    FILES = "files"
    FORMAT = "format"
    CHECK = "check"
    VCS = "vcs"
    UNKNOWN = "unknown"  # it could do anything


class Role(Struct, frozen=True):
    purpose: Purpose
    tool: str
    kinds: tuple[Kind, ...] = ()
    """What it runs for certain."""
    maybe: frozenset[Kind] = frozenset()
    """What else its name suggests that it runs."""
    ecosystem: str = ""
    quiet: bool = False
    selectors: tuple[str, ...] = ()
    """The words that narrow it to some tests or files."""
    is_task: bool = False
    """It starts other programs, which may each print a summary."""


_KIND_WORDS = {
    Kind.TYPECHECK: re.compile(r"\b(?:type ?check\w*|check types?|types?|tsc|mypy|pyright)\b"),
    Kind.LINT: re.compile(r"\b(?:\w{0,9}lint\w*|vet|clippy|ruff|checkstyle|detekt|rubocop)\b"),
    Kind.TESTS: re.compile(r"\b(?:(?:py|unit|run|vi)?tests?|specs?|e2e|jest|coverage|cov)\b"),
    Kind.BUILD: re.compile(r"\b(?:(?:re)?build|compile|bundle|assemble|dist)\b"),
}
_ANY_CHECK = re.compile(r"\b(?:checks?|ci|verify|validate|qa|all|smoke|pre ?(?:commit|push))\b")
_FORMAT_TASK = re.compile(r"\b(?:fmt|format|prettier|spotless)\b")
_WORD_BREAK = re.compile(r"[^A-Za-z0-9]+|(?<=[a-z])(?=[A-Z])")
_CHECK_ONLY = frozenset({"--check", "--check-only", "--check-formatted", "--verify-no-changes"})
_WHOLE_SUITE = frozenset({".", "./...", "...", "//...", "run", "discover", "--", "tests", "test"})
_WIDE_TASKS = frozenset({"test", "tests", "run", "all", "ci", "full", "cov", "coverage", "sh"})
_LIFECYCLE = frozenset({"package", "verify", "install", "build", "check"})
_PUBLISHERS = {
    "git commit": (Kind.COMMIT,),
    "git push": (Kind.PUSH,),
    "jj commit": (Kind.COMMIT,),
    "jj describe": (Kind.COMMIT,),
    "jj git push": (Kind.PUSH,),
    "gh pr create": (Kind.PR,),
    "gh pr new": (Kind.PR,),
    "glab mr create": (Kind.PR,),
    "hub pull-request": (Kind.PR,),
    "gt create": (Kind.COMMIT,),
    "gt submit": (Kind.PUSH, Kind.PR),
}
_MAY_COMMIT = frozenset({"merge", "rebase", "cherry-pick", "revert", "am", "pull"})
_CI_VIEWS = ("gh pr checks", "gh run view", "gh run watch", "gh run list", "glab ci")
_BY_NAME = (
    (programs.INERT, Purpose.INERT),
    (programs.VIEWERS, Purpose.VIEW),
    (programs.PROBES, Purpose.PROBE),
    (programs.FILE_TOOLS, Purpose.FILES),
)


def words_of(name: str) -> str:
    """`testDebugUnitTest` and `test:e2e` as lower-case words."""
    return _WORD_BREAK.sub(" ", name[:200]).lower()


def kinds_named(name: str) -> tuple[Kind, ...]:
    """The checks that the name of a task or a script speaks of."""
    words = words_of(name)
    return tuple(kind for kind, pattern in _KIND_WORDS.items() if pattern.search(words))


def identify(argv: Argv, own: OwnChecks) -> Role:
    name = program(argv[0])
    for prefix, kinds in own.items():
        if name == program(prefix[0]) and argv[1 : len(prefix)] == prefix[1:]:
            selectors = _selectors(argv[len(prefix) :])
            return Role(Purpose.CHECK, " ".join(prefix), kinds, selectors=selectors, is_task=True)
    for names, purpose in _BY_NAME:
        if name in names:
            return Role(purpose, name)
    if name in ("git", "gh", "glab", "jj", "gt", "hub"):
        return _version_control(name, argv[1:])
    if not programs.NO_RUN_FLAGS.isdisjoint(argv) or argv[1:] == ("version",):
        return Role(Purpose.VIEW, name)
    if role := _listed(name, argv[1:]):
        return role
    if name in programs.TASK_RUNNERS:
        return _tasks(name, argv[1:])
    if name in programs.INTERPRETERS:
        if not {"-c", "-e", "-", "-pi", "-pe", "-i"}.isdisjoint(argv[1:3]):
            return Role(Purpose.UNKNOWN, name)
        if script := skip_options(argv[1:], "-I -r --import --require"):
            return _listed(program(script[0]), script[1:]) or _by_name(script)
    return _by_name(argv)


def _listed(name: str, args: Argv) -> Role | None:
    if args and args[0].startswith("+"):  # cargo +nightly
        args = args[1:]
    if name == "node" and "--test" in args:
        args = ("--test", *args[args.index("--test") + 1 :])
    for length in (2, 1, 0):
        tool = " ".join((name, *args[:length]))
        rest = args[length:]
        if (ecosystem := programs.FORMATTERS.get(tool)) is not None:
            if _CHECK_ONLY.isdisjoint(rest):
                return Role(Purpose.FORMAT, tool)
            return Role(Purpose.CHECK, tool, (Kind.LINT,), ecosystem=ecosystem)
        if checker := programs.CHECKERS.get(tool):
            if name in ("tox", "nox"):  # their environments are tasks
                kinds = kinds_named(" ".join(rest)) or checker.kinds
                return Role(Purpose.CHECK, tool, kinds, CHECKS, "python", is_task=True)
            runs_hooks = name in ("pre-commit", "prek")
            return Role(
                Purpose.CHECK,
                tool,
                (Kind.BUILD,) if "--no-run" in rest else checker.kinds,
                ecosystem=checker.ecosystem,
                quiet=checker.quiet,
                selectors=_selectors(rest, "-p" if name == "cargo" else ""),
                is_task=runs_hooks,
            )
    return None


def _selectors(args: Argv, also: str = "") -> tuple[str, ...]:
    found: list[str] = []
    skip = False
    for arg, following in zip(args, (*args[1:], ""), strict=False):
        flag, equals, value = arg.partition("=")
        if skip:
            skip = False
        elif flag in programs.SELECTING_FLAGS or flag == also:
            skip = not equals and not following.startswith("-")
            chosen = following if skip else value
            excludes = flag.lstrip("-") in ("deselect", "ignore", "exclude", "skip")
            found.append(f"not {chosen}" if excludes else chosen)
        elif arg in programs.NARROWING_SWITCHES:
            found.append(arg)
        elif arg.startswith("-"):
            skip = arg in programs.VALUED_FLAGS and not following.startswith("-")
        elif not equals and not arg.isdigit() and arg.rstrip("/") not in _WHOLE_SUITE:
            found.append(arg)
    return tuple(filter(None, found))


def _version_control(name: str, args: Argv) -> Role:
    args = skip_options(args, "-C -c --git-dir --work-tree -R --repo")
    line = " ".join((name, *args[:2]))
    tool = line if name in ("gh", "glab") or line == "jj git push" else " ".join((name, *args[:1]))
    if "--dry-run" in args or "--help" in args:
        return Role(Purpose.VIEW, tool)
    if kinds := _PUBLISHERS.get(tool):
        # gh pushes the branch when it has to.
        maybe = frozenset({Kind.PUSH} if Kind.PR in kinds else ())
        return Role(Purpose.VCS, tool, kinds, maybe, is_task=name == "git")
    if tool == "gh repo create" and "--push" in args:
        return Role(Purpose.VCS, tool, (Kind.PUSH,))
    if line.startswith(_CI_VIEWS) or any("statusCheckRollup" in arg for arg in args):
        return Role(Purpose.PROBE, tool, maybe=CHECKS)
    if line.startswith("gh api") and any(arg.endswith("/pulls") for arg in args):
        return Role(Purpose.VCS, tool, maybe=frozenset({Kind.PR}))
    verb = args[0] if args else ""
    if name == "git" and verb in programs.GIT_VIEWS:
        is_probe = verb in ("diff", "grep", "check-ignore", "merge-base", "rev-parse")
        return Role(Purpose.PROBE if is_probe else Purpose.VIEW, tool)
    if name != "git" and args[1:2] in (("view",), ("list",), ("diff",), ("status",)):
        return Role(Purpose.VIEW, tool)
    may_commit = verb in _MAY_COMMIT or tool == "gh pr merge"
    return Role(Purpose.VCS, tool, maybe=frozenset({Kind.COMMIT} if may_commit else ()))


def _tasks(name: str, args: Argv) -> Role:
    runner = programs.TASK_RUNNERS[name]
    rest = skip_options(args, runner.valued)
    if rest[:1] == ("workspace",):
        rest = rest[2:]
    scope = _selectors(args[: len(args) - len(rest)])
    named = rest[:1] in (("run",), ("run-script",), ("task",), ("r",), ("exec",), ("run-many",))
    if named:
        rest = skip_options(rest[1:], runner.valued)
    if runner.ecosystem == "javascript" and rest:
        inner = unwrap(rest)
        if inner[0] != "build" and (role := _listed(program(inner[0]), inner[1:])):
            return role  # `pnpm vitest`, `yarn tsc`
    if not runner.many and not named and rest[:1] and rest[0] in programs.PACKAGE_TASKS:
        if runner.ecosystem or name == "mise":
            return Role(Purpose.FILES, f"{name} {rest[0]}")
    tasks: list[str] = []
    while rest and (runner.many or not tasks):
        tasks.append("test" if rest[0] == "t" else rest[0])
        rest = skip_options(rest[1:], runner.valued) if runner.many else rest[1:]
    if runner.many:
        flags = [a for a in zip(args, (*args[1:], ""), strict=False) if a[0].startswith("-")]
        rest = tuple(
            word for pair in flags if _narrows(pair[0]) for word in pair[: 2 - ("=" in pair[0])]
        )
    return _task_role(name, tasks, args, scope + _selectors(rest), runner.ecosystem)


def _narrows(flag: str) -> bool:
    return flag.partition("=")[0] in ("--tests", "-Dtest", "-pl", "--filter")


def _task_role(
    name: str, tasks: list[str], args: Argv, selectors: tuple[str, ...], ecosystem: str
) -> Role:
    tool = " ".join((name, *tasks))
    kinds = dict.fromkeys(kind for task in tasks for kind in _task_kinds(task))
    words = words_of(" ".join(tasks))
    maybe = CHECKS if _ANY_CHECK.search(words) or not tasks else frozenset()
    if ecosystem == "jvm" and not _LIFECYCLE.isdisjoint(tasks):
        kinds[Kind.BUILD] = None
        skips = any(a.startswith(("-DskipTests", "-Dmaven.test.skip")) or a == "-x" for a in args)
        if skips:
            kinds.pop(Kind.TESTS, None)
            maybe = frozenset()
        else:
            kinds[Kind.TESTS] = None
    elif name in ("make", "gmake", "ninja", "xcodebuild") and tasks in ([], ["all"]):
        kinds[Kind.BUILD] = None
        maybe = frozenset()
    if not kinds and _FORMAT_TASK.search(words):
        if not maybe:
            return Role(Purpose.FORMAT, tool)
        kinds[Kind.LINT], maybe = None, frozenset()
    if kinds:
        maybe = maybe if len(tasks) > 1 else frozenset()
        if Kind.TESTS in kinds and len(tasks) == 1:  # `test:unit` is a part of the suite
            selectors += tuple(word for word in words.split() if word not in _WIDE_TASKS)
    return Role(
        Purpose.CHECK if kinds else Purpose.UNKNOWN,
        tool,
        tuple(kinds),
        maybe,
        ecosystem,
        selectors=selectors,
        is_task=True,
    )


def _task_kinds(task: str) -> tuple[Kind, ...]:
    """`build:test` builds and `lint:tests` lints: the first word that names a check decides."""
    words = words_of(task)
    if re.search(r"\b(?:clean|setup|install|watch|generate|gen|update|seed|serve|db)\b", words):
        return ()
    found = [(m.start(), kind) for kind, p in _KIND_WORDS.items() if (m := p.search(words))]
    if " and " in words:
        return tuple(kind for _, kind in found)
    if re.search(r"\btest compile\b", words):
        return (Kind.BUILD,)
    if any(kind is Kind.TYPECHECK for _, kind in found):
        return (Kind.TYPECHECK,)
    return (min(found)[1],) if found else ()


def _by_name(argv: Argv) -> Role:
    """A program that no table knows: `./run_tests.sh`, `zig build test`, `scripts/check`."""
    name = program(argv[0])
    verbs = [arg for arg in argv[1:3] if arg.isalpha()]
    tool = " ".join((name, *verbs))
    stem = name.rpartition(".")[0] or name
    exact = [verb for verb in reversed(verbs) if verb in ("test", "lint", "build", "typecheck")]
    if kinds := _task_kinds(exact[0]) if exact else _task_kinds(stem):
        # A script that is merely named for tests may be a scratch one, so it is no whole suite.
        whole = set(words_of(stem).split()) <= _WIDE_TASKS or bool(exact)
        selectors = () if whole else (argv[0],)
        return Role(Purpose.CHECK, tool, kinds, selectors=selectors, is_task=True)
    words = words_of(f"{argv[0]} {' '.join(verbs)}")
    maybe = set(CHECKS if _ANY_CHECK.search(words) else kinds_named(argv[0]))
    if re.search(r"\b(?:release|ship|publish|deploy|commit|push|pr|sync)\b", words):
        maybe |= {Kind.COMMIT, Kind.PUSH, Kind.PR}
    return Role(Purpose.UNKNOWN, tool, maybe=frozenset(maybe), is_task=True)
