"""Says what one command is for, from its words alone."""

from itertools import pairwise

from msgspec.structs import replace

from stepcheck._util.patterns import lazy
from stepcheck.audit.commands import programs
from stepcheck.audit.commands.model import CHECKS, Kind
from stepcheck.audit.commands.roles.listed import listed_role
from stepcheck.audit.commands.roles.model import COMPILES, DELIVERIES, OwnChecks, Purpose, Role
from stepcheck.audit.commands.roles.task_runners import tasks_role
from stepcheck.audit.commands.roles.version_control import through_an_api, version_control_role
from stepcheck.audit.commands.selectors import selectors_in
from stepcheck.audit.commands.tasks import (
    ANY_CHECK,
    DELIVERS,
    WIDE_TASKS,
    kinds_named,
    task_kinds,
    words_of,
)
from stepcheck.audit.commands.wrappers import Argv, program, skip_options

_MOST_WORDS = 200
_ONLY_PRINTS = lazy(r"""(?:print|console\.log|puts|echo)[ (](?:"[^"]*"|'[^']*')\)?;?""")
_CALLS_TESTS = lazy(r"(?:\b|_)(?:run)?tests?(?:_\w{1,20})?\(|\b(?:pytest|unittest)\.main")
_VERB = lazy(r"[a-zA-Z][\w-]{0,30}")
_CHECK_VERBS = frozenset({"test", "spec", "lint", "build", "typecheck"})
_CHECK_AS_WORD = lazy(
    r"(?:^|[ ,:]|^--targets?=|^--(?=build))(test|lint|build|type-?check)(?![^ ,:])"
)
_READS_SYNTAX = lazy(r"\b(?:ast\.parse|py_compile)\b")
_IS_THE_PROJECT = lazy(r"\./?(?:$|\[)")
_BY_NAME = (
    (programs.INERT, Purpose.INERT),
    (programs.VIEWERS, Purpose.VIEW),
    (programs.PROBES, Purpose.PROBE),
    (programs.FILE_TOOLS, Purpose.FILES),
)


def identify(argv: Argv, own: OwnChecks) -> Role:
    name, argv = program(argv[0]), argv[:_MOST_WORDS]
    for prefix, kinds in own.items():
        words = argv[1:] if name in programs.INTERPRETERS and name != program(prefix[0]) else argv
        if (
            words
            and program(words[0]) == program(prefix[0])
            and words[1 : len(prefix)] == prefix[1:]
        ):
            selectors = selectors_in(words[len(prefix) :])
            return Role(Purpose.CHECK, " ".join(prefix), kinds, selectors=selectors, is_task=True)
    for names, purpose in _BY_NAME:
        if name in names:
            return Role(purpose, name)
    if name in ("git", "gh", "glab", "jj", "gt", "hub"):
        return version_control_role(name, argv[1:])
    if not programs.NO_RUN_FLAGS.isdisjoint(argv) or argv[1:] == ("version",):
        return Role(Purpose.VIEW, name)
    if name in programs.MAKERS and "-n" in argv:
        return Role(Purpose.VIEW, name)
    if role := listed_role(name, argv[1:]):
        return role
    if (tool := " ".join((name, *argv[1:2]))) in programs.BUILDS_FIRST:
        named = kinds_named(" ".join(argv[2:4]))
        return Role(Purpose.UNKNOWN, tool, maybe=COMPILES.union(named), is_task=True)
    if name in programs.INSTALLERS and not programs.INSTALLER_VERBS.isdisjoint(argv[1:2]):
        compiles = argv[1:2] == ("install",) and any(map(_IS_THE_PROJECT.match, argv[2:]))
        return Role(Purpose.FILES, tool, maybe=frozenset({Kind.BUILD} if compiles else ()))
    if name.startswith("$"):  # a program that the record does not name
        return Role(Purpose.UNKNOWN, name, maybe=CHECKS, is_task=True)
    if name in programs.TASK_RUNNERS:
        return _with_named_checks(tasks_role(name, argv[1:]), argv)
    if any(flag in ("-c", "-e") and _CALLS_TESTS.search(code) for flag, code in pairwise(argv)):
        return Role(Purpose.UNKNOWN, name, maybe=frozenset({Kind.TESTS}))
    if name in programs.INTERPRETERS:
        if argv[1:2] == ("--check",) or _READS_SYNTAX.search(argv[-1]):
            return Role(Purpose.UNKNOWN, name, maybe=COMPILES)
        if not {"-c", "-e", "-", "-pi", "-pe", "-i"}.isdisjoint(argv[1:3]):
            return Role(
                Purpose.INERT if _ONLY_PRINTS.fullmatch(argv[-1]) else Purpose.UNKNOWN, name
            )
        if script := skip_options(argv[1:], "-I -r --import --require"):
            return listed_role(program(script[0]), script[1:]) or _by_name(script)
    return _with_named_checks(_by_name(argv), argv)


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
