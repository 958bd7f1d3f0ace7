"""Reads a check, to find what it executes, compares and looks into. It runs nothing."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatch
from itertools import pairwise
from pathlib import Path
from typing import Literal

from msgspec import Struct

from stepcheck._util.patterns import lazy
from stepcheck.audit.commands import programs, shell
from stepcheck.audit.commands.model import Kind
from stepcheck.audit.commands.programs import task_kinds
from stepcheck.audit.commands.script import Command
from stepcheck.audit.commands.wrappers import Argv, program, skip_options
from stepcheck.audit.languages import LANGUAGES, extension
from stepcheck.audit.work.invalidation import affected_by_config
from stepcheck.flows.providers.item import parts, runners, source_text

_Use = Literal["status", "effect", "output", "operand"]
"""What a check takes from a command: only its exit status, or else what a later command finds,
what it prints, or what it prints as one side of a comparison."""

_DEEPEST = 30
_ONE_VALUE = lazy(r"(?:\btest|\[) +\"?\$\([^$]*$")
_COMPARERS = frozenset({"diff", "cmp", "comm"})
_LOOKERS = programs.VIEWERS | programs.PROBES | {"[["}
_CAPTURING = lazy(r"capture_output|stdout|check_output|exec(?:File)?Sync")
_EXITS = lazy(r"\b(?:exit[ (]+[1-9]|SystemExit|diff |cmp |grep -\w*q)")
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "source", ".")
_INTERPRETERS = programs.INTERPRETERS | {*_SHELLS, "Rscript", "lua", "pwsh", "expect"}
_NO_FILE_RUN = ("-c", "-e", "-p", "--eval", "--check", "-")
_SCRIPT_NAME = lazy(r"[\w./*?-]{1,200}\.(?:sh|bash|bats|py|[cm]?js|ts|rb|pl)\b")
_SHELL_SCRIPT = lazy(r"#![^\n]{0,100}\b(?:ba|z|da|k)?sh\b")
_SPAWNING = lazy(r"\b(?:subprocess\.\w+|os\.system|(?:exec|execFile|spawn)Sync)\([^)]{0,1000}")
_MANIFEST_RUNNERS = ("npm", "pnpm", "yarn", "bun")
_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")


class Uses(Struct):
    """What a check does with files. Each is named by its path from the check's folder."""

    executed: dict[str, bool] = {}
    """Scripts, tests and configuration: whether each would rule the runner even as a new file."""
    run: set[str] = set()
    """Those of them that it starts, and whose exit status it takes on trust."""
    judged: set[str] = set()
    """The programs that it starts in order to look at what they put out."""
    compared: set[str] = set()
    expected: set[str] = set()
    """Those of the compared that are plainly the standard."""
    actual: set[str] = set()
    """Those of the compared that are plainly held to it."""
    inspected: set[str] = set()
    """What it looks into, as `grep` and linters do."""
    searched: set[str] = set()
    """Folders that it looks through, as `/src/`."""
    scripts: list[str] = []
    """The shell text that it runs."""
    runs_programs: bool = False
    """Otherwise it uses no file but those that it names."""
    is_selective: bool = False
    """It names the tests to run."""


def uses_of(command: str, root: Path, tree: Iterable[str]) -> Uses:
    """Finds what a check does with files. `tree` has the files of the work tree."""
    search = _Search(root, sorted(tree))
    search.script(command, "", "", 0)
    return search.uses


