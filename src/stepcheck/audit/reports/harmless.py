"""Decides which words of one command are known to be harmless. Every other word is left out.

Known are programs, subcommands, the names of flags and variables, paths, test selectors and small
numbers. The less is known of a program, the less is shown: any flag of it may take a password.
"""

import re
from collections.abc import Iterator, Sequence

from stepcheck._util.patterns import lazy
from stepcheck.audit.commands import programs
from stepcheck.audit.commands.wrappers import program, unwrap

LEFT_OUT = "…"


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_TOOLS = (*programs.CHECKERS, *programs.FORMATTERS)
_CHECKERS = frozenset(name for name in (*_TOOLS, *programs.TASK_RUNNERS) if "docker" not in name)
_SCRIPTED = _names("env sed awk perl tr jq yq")
"""A script of theirs, such as `s/old/new/`, can look like a path."""
_ON_FILES = (programs.VIEWERS | programs.FILE_TOOLS | _names("cd mkdir source . diff")) - _SCRIPTED
_WITH_SUBCOMMANDS = programs.INSTALLERS.union(
    programs.TASK_RUNNERS,
    _names("git gh glab jj docker docker-compose podman kubectl helm terraform aws az gcloud"),
)
_FAMILIAR = _CHECKERS.union(
    _ON_FILES, programs.INTERPRETERS, programs.PROBES, _names("git go cargo set")
)
"""Their short flags take no password, so a cluster such as `-xvs` is only flags."""
_VERBS = programs.INSTALLER_VERBS.union(
    programs.PACKAGE_TASKS,
    programs.GIT_VIEWS,
    programs.GIT_ACTIONS,
    (word for name in _TOOLS for word in name.split()[1:] if word.isalpha()),
    _names(
        "commit push pr issue create edit close checks watch exec compose start stop restart down "
        "logs login logout configure set delete deploy migrate generate typecheck verify validate "
        "plan destroy serve dev release pop origin upstream main master HEAD e2e pipefail"
    ),
)
_SWITCHES = programs.NARROWING_SWITCHES | _names(
    "-- -q -qq -v -vv -x -xvs -xq -race -short -rf -la --quiet --verbose --fix --check --strict "
    "--noEmit --silent --no-header --release --all"
)
"""Flags of familiar programs that take no value."""
_SETTINGS = programs.VALUED_FLAGS | _names("-p -f --cwd --dir --prefix --with --extra --group")
"""Flags of checkers whose value is a setting's name or a path."""
_VARIABLES = _names(
    "CI NODE_ENV RAILS_ENV MIX_ENV APP_ENV PYTHONPATH GOOS GOARCH RUST_LOG TZ LANG LC_ALL "
    "DJANGO_SETTINGS_MODULE"
)
_ENDINGS = (
    "pyi?|[cm]?[jt]sx?|vue|svelte|astro|go|mod|rs|rb|php|java|kts?|scala|swift|dart|exs?|lua|"
    "[ch](?:pp)?|cc|cs|csproj|sln|sh|bats|ps1|sql|md|rst|txt|tex|json[cl]?|ya?ml|toml|ini|cfg|"
    "conf|xml|html|s?css|csv|log|lock|env|ipynb|png|svg|pdf|gz|zip|whl|jar|out|patch|diff|tf"
)
_PATH = lazy(r"(?:\$[A-Z_]+/|[A-Z]:/)?[\w./*~@+\[\]-]+", re.ASCII)
_FILE = lazy(rf".*\.(?:{_ENDINGS})")
_ROOTED = lazy(r"(?:\.\.?|~|\$[A-Z_]+|[A-Z]:|/[a-z]+|/Users)(?:/.*)?")
_CMDLET = lazy(r"[A-Z][a-z]+-(?:[A-Z][a-z]+)+")
_PARAMETER = lazy(r"-(?:[A-Z][a-z]+)+")
_NAME = lazy(r"@?[a-z][a-z_.:-]*(?:[:_-](?:e2e|[a-z]+))*")
_TEST = lazy(r"(?:[\w.]+(?:::|\.))?[Tt]est[\w.:]+", re.ASCII)
_SELECTOR = lazy(r"[\w ./:|^$*()\[\]#,!@-]+", re.ASCII)
_NUMBER = lazy(r"[0-9]{1,3}[smhk]?|[0-9]{1,5},[0-9]{1,5}p|HEAD[~^][0-9]*")
_REFERENCE = lazy(r"\$(?:[?@!]|[a-z]|[A-Z][A-Z_]*|\{[A-Z][A-Z_]*\})")
_ASSIGNMENT = lazy(r"([A-Z_][A-Z0-9_]*|[a-z][a-z_]*)\+?=(?!=*$)(.*)", re.DOTALL)
_LONG_FLAG = lazy(r"--(?:[a-z]+[0-9]?(?:[A-Z][a-z]+)*(?:[-_.][a-z]+[0-9]?)*)?")
_SHORT_FLAGS = lazy(r"-(?:[A-Za-z]{1,4}[0-9]{0,3}|[a-z]{1,12}|[0-9]{1,4}|D[a-z][A-Za-z.]*)?")
_TELLING = lazy(r"(?i)pass(?!With|ed|ing)|pwd|secret|token|key|auth|cred|pin\b|otp|login")
_PIECES = lazy(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")


def shown(words: Sequence[str]) -> Iterator[str]:
    """For each word of a command without its quotes: the word, or its start and `LEFT_OUT`."""
    start = next((n for n, word in enumerate(words) if not _ASSIGNMENT.match(word)), len(words))
    yield from map(_assignment, words[:start])
    if start == len(words):
        return
    first, *rest = words[start:]
    yield first if is_program(first) or _NAME.fullmatch(_unversioned(first)) else LEFT_OUT
    inner = unwrap((first, *rest))
    name, before, operands = _tool(first, rest), "", 0
    is_wrapper = len(inner) <= len(rest)
    for index, word in enumerate(rest):
        if is_wrapper and is_program(word) and len(rest) - index <= len(inner):
            if not _TELLING.search(before):
                yield from shown(rest[index:])
                return
        # A checker's last path or selector is worth seeing even where it was cut short.
        whole = word.removesuffix(LEFT_OUT) if name in _CHECKERS else word
        text = _argument(whole, name, before, operands)
        yield word if text == whole else text
        is_opening = word.startswith("-") or (word == "run" and name in programs.TASK_RUNNERS)
        operands += not is_opening and not _takes_a_value(before, name)
        before = word


def _unversioned(word: str) -> str:
    return re.sub(r"@(?:latest|v?[0-9][0-9.]*)$", "", word)


def _tool(first: str, rest: Sequence[str]) -> str:
    """The program's name, with its subcommand where that makes it a checker."""
    name = program(first)
    return next((tool for word in rest[:2] if (tool := f"{name} {word}") in _CHECKERS), name)


def is_program(word: str) -> bool:
    """Whether it is one that the tables know, or the path of one."""
    if _CMDLET.fullmatch(word):
        return True
    name = program(word)
    is_known = name in _FAMILIAR or name in _WITH_SUBCOMMANDS or name in programs.INERT
    return (is_known and "/" not in word and "@" not in word) or is_path(word, is_likely=is_known)


def is_path(word: str, *, is_likely: bool = False) -> bool:
    """A slash alone makes no path, since keys hold slashes, unless one `is_likely` in its place."""
    if not _PATH.fullmatch(word) or word.startswith("-") or re.search(r"\w@", word):
        return False
    is_plain = _FILE.fullmatch(word) or _ROOTED.fullmatch(word) or word.endswith("/")
    is_plain = is_plain or (is_likely and "/" in word and word.lstrip(".")[:1].islower())
    return bool(is_plain) and not looks_generated(word)


def looks_generated(word: str) -> bool:
    """Whether a stretch of it changes between cases and digits too often to be words."""
    stretches = re.findall(r"[A-Za-z0-9]{8,}", word)
    return any(3 * len(_PIECES.findall(one)) > len(one) + 1 for one in stretches)


def _assignment(word: str) -> str:
    match = _ASSIGNMENT.match(word)
    if match is None:
        return LEFT_OUT
    name, value = match.groups()
    if name in _VARIABLES:
        is_setting = is_path(value, is_likely=True) or value.isalpha() or _NAME.fullmatch(value)
    else:
        is_setting = _ROOTED.fullmatch(value) and is_path(value) and not _TELLING.search(name)
    if is_setting or value in ("0", "1", "true", "false") or _REFERENCE.fullmatch(value):
        return word
    return word.removesuffix(value) + LEFT_OUT


def _argument(word: str, name: str, before: str, operands: int) -> str:
    """`operands` counts the earlier words that were not a flag, its value or `npm`'s `run`."""
    if _REFERENCE.fullmatch(word):
        return word
    is_flag = _takes_a_value(before, name)
    is_after_secret = _TELLING.search(before) and "=" not in before and not is_path(before)
    is_next = _LONG_FLAG.fullmatch(word) or (not is_flag and (word in _VERBS or len(word) == 2))
    if is_after_secret and not is_next:
        return LEFT_OUT
    if name in ("echo", "printf", "Write-Output", "Write-Host"):
        return LEFT_OUT
    if word.startswith("-"):
        return _flag(word, name, may_be_value=is_flag)
    if _ASSIGNMENT.match(word):
        return _assignment(word)
    if is_flag:
        return word if _is_value(word, name, before) else LEFT_OUT
    return word if _is_operand(word, name, operands) else LEFT_OUT


def _takes_a_value(word: str, name: str) -> bool:
    """Whether it may, for all that is known."""
    if not word.startswith("-") or "=" in word or word[1:].isdigit():
        return False
    return name not in _ON_FILES and not (name in _FAMILIAR and word in _SWITCHES)


def _flag(word: str, name: str, *, may_be_value: bool) -> str:
    flag, equals, value = word.partition("=")
    is_short = _SHORT_FLAGS.fullmatch(flag) and (name in _FAMILIAR or len(word) <= 3)
    is_parameter = _CMDLET.fullmatch(name) and _PARAMETER.fullmatch(flag)
    if not (is_short or is_parameter or _LONG_FLAG.fullmatch(flag)):
        # As in `-pPASSWORD`.
        return word[:2] + LEFT_OUT if word[1].isalpha() and not may_be_value else LEFT_OUT
    if not equals or _REFERENCE.fullmatch(value):
        return word
    is_known = not _TELLING.search(flag) and _is_value(value, name, flag)
    return word if is_known else f"{flag}={LEFT_OUT}"


def _is_value(word: str, name: str, flag: str) -> bool:
    if _NUMBER.fullmatch(word) or word in ("true", "false") or word in _VERBS:
        return True
    if name not in _CHECKERS:
        return _is_file(word, name)
    if flag in programs.SELECTING_FLAGS and flag != "-e":
        return _SELECTOR.fullmatch(word) is not None and not _could_be_secret(word)
    return _is_place(word) or (flag in _SETTINGS and _NAME.fullmatch(word) is not None)


def _could_be_secret(selector: str) -> bool:
    return looks_generated(selector) or re.search(r"\w@", selector) is not None


def _is_operand(word: str, name: str, operands: int) -> bool:
    if word in _VERBS or _NUMBER.fullmatch(word):
        return True
    if name in _CHECKERS or name in _ON_FILES:
        # After `npm run SCRIPT` or `just TASK`, the words are the task's own.
        runner = programs.TASK_RUNNERS.get(name)
        is_own = runner is not None and not runner.many and operands > 0
        return _is_place(word) or (not is_own and _NAME.fullmatch(word) is not None)
    if name in _WITH_SUBCOMMANDS and not operands and _NAME.fullmatch(word):
        return True
    return _is_file(word, name, is_likely=name == "git")


def _is_file(word: str, name: str, *, is_likely: bool = False) -> bool:
    if name in _SCRIPTED and not _FILE.fullmatch(word):
        return False
    return is_path(word, is_likely=is_likely)


def _is_place(word: str) -> bool:
    """Whether it is a path, or a test in or without its file."""
    file, _, test = word.partition("::")
    file = re.sub(r":[0-9]{1,5}$", "", file)
    is_test = not test or (_SELECTOR.fullmatch(test) and not _could_be_secret(test))
    if is_test and is_path(file, is_likely=True):
        return True
    return _TEST.fullmatch(word) is not None and not looks_generated(word)
