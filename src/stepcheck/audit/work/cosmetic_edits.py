"""Tells an edit that leaves the meaning of a file as it was."""

import re

from stepcheck._util.patterns import lazy
from stepcheck.audit.events import FileEdit, Mode
from stepcheck.audit.languages import Language, inside_block_comment, same_code

_METADATA = lazy(r"""(?im)^[ \t]*+["'_<]{0,2}(?:version|description)\b.*$""")
_VERSION_CONSTANT = lazy(r"""(?im)^[\w ]{0,20}version_{0,2} = ["']v?\d[\w.+-]{0,30}["'];?$""")
_IMPORT = lazy(r"(?m)^(?:import|from|use|using|require) .*\n?")
_TRAILING_SPACE = lazy(r"(?:\[\[:(?:space|blank):\]\]|\[ \\t\]|\\s| )(?:\*|\\?\+)\$")
_BLOCK_MARK = lazy(r'/\*|"""|<!--')
_COMMENT_MARK = lazy(r"[#*]|//|--")
_LABEL = lazy("(?i)version|description")
_WORD = lazy(r"\w+")
_LONGEST_SUBSTITUTION = 1_000


def texts(edit: FileEdit, before: str | None) -> tuple[str, str] | None:
    """The text that an edit took out and the text that it put in, if the record shows both."""
    if edit.new is None:
        return None
    if edit.mode is Mode.SCRIPT:
        return _substitution(edit.new)
    old = before if edit.mode is Mode.WRITE else "" if edit.mode is Mode.APPEND else edit.old
    return None if old is None else (old, edit.new)


def keeps_meaning(edit: FileEdit, before: str | None, language: Language) -> bool:
    """Whether only comments, layout, the order of imports or a version number changed."""
    if (pair := texts(edit, before)) is None:
        return False
    old, new = pair
    if not (_has_new_code(old, new) or _has_new_code(new, old)):
        label = _VERSION_CONSTANT if language.ecosystem else _METADATA
        old_code, new_code = (_imports_sorted(label.sub("", text)) for text in pair)
        if same_code(old_code, new_code, language):
            return True
    if edit.mode is not Mode.REPLACE or not before or not old:
        return False
    start = before.find(old)
    if start > 0:  # the fragment may begin in the middle of a line comment
        lead = before[before.rfind("\n", 0, start) + 1 : start]
        if _COMMENT_MARK.search(lead) and same_code(lead + old, lead + new, language):
            return True
    return inside_block_comment(before, old, language)


def _has_new_code(old: str, new: str) -> bool:
    """A quick way to see that most edits change code: a new word that no comment can hold."""
    for line in _BLOCK_MARK.split(new, 1)[0].split("\n") if "*/" not in new or "/*" in new else ():
        if line not in old and not _COMMENT_MARK.search(line) and not _LABEL.search(line):
            if any(word not in old for word in _WORD.findall(line)):
                return True
    return False


def _imports_sorted(text: str) -> str:
    # The opening line of an import that spans several stays where it is.
    single = [line for line in _IMPORT.findall(text) if not line.rstrip().endswith(("(", "{"))]
    moved = set(single)
    rest = _IMPORT.sub(lambda line: "" if line[0] in moved else line[0], text)
    return "\n".join([*sorted(line.rstrip() for line in single), rest])


def _substitution(script: str) -> tuple[str, str] | None:
    """The two sides of sed's `s/old/new/`, if that is the whole script."""
    script = script.lstrip("0123456789,")
    if len(script) > _LONGEST_SUBSTITUTION or not re.match(r"s[^\w\s\\]", script):
        return None
    parts = re.split(rf"(?<!\\){re.escape(script[1])}", script)
    if len(parts) != 4 or parts[3].strip("gI"):
        return None
    old = "" if _TRAILING_SPACE.fullmatch(parts[1]) else parts[1].removeprefix("^").rstrip("$")
    return old.replace("\\", ""), parts[2].replace("\\n", "\n").replace("\\", "")
