"""Enters what edits and shell commands did to files into the work tree."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from stepcheck._util.patterns import lazy
from stepcheck.audit.commands import writes
from stepcheck.audit.commands.model import READ_ONLY, Order, Purpose, Role
from stepcheck.audit.commands.script import Command
from stepcheck.audit.commands.wrappers import skip_options
from stepcheck.audit.events import FileEdit, Mode, Place
from stepcheck.audit.languages import base_name, extension
from stepcheck.audit.work import worktree
from stepcheck.audit.work.cosmetic_edits import texts
from stepcheck.audit.work.facts import NOTHING, PERHAPS, Affected, Change, State
from stepcheck.audit.work.history import History
from stepcheck.audit.work.invalidation import absolute, affected_by, is_scratch, relative
from stepcheck.audit.work.worktree import ABSENT, UNNAMED, unknown_state

_TAKES_A_MESSAGE = lazy(r"-[a-z]*[mF]|--message|--file")
_KEPT = 50  # of checkouts and stashes
_CHECKOUTS = ("git checkout", "git switch", "gh pr checkout")
_QUOTED_FILE = lazy(r"""['"]([\w./~@*-]{1,200}\.[A-Za-z]{1,6})['"]""")
_ONLY_LOOK_AT_STASH = frozenset({"list", "show", "drop", "clear"})


