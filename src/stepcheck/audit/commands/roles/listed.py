"""The role of a checker or a formatter that the tables name."""

from stepcheck.audit.commands import programs
from stepcheck.audit.commands.model import CHECKS, Kind
from stepcheck.audit.commands.roles.model import Purpose, Role
from stepcheck.audit.commands.selectors import selectors_in
from stepcheck.audit.commands.tasks import kinds_named
from stepcheck.audit.commands.wrappers import Argv

_CHECK_ONLY = frozenset({"--check", "--check-only", "--check-formatted", "--verify-no-changes"})


def listed_role(name: str, args: Argv) -> Role | None:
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
            only_compiles = "--no-run" in rest or (tool == "go test" and "-c" in rest)
            return Role(
                Purpose.CHECK,
                tool,
                (Kind.BUILD,) if only_compiles else checker.kinds,
                ecosystem=checker.ecosystem,
                quiet=checker.quiet,
                selectors=selectors_in(rest, "-p" if name == "cargo" else ""),
                is_task=runs_hooks,
            )
    return None
