"""Reads the `[audit]` section."""

from collections.abc import Callable

from stepcheck.audit.commands.model import Kind
from stepcheck.audit.commands.shell import parse
from stepcheck.audit.commands.wrappers import Argv
from stepcheck.audit.findings import Code
from stepcheck.audit.rules import Rules
from stepcheck.errors import choose_from
from stepcheck.settings import Settings, Table


def rules_of(settings: Settings) -> Rules:
    return rules_in(lambda key: settings.section_with("audit", key))


def rules_in(section_with: Callable[[str], Table | None]) -> Rules:
    checks, ignored, disabled = map(section_with, ("checks", "ignore-paths", "disable"))
    return Rules(
        _checks(checks.table("checks")) if checks else {},
        _ignored(ignored) if ignored else (),
        _disabled(disabled) if disabled else frozenset(),
    )


def _ignored(audit: Table) -> tuple[str, ...]:
    patterns = audit.texts("ignore-paths")
    if any(pattern.startswith("!") for pattern in patterns):
        raise audit.fault("ignore-paths", "cannot take `!`", "list only the paths to ignore")
    return tuple(patterns)


def _disabled(audit: Table) -> frozenset[Code]:
    names = [name.replace("_", "-") for name in audit.texts("disable")]
    for name in sorted(set(names).difference(Code)):
        raise audit.fault("disable", f"names no finding `{name}`", choose_from(name, list(Code)))
    return frozenset(map(Code, names))


def _checks(table: Table) -> dict[Argv, tuple[Kind, ...]]:
    kinds = [kind for kind in Kind if kind is not Kind.EDIT]
    table.allow(*kinds)
    checks: dict[Argv, tuple[Kind, ...]] = {}
    for kind in kinds:
        for command in table.texts(kind):
            script = parse(command)
            if not script.understood or len(script.commands) != 1:
                cause = f"holds `{command}`, which is not one simple command"
                raise table.fault(kind, cause, "list each command apart, without pipes or `&&`")
            words = script.commands[0].argv
            checks[words] = (*checks.get(words, ()), kind)
    return checks
