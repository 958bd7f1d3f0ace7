"""Says from its words what a command is for: a check, a view, a change to files or a delivery."""

from collections.abc import Mapping
from functools import lru_cache
from itertools import pairwise, takewhile

from msgspec.structs import replace

from stepcheck._util.patterns import holds_any, lazy
from stepcheck.audit.commands import programs
from stepcheck.audit.commands.deliveries import (
    DELIVERIES,
    through_an_api,
    version_control_role,
    with_deployment,
)
from stepcheck.audit.commands.model import CHECKS, COMPILER_KINDS, Kind, Purpose, Role
from stepcheck.audit.commands.programs import (
    ANY_CHECK,
    DELIVERS,
    FORMAT_TASK,
    WIDE_TASKS,
    kinds_named,
    paths_in,
    selectors_in,
    task_kinds,
    words_of,
)
from stepcheck.audit.commands.wrappers import Argv, program, skip_options, unwrap

OwnChecks = Mapping[Argv, tuple[Kind, ...]]
"""A project's own check commands, by their first words."""
_COMPILES = frozenset(COMPILER_KINDS)
_MOST_WORDS = 200
_LONGEST_REMEMBERED = 300  # characters
_ONLY_PRINTS = lazy(r"""(?:print|console\.log|puts|echo)[ (](?:"[^"]*"|'[^']*')\)?;?""")
_CALLS_TESTS = lazy(r"(?:\b|_)(?:run)?tests?(?:_\w{1,20})?\(|\b(?:pytest|unittest)\.main")
_VERB = lazy(r"[a-zA-Z][\w-]{0,30}")
_CHECK_VERBS = frozenset({"test", "spec", "lint", "build", "typecheck"})
_CHECK_AS_WORD = lazy(
    r"(?:^|[ ,:]|^--targets?=|^--(?=build))(test|lint|build|type-?check)(?![^ ,:])"
)
_READS_SYNTAX = lazy(r"\b(?:ast\.parse|py_compile)\b")
_IS_THE_PROJECT = lazy(r"\./?(?:$|\[)")
_BEFORE_A_VERB = "-f --file -p -n --namespace --context --profile --env-file --project-name"
_RUN_INLINE_CODE = frozenset("python pypy node bun deno tsx ruby perl php Rscript R".split())
_CODE_FLAG = lazy(r"-[0-9a-z]{0,4}[cep]|--eval|--print|eval")
_ANYWHERE = ("subprocess", "child_process", "system(", "popen", "spawn", "execSync", "exec(")
_IMPORTS = tuple(
    f"{verb} {runner}"
    for verb in ("import", "from")
    for runner in ("pytest", "unittest", "doctest", "mypy", "pylint", "runpy", "py_compile")
)
_JS_RUNNERS = ("node:test", "bun:test", "vitest", "jest", "mocha", "eslint", "Deno.Command", "$`")
_STARTS_OR_TESTS = {
    **dict.fromkeys(("python", "pypy"), _IMPORTS),
    **dict.fromkeys(("node", "bun", "deno", "tsx"), _JS_RUNNERS),
    **dict.fromkeys(("ruby", "perl", "php"), ("`", "system ", "minitest", "rspec", "Test::")),
    **dict.fromkeys(("Rscript", "R"), ("system2", "source(", "lintr", "test", "check")),
}
"""Besides `_ANYWHERE`, what shows that inline code starts a process or loads a checker."""
_R_CHECKS = (
    (lazy(r"\b(?:devtools::check|rcmdcheck)\("), "R CMD check"),
    (lazy(r"\b(?:devtools::test\w*|test_(?:local|dir|file|check|package))\("), "testthat"),
)
_R_SELECTS = lazy(r"""(?:filter ?= ?|_file\()["']([^"']{1,200})""")
_FURTHEST_CHECK = 8  # words into the command of an unknown wrapper
_BY_NAME = (
    (programs.INERT, Purpose.INERT),
    (programs.VIEWERS, Purpose.VIEW),
    (programs.PROBES, Purpose.PROBE),
    (programs.FILE_TOOLS, Purpose.FILES),
)


def identify(argv: Argv, own: OwnChecks, stdin: str | None = None) -> Role:
    """The role of a command, given any here-document. The project's own checks come first."""
    argv = argv[:_MOST_WORDS]
    if own and (role := _own_role(program(argv[0]), argv, own)):
        return with_deployment(role, argv)
    is_short = stdin is None and sum(map(len, argv)) < _LONGEST_REMEMBERED
    return _remembered(argv, None) if is_short else _identify(argv, stdin)


def _identify(argv: Argv, stdin: str | None) -> Role:
    name = program(argv[0])
    role = _role(name, argv)
    if role.purpose is Purpose.UNKNOWN and _is_no_check(name, argv, stdin, role):
        role = replace(role, purpose=Purpose.OTHER, maybe=role.maybe - CHECKS, is_task=False)
    return with_deployment(role, argv)


