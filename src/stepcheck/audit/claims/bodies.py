"""Finds the body of a pull request in the call that publishes it."""

from stepcheck._util.bounded import keep
from stepcheck.audit.actions import FileEdit, Mode
from stepcheck.audit.commands.calls import ParsedShell
from stepcheck.audit.work.history import base_name
from stepcheck.audit.work.invalidation import extension

_PUBLISHERS = ("gh pr create", "gh pr new", "gh pr edit", "glab mr create", "glab mr update")
_KEPT_FILES = 8
_LONGEST = 65_536  # GitHub's limit


class Bodies:
    def __init__(self) -> None:
        self._drafts: dict[str, str] = {}

    def note(self, edit: FileEdit) -> None:
        """Keep a file that may be passed as a body later."""
        name = base_name(edit.path)
        if edit.mode is Mode.WRITE and edit.new and extension(name) in ("md", "txt", ""):
            keep(self._drafts, name, edit.new[:_LONGEST], _KEPT_FILES)
        elif name in self._drafts:
            draft = self._drafts.pop(name)
            if edit.mode is Mode.REPLACE and edit.old:
                self._drafts[name] = draft.replace(edit.old, edit.new or "", 1)[:_LONGEST]

    def published_by(self, call: ParsedShell) -> str:
        for command, role in zip(call.script.commands, call.roles, strict=True):
            if role.tool not in _PUBLISHERS:
                continue
            for word, following in zip(command.argv, (*command.argv[1:], ""), strict=True):
                flag, equals, value = word.partition("=")
                value = value if equals else following
                if flag in ("--body-file", "-F") or (
                    flag == "--body" and value.startswith("$(cat ")
                ):
                    name = base_name(value.removeprefix("$(cat ").rstrip(")"))
                    return (command.stdin or "") if value == "-" else self._drafts.get(name, "")
                if flag in ("--body", "-b", "--description"):
                    return value
        return ""