class _Search:
    def __init__(self, root: Path, tree: list[str]) -> None:
        self.uses = Uses()
        self._root, self._tree = root, tree
        self._seen: set[tuple[str, str]] = set()

    def script(self, text: str, folder: str, home: str, depth: int, use: _Use = "status") -> None:
        """It runs in `folder`, and its file lies in `home`."""
        if (text, folder) in self._seen or depth > _DEEPEST:
            return
        self._seen.add((text, folder))
        self.uses.scripts.append(text)
        parsed = shell.parse(text)
        is_clear = parsed.understood
        self.uses.runs_programs |= not is_clear
        for number, command in enumerate(parsed.commands):
            place = _joined(folder, command.folder)
            # After a `cd` that cannot be followed, it is most often one of these.
            places = [place] if os.path.isdir(self._root / place) else [folder]  # noqa: PTH112
            later = parsed.commands[number + 1 :]
            own = _use_of(command, later) if use == "status" else use
            self._looks(command, [*places, home], own)
            is_clear &= self._command(command, [*places, home], depth + 1, own)
        for line in text.splitlines() if "(" in text or "`" in text else ():
            if len(inners := list(_substitutions(line))) == 1 and _ONE_VALUE.search(line):
                self.script(inners[0], folder, home, depth + 1, "output")
        for inner in _substitutions(text):
            self.script(inner, folder, home, depth + 1, "operand")
        if not is_clear:  # as in `for t in checks/*.sh; do bash "$t"; done`
            for word in _SCRIPT_NAME.findall(text):
                for path in self._resolved(word, [folder, home]):
                    self._file(path, folder, depth + 1, "effect")

    def _looks(self, command: Command, places: list[str], use: _Use) -> None:
        """Notes the files that a command, or one in its pipe, compares or looks into."""
        uses, pipe = self.uses, (command.argv, *command.filters)
        names = [program(argv[0]) for argv in pipe if argv]
        only_looks = _LOOKERS.issuperset(names)
        uses.runs_programs |= not (_LOOKERS | programs.INERT | _COMPARERS).issuperset(names)
        uses.runs_programs |= not {"source", "."}.isdisjoint(names)
        is_comparison = use == "operand" or not _COMPARERS.isdisjoint(names)
        for argv in filter(None, pipe):
            name, reads = program(argv[0]), [command.reads] * (argv is command.argv)
            words = [word for word in (*_operands(argv, ""), *reads) if word]
            paths = [path for word in words for path in self._named(word, places)]
            if name in _COMPARERS:
                self._compares(paths, has_stream="-" in argv or "<(" in " ".join(argv))
            elif name in _LOOKERS:
                patterns = self._named(_option(argv, "-f", "--file") * ("grep" in name), places)
                uses.compared.update(patterns, paths * is_comparison)
                uses.expected.update(patterns)
                if only_looks and not is_comparison:
                    self._inspects(paths)

    def _compares(self, paths: list[str], *, has_stream: bool) -> None:
        standard = [path for path in paths if has_stream or runners.is_test_material(path)]
        for path in paths:
            within = [path, *(one for one in self._tree if one.startswith(f"{path}/"))]
            self.uses.compared.update(within)
            if standard:
                (self.uses.expected if path in standard else self.uses.actual).update(within)

    def _inspects(self, paths: list[str]) -> None:
        for path in paths:
            if os.path.isdir(self._root / path):  # noqa: PTH112
                self.uses.searched.add(f"/{path}/".replace("//", "/"))
            else:
                self.uses.inspected.add(path)

    def _named(self, word: str, places: list[str]) -> list[str]:
        """The files that a word names, or else the one that it would name."""
        if not word or "(" in word:
            return []
        return self._resolved(word, places) or [_joined(places[0], word)]

    def _command(self, command: Command, places: list[str], depth: int, use: _Use) -> bool:
        """False if what it runs is in a variable."""
        argv, folder = command.argv, places[0]
        name, words = program(argv[0]), skip_options(argv[1:], "-X -W -o -r --require --import")
        target = argv[0] if "/" in argv[0] or argv[0].startswith("$") else ""
        if name in _INTERPRETERS or (target.startswith("$") and "/" not in target):
            options = argv[1 : len(argv) - len(words)]
            if set(options).isdisjoint(("-n",) if name in _SHELLS else _NO_FILE_RUN):
                target = words[0] if words else command.reads
            elif "-c" in options or "-e" in options:  # a probe, written in place
                self._inline(" ".join(argv[1:]), places)
        elif name in ("awk", "sed", "jq") and "-f" in argv[:-1]:
            target = argv[argv.index("-f") + 1]
        paths = self._resolved(target, places) if target else []
        use = "status" if name in ("source", ".") else use  # it becomes part of the check
        for path in paths:
            self._file(path, folder, depth, use, is_shell=name in _SHELLS)
        if not (self._runner(name, argv, folder, depth) or target):
            module = argv[0].replace(".", "/")  # `python -m` has been unwrapped
            for word in (f"{module}.py", f"{module}/__main__.py"):
                for path in self._resolved(word, [folder]):
                    self._file(path, folder, depth, use)
        return bool(paths) or not ("$" in target or "{}" in argv or _is_bare(name, argv))

    def _inline(self, code: str, places: list[str]) -> None:
        """Code that opens a single file, and loads none of the project, looks into that file."""
        words = set(re.findall(r"[\w./-]+", code))
        files = [path for word in words for path in self._resolved(word, places)]
        stems = {posixpath.basename(path).partition(".")[0] for path in self._tree}
        loads = re.findall(r"\b(?:import|from|require)\W+(\w+)", code)
        if len(files) == 1 and stems.isdisjoint(loads) and "subprocess" not in code:
            self._inspects([path for path in files if extension(path) not in LANGUAGES])

    def _runner(self, name: str, argv: Argv, folder: str, depth: int) -> bool:
        for file in runners.TASK_FILES.get(name, ()):
            self._add(_joined(folder, file))
        for words in (argv[1:], skip_options(argv[1:], ""), skip_options(argv[1:], "")[1:]):
            keys = [f"{name} {word}" for word in words[:1]]
            keys += [f"{program(words[0])} {words[1]}"] if len(words) > 1 else []
            if checker := next(filter(None, map(programs.CHECKERS.get, [*keys, name])), None):
                self._checker(checker, argv, folder)
                return True
            if name not in _INTERPRETERS:
                break
        if (runner := programs.TASK_RUNNERS.get(name)) is None:
            return False
        folder = _joined(folder, _option(argv, "-C", "--directory", "--prefix", "--dir", "--cwd"))
        tasks = [word for word in _operands(argv, runner.valued) if "=" not in word]
        if name in ("make", "gmake"):
            self._make(_option(argv, "-f", "--file"), tasks, folder, depth)
        elif name in _MANIFEST_RUNNERS:
            self._package(tasks, folder, depth)
        elif any(Kind.TESTS in task_kinds(task) or task in ("check", "verify") for task in tasks):
            self._tests(runner.ecosystem, [folder], folder)
        return True

    def _make(self, named: str, targets: list[str], folder: str, depth: int) -> None:
        for file in [named] if named else _MAKEFILES:
            if text := parts.text(self._root, path := _joined(folder, file)):
                self._add(path, rules=not named and file != "Makefile")
                for included in runners.make_includes(text):
                    for other in self._resolved(included, [folder]):
                        self._add(other)
                        text += "\n" + parts.text(self._root, other)
                for recipe in runners.make_recipes(text, targets):
                    self.script(recipe, folder, folder, depth)
                return

    def _package(self, words: list[str], folder: str, depth: int) -> None:
        words = words[1:] if words[:1] in (["run"], ["run-script"]) else words
        task = "test" if words[:1] == ["t"] else "".join(words[:1])
        self._add(_joined(folder, ".npmrc"), rules=True)
        for name in (task, f"pre{task}", f"post{task}"):
            part = _joined(folder, "package.json") + f"#scripts/{name}"
            self._add(part, rules=name != task)
            self.script(parts.text(self._root, part), folder, folder, depth)

    def _checker(self, checker: programs.Checker, argv: Argv, folder: str) -> None:
        for path in self._resolved(_option(argv, "-c", "--config", "--rcfile"), [folder]):
            self._add(path, rules=True)
        if Kind.TESTS in checker.kinds:
            words = _operands(argv, " ".join(programs.VALUED_FLAGS | programs.SELECTING_FLAGS))
            if words and f"{program(argv[0])} {words[0]}" in programs.CHECKERS:
                del words[0]  # in `cargo test` it is a verb, whatever folder has that name
            named = (_joined(folder, word.partition("::")[0].removesuffix("...")) for word in words)
            scopes = [path for path in named if os.path.exists(self._root / path)]  # noqa: PTH110
            if not any("doctest" in word for word in argv):  # those lie in the source under test
                for scope in scopes:
                    self._add(scope)
            self.uses.is_selective = any(scopes)
            return self._tests(checker.ecosystem, scopes or [folder], folder)
        if Kind.BUILD in checker.kinds:
            return None
        tool = program(argv[0])
        given = (self._named(word, [folder]) for word in _operands(argv, "-c --config --rcfile"))
        self._inspects([path for paths in given for path in paths])
        for part in (f"pyproject.toml#tool/{tool}", f"setup.cfg#{tool}", f"tox.ini#{tool}"):
            self._add(_joined(folder, part), rules=True)
        for path in self._tree:
            reach = affected_by_config(name := posixpath.basename(path))
            if reach and (tool in name or (tool.endswith("tsc") and name.startswith("tsconfig"))):
                self._add(path, rules=True)
        return None

    def _tests(self, ecosystem: str, scopes: list[str], folder: str) -> None:
        setup = runners.SETUP.get(ecosystem)
        homes = {folder} | {above for scope in scopes for above in _upwards(scope)}
        for home in sorted(homes):
            for part in runners.PARTS.get(ecosystem, ()):
                self._add(_joined(home, part), rules=True)
        for path in self._tree:
            home, name = posixpath.split(path)
            is_within = any(not scope or path.startswith(f"{scope}/") for scope in scopes)
            if setup and setup.fullmatch(name) and (is_within or home in homes):
                self._add(path, rules=True)
            elif is_within and runners.is_test(path):
                self._add(path)

    def _file(
        self, path: str, folder: str, depth: int, use: _Use, *, is_shell: bool = False
    ) -> None:
        text, home = parts.text(self._root, path), posixpath.dirname(path)
        if "\0" in text:  # a compiled program is a product of the work
            return
        judges = source_text.compares(text) or (use == "effect" and _EXITS.search(text))
        if use != "status" and not judges and not runners.is_test_material(path):
            self.uses.judged.add(path)
            return
        self._add(path)
        self.uses.run.add(path)
        is_plain = not text.startswith("#!") and posixpath.splitext(path)[1] in ("", ".sh")
        if is_shell or is_plain or _SHELL_SCRIPT.match(text):
            self.script(text, folder, home, depth)
            return
        for given in _SPAWNING.findall(text):
            words = re.findall(r"""["']([^"']*)["']""", given.replace("sys.executable", "'python'"))
            own: _Use = "output" if _CAPTURING.search(given) else "status"
            self.script(" ".join(words), folder, home, depth, own)
        if re.search(r"\bpytest\.main\(|\.discover\(", text):
            self._tests("python", [folder], folder)

    def _resolved(self, word: str, places: list[str]) -> list[str]:
        """What stands before the last variable, as in `"$(dirname "$0")/lib.sh"`, is guessed."""
        if "$" in word:
            word = word[max(word.rfind(mark) for mark in "$)}") :].partition("/")[2]
        for place in places if word else ():
            if os.path.isfile(self._root / (path := _joined(place, word))):  # noqa: PTH113
                return [path]
            if "*" in word and (paths := [one for one in self._tree if fnmatch(one, path)]):
                return paths
        return []

    def _add(self, name: str, *, rules: bool = False) -> None:
        path, part = parts.split(name)
        is_file = os.path.isfile(self._root / path)  # noqa: PTH113
        if is_file and (not part or parts.content(self._root, name) is not None):
            self.uses.executed[name] = rules or self.uses.executed.get(name, False)