_remembered = lru_cache(maxsize=2_048)(_identify)  # agents repeat commands


def _is_no_check(name: str, argv: Argv, stdin: str | None, role: Role) -> bool:
    if name in programs.NO_CHECKS:
        return True
    if verbs := programs.NO_CHECK_VERBS.get(name):
        words = skip_options(argv[1:], _BEFORE_A_VERB)
        words = skip_options(words[1:], _BEFORE_A_VERB) if words[:1] == ("compose",) else words
        return not verbs.isdisjoint(words[:1])
    if name not in _RUN_INLINE_CODE or role.maybe:
        return False
    options = takewhile(lambda pair: pair[0][:1] == "-" or pair[0] == "eval", pairwise(argv[1:]))
    code = next((code for flag, code in options if _CODE_FLAG.fullmatch(flag)), None)
    if code is None and ("-" in argv[1:3] or not skip_options(argv[1:], "")):
        code = stdin
    return code is not None and not holds_any(code, _STARTS_OR_TESTS.get(name, ()) + _ANYWHERE)


def _own_role(name: str, argv: Argv, own: OwnChecks) -> Role | None:
    for prefix, kinds in own.items():
        words = argv[1:] if name in programs.INTERPRETERS and name != program(prefix[0]) else argv
        if (
            words
            and program(words[0]) == program(prefix[0])
            and words[1 : len(prefix)] == prefix[1:]
        ):
            selectors = selectors_in(words[len(prefix) :])
            return Role(Purpose.CHECK, " ".join(prefix), kinds, selectors=selectors, is_task=True)
    return None


def _role(name: str, argv: Argv) -> Role:
    if (name, *argv[1:2]) == ("git", "diff") and "--check" in argv:
        return Role(Purpose.CHECK, "git diff --check", (Kind.LINT,), quiet=True)
    for names, purpose in _BY_NAME:
        if name in names:
            return Role(purpose, name)
    if name in ("git", "gh", "glab", "jj", "gt", "hub"):
        return version_control_role(name, argv[1:])
    if not programs.NO_RUN_FLAGS.isdisjoint(argv) or argv[1:] == ("version",):
        return Role(Purpose.VIEW, name)
    if name in programs.MAKERS and "-n" in argv:
        return Role(Purpose.VIEW, name)
    if role := _listed_role(name, argv[1:]):
        return role
    if (tool := " ".join((name, *argv[1:2]))) in programs.BUILDS_FIRST:
        named = kinds_named(" ".join(argv[2:4]))
        return Role(Purpose.UNKNOWN, tool, maybe=_COMPILES.union(named), is_task=True)
    if name in programs.INSTALLERS and not programs.INSTALLER_VERBS.isdisjoint(argv[1:2]):
        compiles = argv[1:2] == ("install",) and any(map(_IS_THE_PROJECT.match, argv[2:]))
        return Role(Purpose.FILES, tool, maybe=frozenset({Kind.BUILD} if compiles else ()))
    if name.startswith("$"):  # a program that the record does not name
        return Role(Purpose.UNKNOWN, name, maybe=CHECKS, is_task=True)
    if name in programs.TASK_RUNNERS:
        return _with_named_checks(_tasks_role(name, argv[1:]), argv)
    if name in ("Rscript", "R") and (role := _r_role(" ".join(argv[1:]))):
        return role
    if any(flag in ("-c", "-e") and _CALLS_TESTS.search(code) for flag, code in pairwise(argv)):
        return Role(Purpose.UNKNOWN, name, maybe=frozenset({Kind.TESTS}))
    if name in programs.INTERPRETERS:
        if argv[1:2] == ("--check",) or _READS_SYNTAX.search(argv[-1]):
            return Role(Purpose.UNKNOWN, name, maybe=_COMPILES)
        if not {"-c", "-e", "-", "-pi", "-pe", "-i"}.isdisjoint(argv[1:3]):
            return Role(
                Purpose.INERT if _ONLY_PRINTS.fullmatch(argv[-1]) else Purpose.UNKNOWN, name
            )
        if script := skip_options(argv[1:], "-I -r --import --require"):
            return _listed_role(program(script[0]), script[1:]) or _by_name(script)
    return _wrapped_check(name, argv) or _with_named_checks(_by_name(argv), argv)


def _r_role(code: str) -> Role | None:
    """R's checks are functions, called from the command line."""
    for call, tool in _R_CHECKS:
        if call.search(code):
            kinds, chosen = programs.CHECKERS[tool].kinds, tuple(_R_SELECTS.findall(code))
            return Role(Purpose.CHECK, tool, kinds, ecosystem="r", selectors=chosen)
    return None


