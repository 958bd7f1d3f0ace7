"""Draws a check from a task's words: one that fails now, if the task names enough for that.

The words are untrusted. They become only the quoted arguments of a program that checks.
"""

import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import pairwise

from stepcheck._util.patterns import lazy
from stepcheck.audit.commands.programs import CHECKERS, TASK_RUNNERS, task_kinds
from stepcheck.audit.languages import is_file_name
from stepcheck.items.events import CheckOffered
from stepcheck.items.offers.project import NOT_PROSE, Project

_ADDING = frozenset("add create write implement define introduce expose export generate".split())
_REMOVING = frozenset("remove delete drop".split())
_CHANGING = frozenset("fix refactor update replace extract support migrate move rename".split())
_PLACING = frozenset("in to into at from inside".split())
_ENDS_OBJECT = _PLACING | frozenset(
    "for with without using via like that which so when if of on by as after before under not "
    "except but because instead".split()
)
_FILLERS = frozenset("the a an new old unused empty file folder directory module script".split())
_KINDS = frozenset("and function method class type constant flag option field helper".split())
_LAUNCHERS = (["python", "-m"], ["python3", "-m"], ["uv", "run"], ["poetry", "run"])
_MOST_PARTS = 6
_LONGEST_COMMAND = 16

_WORD = lazy(r"`[^`\n]+`|[^\s`]+")
_PATH = lazy(r"[\w.@](?:[\w.@+/\[\]-]|(?<=/)\([\w-]+\)(?=/))*")
_OTHER_FILE = lazy(r"\.?[\w-]+/(?:.*/)?[\w-]+\.[a-z]{2,10}|\.[a-z]+ignore")
"""One of no known language. A module's address differs: it has a dot in its first part."""
_OFTEN_EMPTY = frozenset("__init__.py py.typed .gitkeep .keep .nojekyll".split())
_NAME = lazy(r"(?:--)?[A-Za-z_][\w-]+")
_LOOKS_LIKE_CODE = lazy(r"^--|[A-Za-z0-9]_[A-Za-z]|^[a-z]{2,}[A-Z][a-z]|\(\)$")
_TEST_NAME = lazy(r"(?:[\w./-]+\.py::)?(?:\w+::)?test_\w+")
_ARGUMENT = lazy(r"[\w./:=,@+\[\] -]+")
_LEAVES_PROJECT = lazy(r"(?:^-\w|^|[=:,])/|(?<!\.)\.\.(?!\.)")
_PASSING = lazy(r"(?i)pass(?:es|ing)?|succeeds?|green|clean(?:ly)?|exits?")
_PROSE = lazy(r"(?i)readme|changelog|docs?|documentation|guide|manual")
_MENDING = lazy(r"(?i)^(?:fix|run|resolve)\b")


def draw(action: str, done: str, project: Project, *, is_for_agent: bool) -> CheckOffered | None:
    """`is_for_agent` says that an agent is to do it. Otherwise its verb must be a programmer's."""
    words = [word for word in map(_trimmed, _WORD.findall(action)) if word]
    verb, suite = words[0].lower() if words else "", project.test_command
    parts = [*_commands(action, project), *_commands(done, project)]
    if project.is_in_git or suite:
        parts += _changes(verb, words[1:], project)
    if parts := list(dict.fromkeys(parts))[:_MOST_PARTS]:
        return CheckOffered(" && ".join(dict.fromkeys([*parts, *filter(None, [suite])])), True)
    is_coding = is_for_agent or verb in _ADDING | _REMOVING | _CHANGING
    return CheckOffered(suite, False) if suite and is_coding else None


def _trimmed(word: str) -> str:
    """Without the punctuation round it. A code span keeps its backticks."""
    if word.startswith("`") or word.endswith("./..."):
        return word
    return re.sub(r"(?<!\()\)$", "", word.lstrip("(\"'*").rstrip(".,;:!\"'*"))


def _commands(text: str, project: Project) -> Iterator[str]:
    """The commands and tests that the text wants to see pass."""
    words = [word for word in map(_trimmed, _WORD.findall(text)) if word]
    cues = [at for at, word in enumerate(words) if _PASSING.fullmatch(word)]
    if not (cues or _MENDING.match(text)):
        return
    for word in words:
        if word.startswith("`") and (command := _command(_split(word.strip("`")), project)):
            yield command
        elif project.pytest and _TEST_NAME.fullmatch(name := word.strip("`")):
            yield f"{project.pytest} {'' if '.py::' in name else '-k '}{shlex.quote(name)}"
    for end in cues:
        end -= words[end - 1] in ("to", "is", "runs", "run")
        # The first word is the task's verb, so "make tests pass" names no target of make.
        for start in range(max(int(words[0].lower() == "make"), end - _LONGEST_COMMAND), end):
            said = words[start:end]
            is_prose = any(word.isalpha() for word in said[_name_length(said) :])
            if not is_prose and said[0] != "make" and (command := _command(said, project)):
                yield command
                break


def _split(span: str) -> list[str]:
    try:
        return shlex.split(span)
    except ValueError:
        return []


def _name_length(argv: list[str]) -> int:
    """How many of the first words name a program that checks; 0 if they name none."""
    if argv[:2] in _LAUNCHERS:
        return (length := _name_length(argv[2:4])) and length + 2
    for length in (2, 1):
        if len(argv) >= length and " ".join(argv[:length]) in CHECKERS:
            return length
    at = 1 + (argv[1:2] == ["run"])
    is_task = len(argv) > at and argv[0] in TASK_RUNNERS and task_kinds(argv[at])
    # Any further word could be a second task, such as `deploy`.
    return at + 1 if is_task and len(argv) == at + 1 else 0