class Changes:
    """Works out what each edit, copy, restore and stash made of a file."""

    def __init__(self, history: History, ignored_paths: Sequence[str]) -> None:
        self.root = ""
        self._history, self._tree, self._ignored = history, history.tree, ignored_paths
        self._staged_at: Order = (0, 0)
        self._committed_at: Order = (0, 0)
        self._stashes: list[dict[str, tuple[State, State]]] = []
        """For each file that a stash took: what it was, and what it was left as."""
        self._has_left_branch = False
        """All the work is committed, and another branch is checked out."""

    def edit(
        self,
        edit: FileEdit,
        before: str | None,
        order: Order,
        at: Place,
        state: State | None = None,
    ) -> None:
        """Enters one edit. `state` is what the file became, where the edit's text does not say."""
        history, tree = self._history, self._tree
        creates = edit.mode is Mode.WRITE and self._is_new(edit.path, before)
        is_new = creates or tree.is_new(edit.path)
        affected = affected_by(edit, before, self.root, self._ignored, is_new=is_new)
        is_litter = edit.mode is Mode.DELETE and affected is NOTHING and not extension(edit.path)
        if not (is_litter or is_scratch(relative(edit.path, self.root))):
            history.note_file_change(edit.path, order)
            if order > self._staged_at:  # an edit's result may come late
                history.git.staging.changed(edit.path, is_new=creates and before == "")
        if state is None:
            if affected is NOTHING and edit.mode not in (Mode.WRITE, Mode.DELETE):
                return
            state = self._state_after(edit, before, order, is_cosmetic=affected is NOTHING)
        elif state == tree.state(edit.path):  # whatever it takes back is not in the record
            if tree.reach(edit.path).possible:
                return
            state, affected = unknown_state(order), replace(affected, certain=frozenset())
        verb = "deleted" if edit.mode is Mode.DELETE else "edited"
        label = f"{verb} {relative(edit.path, self.root)}"
        change = Change(order, at, label, edit.path, affected, state)
        tree.add(change, creates=creates)
        if affected is NOTHING or (state == ABSENT and is_new):
            return
        history.last_edit, self._has_left_branch = (order, at, label), False

    def command(
        self, command: Command, role: Role, order: Order, cwd: str, at: Place, *, landed: bool
    ) -> list[FileEdit]:
        """Enters what one shell command changed, and gives the edits that landed."""
        history = self._history
        edits = [
            replace(edit, path=absolute(edit.path, cwd))
            for edit in writes.file_edits(command, role)
            # A checker's redirected output is a log, whatever it is called.
            if not edit.path.startswith("/dev/") and role.purpose is not Purpose.CHECK
        ]
        states = self._copied(command, role, cwd, edits) if edits and landed else {}
        for edit in edits:
            history.note_edit(edit.path, at, landed=landed)
            if landed:
                self.edit(edit, None, order, at, states.get(edit.path))
        if role.tool.startswith("git ") and (landed or role.tool == "git add"):
            history.git.staging.take(role.tool, command.argv[1:], _git_operands(command))
        if role.tool == "git add":
            self._staged_at = order
        elif role.tool == "git commit" and landed:
            self._staged_at = self._committed_at = order
        elif role.tool == "git stash":
            self._stash(
                command, Change(order, at, "git stash changed files", "", PERHAPS, ABSENT), cwd
            )
        elif not edits and writes.changes_unnamed_files(command, role):
            self._change_unnamed(command, role, order, at)
        if role.purpose is Purpose.FORMAT and landed:
            history.reformat()
        if role.purpose not in READ_ONLY and role.tool != "git add":
            given = f"{' '.join(command.argv)} {command.stdin or ''}"
            history.handled.add_from(given[:20_000])
        return edits if landed else []

    def _is_new(self, path: str, before: str | None) -> bool:
        return before == "" or (before is None and not self._history.handled.saw(base_name(path)))

    def _state_after(
        self, edit: FileEdit, before: str | None, order: Order, *, is_cosmetic: bool
    ) -> State:
        state = self._tree.state(edit.path)
        if edit.mode is Mode.DELETE:
            return ABSENT
        if edit.mode is Mode.WRITE and not before and edit.new is not None:
            return worktree.written(edit.new)
        if (pair := texts(edit, before)) is None:
            return unknown_state(order)
        return state if is_cosmetic else worktree.replaced(state, *whole_lines(edit, before, *pair))

    def _copied(
        self, command: Command, role: Role, cwd: str, edits: list[FileEdit]
    ) -> dict[str, State]:
        """What the files become that come from a copy, from git's index or from its last commit."""
        if role.tool in writes.RESTORERS:
            sources = set(_git_operands(command)) - {"HEAD"}
            is_elsewhere = len(sources) > len(edits) or any("--source" in w for w in command.argv)
            then = self._committed_at if "HEAD" in command.argv else self._staged_at
            return {} if is_elsewhere else {e.path: self._tree.state(e.path, then) for e in edits}
        copies = writes.copies(command, role)
        return {absolute(to, cwd): self._tree.state(absolute(source, cwd)) for source, to in copies}

    def _change_unnamed(self, command: Command, role: Role, order: Order, at: Place) -> None:
        change = Change(order, at, f"{role.tool} changed files", UNNAMED, PERHAPS, ABSENT)
        operands = _git_operands(command)
        if role.tool in _CHECKOUTS and "." not in operands:
            self._history.checkouts = [*self._history.checkouts[-_KEPT:], order]
            self._has_left_branch = self._committed_at > (0, 0) and not self._uncommitted()
        if role.tool in (*writes.RESTORERS, "git reset") and set(operands) <= {".", "HEAD"}:
            if self._put_back(self._uncommitted(), change):
                return
        if (
            named := _QUOTED_FILE.findall(command.stdin or "")
            if role.purpose is not Purpose.VCS
            else ()
        ):
            change = replace(change, affected=self._may_affect(named))
        # What is said afterwards is said of the work, which is safe on its branch.
        if not (self._has_left_branch and role.tool.startswith(("git ", "gh "))):
            self._tree.add(replace(change, state=unknown_state(order)))

    def _may_affect(self, paths: list[str]) -> Affected:
        """For a script that writes some of the files which it names."""
        edits = (FileEdit(absolute(path, self.root), Mode.SCRIPT) for path in paths)
        each = (affected_by(edit, None, self.root, self._ignored).possible for edit in edits)
        return Affected(possible=frozenset().union(*each))

    def _stash(self, command: Command, change: Change, cwd: str) -> None:
        verb, *operands = _git_operands(command) or ["push"]
        if verb in ("pop", "apply"):
            if not self._stashes:
                self._tree.add(replace(change, state=unknown_state(change.order)))
            for path, (stashed, left) in self._stashes.pop().items() if self._stashes else ():
                state = stashed if self._tree.state(path) == left else unknown_state(change.order)
                self._tree.add(
                    replace(change, path=path, affected=self._tree.reach(path), state=state)
                )
        elif verb not in _ONLY_LOOK_AT_STASH:
            named = [] if verb == "save" else operands if verb == "push" else [verb, *operands]
            places = tuple(f"{absolute(path, cwd)}/" for path in named)
            takes_new = not {"-u", "--include-untracked", "-a", "--all"}.isdisjoint(command.argv)
            paths = [p for p in self._uncommitted() if not places or f"{p}/".startswith(places)]
            stash = self._put_back(paths, change, takes_new=takes_new, affected=PERHAPS)
            self._stashes = [*self._stashes[-_KEPT:], stash]

    def _uncommitted(self) -> list[str]:
        return [change.path for change in self._history.changes_after(self._committed_at)]

    def _put_back(
        self,
        paths: Iterable[str],
        change: Change,
        *,
        takes_new: bool = False,
        affected: Affected | None = None,
    ) -> dict[str, tuple[State, State]]:
        """Makes the files as they were last committed. Gives what each was, and what it became."""
        tree, states = self._tree, {}
        for path in paths:
            if (committed := tree.state(path, self._committed_at)) != ABSENT or takes_new:
                states[path] = tree.state(path), committed
                reach = affected or tree.reach(path)
                tree.add(replace(change, path=path, affected=reach, state=committed))
        return states


def whole_lines(edit: FileEdit, before: str | None, old: str, new: str) -> tuple[str, str]:
    """A replacement with the rest of its first and last lines, where the record shows them."""
    if edit.mode is not Mode.REPLACE or not before or (start := before.find(old)) < 0:
        return old, new
    end = start + len(old)
    lead = before[before.rfind("\n", 0, start) + 1 : start]
    rest = before[end : end + 1_000].partition("\n")[0]
    return lead + old + rest, lead + new + rest


def _git_operands(command: Command) -> list[str]:
    """The words after git's subcommand, less options and a stash's message."""
    words = skip_options(command.argv[1:], "-C -c")[1:]
    pairs = zip(("", *words), words, strict=False)
    return [
        word
        for flag, word in pairs
        if not word.startswith("-") and not _TAKES_A_MESSAGE.fullmatch(flag)
    ]
