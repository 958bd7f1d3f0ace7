"""The role of a command of npm, make, gradle or the like, from the tasks that it names."""

from itertools import pairwise

from stepcheck.audit.commands import programs
from stepcheck.audit.commands.model import CHECKS, Kind
from stepcheck.audit.commands.roles.listed import listed_role
from stepcheck.audit.commands.roles.model import COMPILES, DELIVERIES, Purpose, Role
from stepcheck.audit.commands.selectors import selectors_in
from stepcheck.audit.commands.tasks import (
    ANY_CHECK,
    DELIVERS,
    FORMAT_TASK,
    WIDE_TASKS,
    kinds_named,
    task_kinds,
    words_of,
)
from stepcheck.audit.commands.wrappers import Argv, program, skip_options, unwrap

_LIFECYCLE = frozenset({"package", "verify", "install", "build", "check"})


def tasks_role(name: str, args: Argv) -> Role:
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
        if inner[0] != "build" and (role := listed_role(program(inner[0]), inner[1:])):
            return role  # `pnpm vitest`, `yarn tsc`
        if inner[0] in ("turbo", "nx", "lerna"):
            return tasks_role(inner[0], inner[1:])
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
    return _task_role(name, tasks, args, scope + selectors_in(rest), runner.ecosystem)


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
        maybe |= frozenset() if FORMAT_TASK.search(words) else COMPILES  # the name of a target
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
