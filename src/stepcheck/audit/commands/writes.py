"""Finds the files that a shell command changes."""

import re
from collections.abc import Iterator
from itertools import pairwise

from stepcheck._util.patterns import lazy
from stepcheck.audit.commands import programs
from stepcheck.audit.commands.model import READ_ONLY, Kind, Purpose, Role
from stepcheck.audit.commands.script import Command
from stepcheck.audit.commands.wrappers import program, skip_options
from stepcheck.audit.events import FileEdit, Mode
from stepcheck.audit.languages import is_file_name

_IN_PLACE = lazy(r"-[a-zA-Z0-9]{0,4}i[^ ]{0,8}$|--in-place")
_REWRITES = lazy(r"^(?:-u$|--?(?:fix|write|update|autocorrect|snapshot-update))|:fix$")
_SCRIPT_WRITES = lazy(
    r"\.write(?:_text|_bytes|lines)?\(|[wW]riteFile|File\.write|file_put_contents|json\.dump\("
)
_QUOTED_PATH = lazy(r"""['"]([\w./~@-]{1,200}\.[A-Za-z]{1,6})['"]""")
_PATCHED = lazy(r"^(?:\+\+\+ (?:b/)?|\*\*\* (?:Add|Update|Delete) File: )(\S+)", re.MULTILINE)
_MOVES_THE_TREE = frozenset(
    f"git {verb}"
    for verb in (
        "merge pull rebase cherry-pick revert am checkout switch restore reset clean"
    ).split()
) | {"gh pr checkout"}
RESTORERS = frozenset({"git checkout", "git restore"})
_POWERSHELL_WRITERS = {
    "Set-Content": Mode.WRITE,
    "Out-File": Mode.WRITE,
    "Add-Content": Mode.APPEND,
}
_LEAVES_THE_TREE = frozenset({"--check", "--cached", "--stat", "--numstat", "--dry-run"})
_PATCHERS = frozenset({"git apply", "patch", "apply_patch"})
_NEVER_WRITE = (programs.INERT | programs.VIEWERS | programs.PROBES) - {"tee", "sed", "find"}


def changes_nothing(command: Command, role: Role) -> bool:
    """Whether it is a plain look or a word of the shell's own, as most commands are."""
    return role.tool in _NEVER_WRITE and role.purpose in READ_ONLY and not command.writes


def file_edits(command: Command, role: Role) -> Iterator[FileEdit]:
    """The edits whose path is written in the command."""
    name = program(command.argv[0])
    args = command.argv[1:]
    operands = _operands(command)
    text = _printed(command, name)
    if not command.filters:
        for path, appends in command.writes:
            yield FileEdit(path, Mode.APPEND if appends else Mode.WRITE, new=text)
    if name == "tee":
        mode = Mode.APPEND if "-a" in args else Mode.WRITE
        yield from (FileEdit(path, mode, new=command.stdin) for path in operands)
    elif name in ("sed", "gsed", "perl") and any(_IN_PLACE.match(arg) for arg in args):
        scripts = [b for a, b in pairwise(args) if re.fullmatch(r"-\w*e", a)] or operands[:1]
        others, expression = {*scripts, ".bak"}, "\n".join(scripts)
        yield from (FileEdit(p, Mode.SCRIPT, new=expression) for p in operands if p not in others)
    elif name in ("rm", "unlink") or role.tool == "git rm":
        if "--cached" not in args:
            yield from (FileEdit(path, Mode.DELETE) for path in operands)
    elif pairs := copies(command, role):
        for source, target in pairs:
            if name != "cp":
                yield FileEdit(source, Mode.DELETE)
            yield FileEdit(target, Mode.WRITE)
    elif name in _POWERSHELL_WRITERS:
        named = [path for flag, path in pairwise(args) if flag.lower().endswith("path")]
        yield from (FileEdit(path, _POWERSHELL_WRITERS[name]) for path in named or args[:1])
    elif name == "find":
        yield from _found_and_changed(args)
    elif name == "touch":
        yield from (FileEdit(path, Mode.APPEND, new="") for path in operands)
    elif role.tool in RESTORERS and "--staged" not in args:
        yield from (FileEdit(path, Mode.SCRIPT) for path in operands if is_file_name(path))
    elif role.tool in _PATCHERS and _LEAVES_THE_TREE.isdisjoint(args):
        patch = command.stdin or " ".join(args)
        yield from (FileEdit(path, Mode.SCRIPT, new=patch) for path in _PATCHED.findall(patch))
    elif script := _writing_script(command, name):
        paths = tuple(dict.fromkeys(filter(is_file_name, _QUOTED_PATH.findall(script))))
        if len(paths) == 1:  # with more, some are only read
            yield FileEdit(paths[0], Mode.SCRIPT, new=script)


