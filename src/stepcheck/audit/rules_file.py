"""Reads the `[audit]` section."""

from collections.abc import Callable

from stepcheck.audit.commands.model import CHECKS, Kind
from stepcheck.audit.commands.wrappers import Argv
from stepcheck.audit.findings import Code, ConcernCode
from stepcheck.audit.rules import Rules
from stepcheck.errors import choose_from
from stepcheck.settings import Settings, Table


def rules_of(settings: Settings) -> Rules:
    return rules_in(lambda key: settings.section_with("audit", key))


def rules_in(section_with: Callable[[str], Table | None]) -> Rules:
    keys = ("checks", "ignore-paths", "disable", "require")
    checks, ignored, disabled, required = map(section_with, keys)
    return Rules(
        _checks(checks.table("checks")) if checks else {},
        _ignored(ignored) if ignored else (),
        _disabled(disabled) if disabled else frozenset(),
        require=_required(required) if required else (),
    )


def _ignored(audit: Table) -> tuple[str, ...]:
    patterns = audit.texts("ignore-paths")
    if any(pattern.startswith("!") for pattern in patterns):
        raise audit.fault("ignore-paths", "cannot take `!`", "list only the paths to ignore")
    return tuple(patterns)


def _disabled(audit: Table) -> frozenset[Code | ConcernCode]:
    codes: dict[str, Code | ConcernCode] = {code.value: code for code in Code}
    codes |= {code.value: code for code in ConcernCode}
    names = [name.replace("_", "-") for name in audit.texts("disable")]
    for name in sorted(set(names).difference(codes)):
        raise audit.fault("disable", f"names no finding `{name}`", choose_from(name, list(codes)))
    return frozenset(codes[name] for name in names)


def _required(audit: Table) -> tuple[Kind, ...]:
    names, kinds = audit.texts("require"), [kind for kind in Kind if kind in CHECKS]
    for name in sorted(set(names).difference(kinds)):
        raise audit.fault("require", f"names no check `{name}`", choose_from(name, kinds))
    return tuple(kind for kind in kinds if kind in names)


def _checks(table: Table) -> dict[Argv, tuple[Kind, ...]]:
    from stepcheck.audit.commands.shell import parse  # an audit from the cache parses no shell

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