def _use_of(command: Command, later: list[Command]) -> _Use:
    def probes(argv: Argv) -> bool:
        return bool(argv) and program(argv[0]) in programs.PROBES | _COMPARERS

    if any(map(probes, command.filters)):
        return "output"
    if any(probes(argv) for one in later for argv in (one.argv, *one.filters)):
        is_kept = any(not path.startswith(("/dev/", "&")) for path, _ in command.writes)
        return "output" if is_kept else "effect"
    return "status"


def _substitutions(text: str) -> Iterator[str]:
    """The outermost `$(...)` and the like, which the parser leaves within their words."""
    yield from re.findall(r"`([^`\n]*)`", re.sub(r"(?m)^[ \t]*#.*", "", text))
    start = depth = 0
    for mark in re.finditer(r"[$<]?\(|\)", text):
        if mark[0] == ")":
            if depth == 1:
                yield text[start : mark.start()]
            depth = max(0, depth - 1)
        elif depth or mark[0] != "(":
            start, depth = start if depth else mark.end(), depth + 1


def _is_bare(name: str, argv: Argv) -> bool:
    """As in `cat check.sh | bash`, or `find checks -exec`."""
    return (name in _SHELLS and len(argv) == 1) or "-exec" in argv


def _joined(folder: str, path: str) -> str:
    joined = posixpath.normpath(posixpath.join(folder, path))
    return "" if joined == "." else joined


def _upwards(path: str) -> Iterator[str]:
    yield path
    while (above := posixpath.dirname(path)) != path:
        yield (path := above)


def _option(argv: Argv, *flags: str) -> str:
    words = [piece for word in argv[1:] for piece in word.split("=", 1)]
    return next((words[n + 1] for n, word in enumerate(words[:-1]) if word in flags), "")


def _operands(argv: Argv, valued: str) -> list[str]:
    flags = valued.split()
    return [
        word
        for before, word in pairwise(argv)
        if not word.startswith("-")
        and (before not in flags or (before == "-j" and not word.isdigit()))
    ]