def _command(argv: list[str], project: Project) -> str | None:
    is_plain = all(_ARGUMENT.fullmatch(it) and not _LEAVES_PROJECT.search(it) for it in argv)
    if not (is_plain and _name_length(argv)) or argv in (["build"], ["flow"], ["standard"]):
        return None
    if argv[0] == "mypy" and all(word.startswith("-") for word in argv[1:]):
        settings = "\n".join(map(project.text, ("pyproject.toml", "mypy.ini", "setup.cfg")))
        if not re.search(r"mypy\]\n(?:(?!\[).*\n)*?(?:files|packages|modules) *=", settings):
            argv = [*argv, "."]  # with no target, it could never pass
    return shlex.join(argv)


def _changes(verb: str, words: Sequence[str], project: Project) -> Iterator[str]:
    """Tests, each false now, of the files and names that the task adds, removes or renames."""
    end = next((at for at, it in enumerate(words) if it.lower() in _ENDS_OBJECT), len(words))
    subject = [word for word in words[:end] if word.lower() not in _FILLERS]
    rest = [word for word in words[end:] if word.lower() not in _FILLERS]
    placing = _PLACING if verb in _REMOVING | _CHANGING else _PLACING - {"from"}
    placed = [word for before, word in pairwise(rest) if before.lower() in placing]
    files, homes = (list(filter(None, map(_path, it))) for it in (subject, placed))
    names = list(filter(None, map(_name, subject)))
    if not (homes or files) and any(map(_PROSE.fullmatch, words)):
        return  # a search of the whole project leaves prose out
    # In "remove the `x` warning", what is to go is not `x`.
    is_whole = all(_path(it) or _name(it) or it.lower() in _KINDS for it in subject)
    if verb in _ADDING:
        if rest[:1] == ["to"] and {"when", "whenever", "if"} & {*rest} and verb != "add":
            return  # "write the results to out.json when asked" tells what the program is to do
        home = _path(rest[1]) if rest[1:] and rest[0].lower() in placing else None
        if home and home.endswith("/"):
            files = [it if "/" in it.rstrip("/") else home + it for it in files]
        elif home and (verb, rest[0]) == ("add", "to"):
            # As in "add build/ to .gitignore": one file is to name the other.
            files, names = [], [*names, *(it.rstrip("/") for it in files)]
        yield from _made([*files, *homes], project)
        for name in names:
            yield from _search(name, homes or files, project, is_wanted=True)
    elif verb in _REMOVING and is_whole:
        for places in map(project.places_of, files):
            if len(places) == 1:
                yield f"test ! -e {shlex.quote(places[0])}"
        for name in names:
            yield from _search(name, homes, project, is_wanted=False)
    elif verb in ("rename", "move") and is_whole and rest[:1] == ["to"] and placed:
        if files and homes and project.has(files[0]) and "/" in homes[0].rstrip("/"):
            yield f"test ! -e {shlex.quote(files[0])} && test -e {shlex.quote(homes[0])}"
        elif names and (new := _name(placed[0])):
            yield from _search(new, homes, project, is_wanted=True)
    elif verb not in _REMOVING | _CHANGING and project.test_command:
        # As in "Contract test in tests/test_api.py": work in a file that is not there makes it.
        yield from _made([it for it in homes if "/" in it or it.startswith(".")], project)


def _made(paths: Sequence[str], project: Project) -> Iterator[str]:
    for path in paths:
        if project.places_of(path):
            continue
        if path.rpartition("/")[2] in _OFTEN_EMPTY:
            yield f"test -f {shlex.quote(path)}"
        elif _may_go_anywhere(path, project):
            yield shlex.join(["git", "grep", "--untracked", "-q", ".", "--", f":(glob)**/{path}"])
        else:
            yield f"test {'-d' if path.endswith('/') else '-s'} {shlex.quote(path)}"


def _may_go_anywhere(path: str, project: Project) -> bool:
    """Whether it is a new file with no folder named, as `user.py` may become `src/user.py`."""
    is_bare = "/" not in path and "[" not in path and not path.startswith(".")
    return is_bare and project.is_in_git and not project.places_of(path)


def _search(name: str, homes: Sequence[str], project: Project, *, is_wanted: bool) -> Iterator[str]:
    """A search for the name, unless it would pass already."""
    places = (project.places_of(homes[0]) or [homes[0]]) if homes else []
    anywhere = ["git", "grep", "--untracked", "-qwF", "-e", name, "--"]
    is_there: bool | None
    if homes and _may_go_anywhere(homes[0], project):
        is_there, command = False, shlex.join([*anywhere, f":(glob)**/{homes[0]}"])
    elif len(places) == 1 and not places[0].endswith("/"):
        is_there = bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", project.text(places[0])))
        command = shlex.join(["grep", "-qwF", "-e", name, "--", places[0]])
    else:
        is_there = project.mentions(name)
        command = shlex.join([*anywhere, *NOT_PROSE])
    if is_there is (not is_wanted):
        yield command if is_wanted else f"! {command}"


def _path(word: str) -> str | None:
    path = word.strip("`")
    if not _PATH.fullmatch(path) or ".." in path.split("/"):
        return None
    is_file = is_file_name(path) or path in _OFTEN_EMPTY or _OTHER_FILE.fullmatch(path)
    return path if is_file or path.endswith("/") else None


def _name(word: str) -> str | None:
    """The identifier or flag that the word is. Of `Table.to_csv()`, it is `to_csv`."""
    if _path(word) or not (word.startswith("`") or _LOOKS_LIKE_CODE.search(word)):
        return None
    owner, _, name = word.strip("`").partition("(")[0].rpartition(".")
    is_suffix = owner and "(" not in word and not _LOOKS_LIKE_CODE.search(name)
    return name if _NAME.fullmatch(name) and "/" not in owner and not is_suffix else None