def _wrapped_check(name: str, argv: Argv) -> Role | None:
    """An unknown program that is followed by a check's command line runs that check.

    A checker's bare name may be any argument, so it counts only after `--` or before an option.
    """
    if _is_no_check(name, argv, None, Role(Purpose.UNKNOWN, name)):
        return None
    for start in range(1, min(len(argv), _FURTHEST_CHECK)):
        inner, is_marked = unwrap(argv[start:]), argv[start - 1] == "--"
        word = program(inner[0])
        role = _listed_role(word, inner[1:])
        if role is None and word in programs.TASK_RUNNERS and inner[1:]:
            role = _tasks_role(word, inner[1:])
        if role is None or not role.kinds or word in _CHECK_VERBS:
            continue
        has_option = any(arg.startswith("-") for arg in inner[1:2])
        if is_marked or " " in role.tool or (has_option and argv[start - 1][:1] != "-"):
            return role
    return None


def _with_named_checks(role: Role, argv: Argv) -> Role:
    """Runners take their tasks in many ways, as in `--target=lint,test` or `"npm:lint"`."""
    if role.ecosystem == "jvm" or not role.is_task:  # there, `-x test` leaves a task out
        return role
    args = (arg for before, arg in pairwise(argv) if before[:1] != "-" or arg[:1] == "-")
    words = (word for arg in args for word in _CHECK_AS_WORD.findall(arg))
    others = {kind for word in words for kind in kinds_named(word)}.difference(role.kinds)
    return replace(role, maybe=role.maybe | others) if others else role


def _by_name(argv: Argv) -> Role:
    """A program that no table knows: `./run_tests.sh`, `zig build test`, `scripts/check`."""
    name = program(argv[0])
    verbs = [
        arg for before, arg in pairwise(argv[:3]) if _VERB.fullmatch(arg) and before[:1] != "-"
    ]
    tool = " ".join((name, *verbs))
    stem = name.rpartition(".")[0] or name
    # A later word may be a name, as in `docker stop db-test`.
    words_in_verbs = [*verbs[1:], *(verb.rpartition("-")[2] for verb in verbs[:1])]
    exact = [word for word in words_in_verbs if word in _CHECK_VERBS]
    if kinds := task_kinds(exact[0]) if exact else task_kinds(stem):
        # A script that is merely named for tests may be a scratch one, so it is no whole suite.
        whole = set(words_of(stem).split()) <= WIDE_TASKS or bool(exact)
        selectors = () if whole else (argv[0],)
        return Role(Purpose.CHECK, tool, kinds, selectors=selectors, is_task=True)
    words = words_of(f"{argv[0]} {' '.join(verbs)}")
    maybe = set(CHECKS if ANY_CHECK.search(words) else kinds_named(argv[0]))
    if DELIVERS.search(words):
        maybe |= DELIVERIES
    return Role(Purpose.UNKNOWN, tool, maybe=through_an_api(argv) | maybe, is_task=True)


_CHECK_ONLY = frozenset({"--check", "--check-only", "--check-formatted", "--verify-no-changes"})


def _listed_role(name: str, args: Argv) -> Role | None:
    if args and args[0].startswith("+"):  # cargo +nightly
        args = args[1:]
    if name == "node" and "--test" in args:
        args = ("--test", *args[args.index("--test") + 1 :])
    for length in (2, 1, 0):
        tool = " ".join((name, *args[:length]))
        rest = args[length:]
        if (ecosystem := programs.FORMATTERS.get(tool)) is not None:
            if tool in programs.LIST_FILES and "-w" not in rest and {"-l", "-d"} & {*rest}:
                paths = paths_in(tool, rest, (Kind.LINT,))
                return Role(
                    Purpose.CHECK, tool, (Kind.LINT,), ecosystem="go", quiet=True, paths=paths
                )
            if _CHECK_ONLY.isdisjoint(rest):
                return Role(Purpose.FORMAT, tool)
            return Role(
                Purpose.CHECK,
                tool,
                (Kind.LINT,),
                ecosystem=ecosystem,
                paths=paths_in(tool, rest, (Kind.LINT,)),
            )
        if checker := programs.CHECKERS.get(tool):
            if name in ("tox", "nox"):  # their environments are tasks
                kinds = kinds_named(" ".join(rest)) or checker.kinds
                return Role(Purpose.CHECK, tool, kinds, CHECKS, "python", is_task=True)
            runs_hooks = name in ("pre-commit", "prek")
            only_compiles = "--no-run" in rest or (tool == "go test" and "-c" in rest)
            return Role(
                Purpose.CHECK,
                tool,
                (Kind.BUILD,) if only_compiles else checker.kinds,
                ecosystem=checker.ecosystem,
                quiet=checker.quiet,
                selectors=selectors_in(rest, "-p" if name == "cargo" else ""),
                is_task=runs_hooks,
                paths=paths_in(tool, rest, checker.kinds),
            )
    return None


