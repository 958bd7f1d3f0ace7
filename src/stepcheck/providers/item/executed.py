"""Finds the scripts, tests and configuration that a check executes. It runs nothing."""

import os
import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatch
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from stepcheck.executions import programs, shell
from stepcheck.executions.configs import config_reach
from stepcheck.executions.model import Kind
from stepcheck.executions.reach import is_test_file
from stepcheck.executions.script import Command
from stepcheck.executions.tasks import task_kinds
from stepcheck.executions.wrappers import Argv, program, skip_options
from stepcheck.patterns import lazy
from stepcheck.providers.item import makefiles, parts, runners
from stepcheck.reports.safe import storable

_MOST_FILES, _DEEPEST = 10_000, 30
_NOT_OURS = lazy(r"\..*|node_modules|__pycache__|site-packages|target|vendor|_?build|dist|venv")
_NOT_RUN = (".md", ".rst", ".log", ".pyc")
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "source", ".")
_INTERPRETERS = programs.INTERPRETERS | {*_SHELLS, "Rscript", "lua", "pwsh", "expect"}
_NO_FILE_RUN = ("-c", "-e", "-p", "--eval", "--check", "-")
_SCRIPT_NAME = lazy(r"[\w./*?-]{1,200}\.(?:sh|bash|bats|py|[cm]?js|ts|rb|pl)\b")
_SHELL_SCRIPT = lazy(r"#![^\n]{0,100}\b(?:ba|z|da|k)?sh\b")
_SPAWNING = lazy(r"\b(?:subprocess\.\w+|os\.system|(?:exec|execFile|spawn)Sync)\(([^)]{0,1000})")
_MANIFEST_RUNNERS = ("npm", "pnpm", "yarn", "bun")
_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")


class TooManyError(Exception):
    pass


def executed(command: str, root: Path) -> dict[str, bool]:
    """By path from `root`: whether it would rule the runner even as a new file."""
    search = _Search(root)
    search.script(command, "", "", 0)
    return search.found


class _Search:
    def __init__(self, root: Path) -> None:
        self.found: dict[str, bool] = {}
        self._root = root
        self._seen: set[tuple[str, str]] = set()

    def script(self, text: str, folder: str, home: str, depth: int) -> None:
        """It runs in `folder`, and its file lies in `home`."""
        if (text, folder) in self._seen or depth > _DEEPEST:
            return
        self._seen.add((text, folder))
        parsed = shell.parse(text)
        is_clear = parsed.understood
        for command in parsed.commands:
            place = _joined(folder, command.folder)
            # After a `cd` that cannot be followed, it is most often one of these.
            places = [place] if os.path.isdir(self._root / place) else [folder]  # noqa: PTH112
            is_clear &= self._command(command, [*places, home], depth + 1)
        for inner in _substitutions(text):
            self.script(inner, folder, home, depth + 1)
        if not is_clear:  # as in `for t in checks/*.sh; do bash "$t"; done`
            for word in _SCRIPT_NAME.findall(text):
                for path in self._resolved(word, [folder, home]):
                    self._file(path, folder, depth + 1)

    def _command(self, command: Command, places: list[str], depth: int) -> bool:
        """False if what it runs is in a variable."""
        argv, folder = command.argv, places[0]
        name, words = program(argv[0]), skip_options(argv[1:], "-X -W -o -r --require --import")
        target = argv[0] if "/" in argv[0] or argv[0].startswith("$") else ""
        if name in _INTERPRETERS or (target.startswith("$") and "/" not in target):
            options = argv[1 : len(argv) - len(words)]
            if set(options).isdisjoint(("-n",) if name in _SHELLS else _NO_FILE_RUN):
                target = words[0] if words else command.reads
        elif name in ("awk", "sed", "jq") and "-f" in argv[:-1]:
            target = argv[argv.index("-f") + 1]
        paths = self._resolved(target, places) if target else []
        for path in paths:
            self._file(path, folder, depth, is_shell=name in _SHELLS)
        if not (self._runner(name, argv, folder, depth) or target):
            module = argv[0].replace(".", "/")  # `python -m` has been unwrapped
            for word in (f"{module}.py", f"{module}/__main__.py"):
                for path in self._resolved(word, [folder]):
                    self._file(path, folder, depth)
        return bool(paths) or not ("$" in target or "{}" in argv or _is_bare(name, argv))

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
                for included in makefiles.includes(text):
                    for other in self._resolved(included, [folder]):
                        self._add(other)
                        text += "\n" + parts.text(self._root, other)
                for recipe in makefiles.recipes(text, targets):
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
            return self._tests(checker.ecosystem, scopes or [folder], folder)
        if Kind.BUILD in checker.kinds:
            return None
        tool = program(argv[0])
        for part in (f"pyproject.toml#tool/{tool}", f"setup.cfg#{tool}", f"tox.ini#{tool}"):
            self._add(_joined(folder, part), rules=True)
        for path in self._tree:
            reach = config_reach(name := posixpath.basename(path))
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
            elif is_within and _is_test(path):
                self._add(path)
            elif is_within and ecosystem == "rust" and name.endswith(".rs"):
                self._add(f"{path}#tests")

    def _file(self, path: str, folder: str, depth: int, *, is_shell: bool = False) -> None:
        text, home = parts.text(self._root, path), posixpath.dirname(path)
        if "\0" in text:  # a compiled program is a product of the work
            return
        self._add(path)
        is_plain = not text.startswith("#!") and posixpath.splitext(path)[1] in ("", ".sh")
        if is_shell or is_plain or _SHELL_SCRIPT.match(text):
            self.script(text, folder, home, depth)
            return
        for given in _SPAWNING.findall(text):
            words = re.findall(r"""["']([^"']*)["']""", given.replace("sys.executable", "'python'"))
            self.script(" ".join(words), folder, home, depth)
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
        if storable(name) == name and parts.content(self._root, name) is not None:
            self.found[name] = rules or self.found.get(name, False)
        if len(self.found) > _MOST_FILES:
            raise TooManyError(f"the check runs over {_MOST_FILES:,} files; name fewer tests in it")

    @cached_property
    def _tree(self) -> list[str]:
        paths = []
        for home, folders, files in os.walk(self._root):
            is_environment = "pyvenv.cfg" in files and home != str(self._root)
            ours = (name for name in folders if not _NOT_OURS.fullmatch(name))
            folders[:] = [] if is_environment else sorted(ours)
            prefix = Path(home).relative_to(self._root).as_posix()
            paths += [_joined(prefix, name) for name in sorted(files)]
        return paths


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


def _is_test(path: str) -> bool:
    is_named_so = is_test_file(path) or fnmatch(posixpath.basename(path), "test*.py")
    return is_named_so and not path.endswith(_NOT_RUN)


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
