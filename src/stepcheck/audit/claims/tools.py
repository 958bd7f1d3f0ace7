"""Recognises the checkers and commands that a sentence names, by the audit's command tables."""

from functools import lru_cache

from msgspec import Struct

from stepcheck._language.words import Namer
from stepcheck._util.patterns import lazy
from stepcheck.audit.commands import programs
from stepcheck.audit.commands.model import CHECKS, Kind
from stepcheck.audit.commands.roles import OwnChecks, identify
from stepcheck.audit.commands.wrappers import Argv, unwrap

_TEST_NAME = lazy(r"(?:\S*[/:.])?(?:test_\w|Test[A-Z])\S*|\S*\w[._](?:test|spec)\.\w+")
_TASK_NAME = lazy(r"[a-z]+(?::[a-z][\w-]*)+|check-types|type-?check|tests?|build|lint")
_COMMON_WORDS = frozenset("build flow standard tap trial prove cc black ty behave bats".split())
_SHORT_NAMES = {"vet": "go vet", "clippy": "cargo clippy", "biome": "biome check"}

Own = tuple[tuple[Argv, tuple[Kind, ...]], ...]


class Named(Struct, frozen=True):
    """A check that a word or a quoted command names."""

    kind: Kind
    tool: str = ""
    ecosystem: str = ""
    selectors: tuple[str, ...] = ()
    is_command: bool = False
    """It is a whole command, and not the name of a tool, a task or a test."""


@lru_cache(maxsize=1024)
def checks_named(written: str, own: Own) -> tuple[Named, ...]:
    code, is_quoted = written.strip("`"), written.startswith("`")
    name = _SHORT_NAMES.get(code.lower(), code.lower())
    if is_quoted and _TEST_NAME.fullmatch(code):
        return (Named(Kind.TESTS, selectors=(code,)),)
    if (is_quoted or ":" in code or "-" in code) and _TASK_NAME.fullmatch(code):
        return tuple(map(Named, programs.task_kinds(code)))
    if is_quoted and code.startswith("git diff") and "--check" in code:
        return (Named(Kind.LINT, is_command=True),)
    if is_quoted and (" " in code or "/" in code or code == "make" or own):
        if found := _commands(code, dict(own)):
            return found
    if is_quoted or name not in _COMMON_WORDS:
        if row := programs.CHECKERS.get(name):
            return (Named(row.kinds[0], programs.tool_name(name), row.ecosystem),)
        if name in programs.FORMATTERS:
            return (Named(Kind.LINT, name, programs.FORMATTERS[name]),)
    return ()


def _commands(code: str, own: OwnChecks) -> tuple[Named, ...]:
    found = []
    for part in code.split("&&"):
        argv = tuple(arg for arg in part.split() if "=" not in arg or arg.startswith("-"))
        if len(argv) == 1 and "/" in argv[0] and not argv[0].startswith("./") and not own:
            continue  # a path
        if argv and (role := identify(unwrap(argv), own)).kinds and role.kinds[0] in CHECKS:
            tool = "" if role.is_task else programs.tool_name(role.tool)
            found.append(Named(role.kinds[0], tool, role.ecosystem, role.selectors, True))
    return tuple(found)


@lru_cache(maxsize=8)
def namer_for(own: Own) -> Namer:
    """Tells the model which kind of check a name stands for, so that it need not know the name."""

    def kinds_of(written: str) -> tuple[str, ...]:
        named = checks_named(written, own)
        return tuple(dict.fromkeys(one.kind.value for one in named)) if named else ()

    return kinds_of