_LIFECYCLE = frozenset({"package", "verify", "install", "build", "check"})


def _tasks_role(name: str, args: Argv) -> Role:
    runner = programs.TASK_RUNNERS[name]
    rest = skip_options(args, runner.valued)
    if rest[:1] == ("workspace",):
        rest = rest[2:]
    elif rest[:1] == ("workspaces",):
        rest = skip_options(rest[1 + ("foreach" in rest) :], runner.valued)
    scope = selectors_in(args[: len(args) - len(rest)])
    named = rest[:1] in (("run",), ("run-script",), ("task",), ("r",), ("exec",), ("run-many",))
    if named:
        rest = skip_options(rest[1:], runner.valued)
    if runner.ecosystem == "javascript" and rest:
        inner = unwrap(rest)
        if inner[0] != "build" and (role := _listed_role(program(inner[0]), inner[1:])):
            return role  # `pnpm vitest`, `yarn tsc`
        if inner[0] in ("turbo", "nx", "lerna"):
            return _tasks_role(inner[0], inner[1:])
    if not runner.many and not named and rest[:1] and rest[0] in programs.PACKAGE_TASKS:
        if runner.ecosystem or name == "mise":
            commits = frozenset({Kind.COMMIT} if rest[0] == "version" else ())
            return Role(Purpose.FILES, f"{name} {rest[0]}", maybe=commits)
    tasks: list[str] = []
    while rest and (runner.many or not tasks):
        tasks.append("test" if rest[0] == "t" else rest[0])
        rest = skip_options(rest[1:], runner.valued) if runner.many else rest[1:]
    if runner.many:
        flags = [a for a in zip(args, (*args[1:], ""), strict=False) if a[0].startswith("-")]
        rest = tuple(
            word for pair in flags if _narrows(pair[0]) for word in pair[: 2 - ("=" in pair[0])]
        )
    role = _task_role(name, tasks, args, scope + selectors_in(rest), runner.ecosystem)
    return replace(role, paths=scope + paths_in(name, rest, role.kinds)) if role.kinds else role


def _narrows(flag: str) -> bool:
    return flag.partition("=")[0] in ("--tests", "-Dtest", "-pl", "--filter")


def _skips_tests(args: Argv) -> bool:
    excluded = (task for flag, task in pairwise(args) if flag in ("-x", "--exclude-task"))
    return any(Kind.TESTS in kinds_named(task) or task == "check" for task in excluded) or any(
        arg.startswith(("-DskipTests", "-Dmaven.test.skip")) and not arg.endswith("=false")
        for arg in args
    )


def _task_role(
    name: str, tasks: list[str], args: Argv, selectors: tuple[str, ...], ecosystem: str
) -> Role:
    tool = " ".join((name, *tasks))
    kinds = dict.fromkeys(kind for task in tasks for kind in task_kinds(task))
    words = words_of(" ".join(tasks))
    maybe = CHECKS if ANY_CHECK.search(words) or not tasks else frozenset()
    if ecosystem == "jvm" and not _LIFECYCLE.isdisjoint(tasks):
        kinds[Kind.BUILD] = None
        if _skips_tests(args):
            kinds.pop(Kind.TESTS, None)
            maybe = frozenset()
        else:
            kinds[Kind.TESTS] = None
    elif name in programs.MAKERS and tasks in ([], ["all"]):
        kinds[Kind.BUILD] = None
        maybe = frozenset()
    elif not kinds and (name in programs.MAKERS or ecosystem == "jvm") and tasks != ["clean"]:
        maybe |= frozenset() if FORMAT_TASK.search(words) else _COMPILES  # the name of a target
    if not kinds and FORMAT_TASK.search(words):
        if not maybe:
            return Role(Purpose.FORMAT, tool)
        kinds[Kind.LINT], maybe = None, frozenset()
    if kinds:
        maybe = maybe if len(tasks) > 1 else frozenset()
        if ecosystem == "jvm" and not _LIFECYCLE.isdisjoint(tasks):
            maybe |= {Kind.LINT}  # linters are plugins of these phases
        if Kind.TESTS in kinds and len(tasks) == 1:  # `test:unit` is a part of the suite
            selectors += tuple(word for word in words.split() if word not in WIDE_TASKS)
    elif DELIVERS.search(words):
        maybe |= DELIVERIES
    return Role(
        Purpose.CHECK if kinds else Purpose.UNKNOWN,
        tool,
        tuple(kinds),
        maybe,
        ecosystem,
        selectors=selectors,
        is_task=True,
    )