def changes_unnamed_files(command: Command, role: Role) -> bool:
    """Whether it changes the work tree in a way that its words do not spell out."""
    args = command.argv[1:]
    if role.tool in _MOVES_THE_TREE:
        if role.tool == "git reset":
            return "--hard" in args
        return {"-b", "-B", "-c", "--staged", "--abort"}.isdisjoint(args[1:])
    if role.tool in _PATCHERS:
        return _LEAVES_THE_TREE.isdisjoint(args)
    name = program(command.argv[0])
    if name == "find" and ("-delete" in args or "-i" in args):
        return True
    if name in ("sed", "perl") and any(_IN_PLACE.match(arg) for arg in args):
        return not any(file_edits(command, role))  # its files come from xargs
    return _writing_script(command, name) is not None


def may_write(command: Command, role: Role) -> bool:
    """Whether it could have produced a file that it does not name."""
    if role.purpose is Purpose.CHECK and any(map(_REWRITES.search, command.argv[1:])):
        return True
    if role.purpose is Purpose.FILES:
        return " " in role.tool  # a package manager
    acts = role.purpose in (Purpose.UNKNOWN, Purpose.OTHER, Purpose.FORMAT)
    return acts or Kind.BUILD in role.kinds


def _printed(command: Command, name: str) -> str | None:
    if name == "cat":
        return command.stdin
    if name in ("echo", "printf"):
        return " ".join(skip_options(command.argv[1:], "") or command.argv[1:]).replace("\\n", "\n")
    return None


def copies(command: Command, role: Role) -> list[tuple[str, str]]:
    """The source and the target of each file that it copies or moves."""
    if role.tool not in ("cp", "mv", "git mv"):
        return []
    *sources, target = _operands(command) or [""]
    if not target.endswith(("/", ".")) and target != "/tmp" and len(sources) == 1:
        return [(sources[0], target)]
    return [(path, f"{target.rstrip('/')}/{path.rpartition('/')[2]}") for path in sources]


def _operands(command: Command) -> list[str]:
    args = command.argv[1:]
    if program(command.argv[0]) == "git":
        args = skip_options(args, "-C -c")[1:]
    return [arg for arg in args if arg and not arg.startswith("-")]


def _found_and_changed(args: tuple[str, ...]) -> Iterator[FileEdit]:
    """`find src -name '*.py' -exec sed -i ...` edits `src/*.py`."""
    deletes = "-delete" in args or "rm" in args
    if deletes or ("-exec" in args and any(map(_IN_PLACE.match, args[args.index("-exec") :]))):
        for flag, pattern in pairwise(args):
            if flag == "-name":
                yield FileEdit(f"{args[0]}/{pattern}", Mode.DELETE if deletes else Mode.SCRIPT)


def _writing_script(command: Command, name: str) -> str | None:
    if name not in programs.INTERPRETERS:
        return None
    script = command.stdin or " ".join(command.argv[1:])
    return script if _SCRIPT_WRITES.search(script.replace("stdout.write", "")) else None
