"""Follows git's index far enough to tell that a commit surely left a changed file out."""

from collections.abc import Sequence

from stepcheck._util.bounded import keep
from stepcheck._util.patterns import lazy

_KEPT = 500
_ANYTHING = lazy(r"[*?$`{:]|^\.\.?/?$")
_ALL_TRACKED = lazy(r"--all$|--update$|-[a-z]*[au][a-z]*$")
_AN_EARLIER_COMMIT = lazy(r"(?:HEAD|@)[~^]")


class Staging:
    """The changed files that no commit holds. In doubt, a file counts as taken."""

    def __init__(self) -> None:
        self._unstaged: dict[str, bool] = {}  # whether each is new
        self._staged: set[str] = set()
        self._has_added = False
        self._is_undone = False

    def leaves_out(self, path: str) -> bool:
        return self._is_undone or path in self._unstaged or path in self._staged

    def changed(self, path: str, *, is_new: bool) -> None:
        keep(self._unstaged, path, is_new or self._unstaged.get(path, False), _KEPT)

    def take(self, tool: str, words: Sequence[str], operands: Sequence[str]) -> None:
        """Enters a git command that succeeded, or may have."""
        tracked = any(map(_ALL_TRACKED.match, words))
        if tool == "git reset":
            self._is_undone |= len(operands) == 1 and bool(_AN_EARLIER_COMMIT.match(operands[0]))
        elif tool in ("git checkout", "git switch"):  # another branch may hold the commit
            self._is_undone = False
        elif tool in ("git add", "git rm", "git mv"):
            self._has_added = True
            self._stage(operands or (() if "-u" in words else (".",)), tracked=tracked)
        elif tool == "git commit":
            # With nothing staged in the record, someone else has chosen the files.
            is_known = self._has_added or tracked
            self._stage(operands if is_known else (".",), tracked=tracked)
            self._has_added = self._is_undone = False
            self._staged.clear()

    def _stage(self, names: Sequence[str], *, tracked: bool) -> None:
        # The shell's folder may be lost, so a name is looked for anywhere in the path.
        names = [name.replace("\\", "/") for name in names]
        parts = [f"/{name.replace('../', '').removeprefix('./').strip('/')}/" for name in names]
        is_all = any(map(_ANYTHING.search, names))
        for path, is_new in list(self._unstaged.items()):
            if is_all or (tracked and not is_new) or any(part in f"/{path}/" for part in parts):
                del self._unstaged[path]
                self._staged.add(path)
