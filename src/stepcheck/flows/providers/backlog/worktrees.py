"""A backlog's branches and work trees. No work is done on a branch, so none moves by chance."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from threading import Lock

from stepcheck._util import git
from stepcheck.errors import InputError

JOINING, HOLDING = "joining", "stepcheck-holding"
"""The work trees that are no item's."""
_TRAILER = "Stepcheck-Item"
_Picker = Callable[[str], bool]
_LISTING = Lock()
"""Git reads every tree's record to add or remove one, and fails on one that is half made."""


class CutOffError(InputError):
    """A signal ended git. Ctrl-C reaches it too, and that is neither a failure nor an answer."""


class Branches:
    """The result branch, and beside it a branch for each item whose work has not joined it."""

    def __init__(self, root: Path, base: str, name: str) -> None:
        self.root, self.base, self.name = root, base, name

    def run(self, folder: Path, *words: str, input: bytes = b"", **variables: str) -> str:
        """Runs a git command that must succeed."""
        answer = self.attempt(folder, *words, input=input, **variables)
        if answer.status != 0:
            cause = answer.complaint.strip().rpartition("fatal: ")[2] or "it gave no cause"
            raise InputError(f"`git {words[0]}` failed in {folder}: {cause}", "mend that")
        return answer.text

    def attempt(
        self, folder: Path, *words: str, input: bytes = b"", **variables: str
    ) -> git.Answer:
        off = ("rerere.enabled", "submodule.recurse", "core.quotePath")
        plain = [word for name in off for word in ("-c", f"{name}=false")]
        if words[0] in ("commit-tree", "cherry-pick"):
            variables |= self._identity
        answer = git.ask(folder, *plain, *words, input=input, variables=variables, timeout=None)
        if answer.status is not None and answer.status < 0:
            raise CutOffError(f"`git {words[0]}` was cut off", "resume the run")
        return answer

    def of_item(self, item: str) -> str:
        return f"{self.name}-{item}"

    def find(self, branch: str) -> str:
        """The branch's commit, or nothing."""
        asked = ("rev-parse", "--quiet", "--verify", f"refs/heads/{branch}")
        return self.attempt(self.root, *asked).text

    def tip(self) -> str:
        if found := self.find(self.name):
            return found
        raise InputError(f"the branch {self.name} is gone", "put it back, or cancel the run")

    def move(self, branch: str, commit: str, old: str) -> None:
        """Moves a branch that is still at `old`. With no `commit` it is deleted."""
        ref = f"refs/heads/{branch}"
        with _LISTING:
            trees = self.run(self.root, "worktree", "list", "--porcelain")
        records = (one.split("\n") for one in trees.split("\n\n"))
        if any(f"branch {ref}" in one and not one[0].endswith(f"/{HOLDING}") for one in records):
            raise InputError(f"the branch {branch} is checked out", "switch to another")
        (self._git_folder / f"{ref}.lock").unlink(missing_ok=True)  # left by a kill
        self.run(self.root, "update-ref", *([ref, commit] if commit else ["-d", ref]), old)

    def forget(self, folder: Path) -> None:
        """Deletes git's record of a work tree. Git itself refuses one that is half removed."""
        with _LISTING:
            for link in list(self._git_folder.glob(f"worktrees/{folder.name}*/gitdir")):
                with suppress(OSError):
                    target = link.parent / os.fsdecode(link.read_bytes().strip())
                    if target.parent.resolve() == folder.resolve():
                        shutil.rmtree(link.parent)

    def joined(self) -> dict[str, str]:
        """The commit of each item that has joined, the earliest first."""
        form = f"--format=%H %(trailers:key={_TRAILER},valueonly,separator=%x2C)"
        rows = self.run(
            self.root, "rev-list", "--reverse", form, f"{self.base}..{self.tip()}", "--"
        )
        pairs = (row.partition(" ") for row in rows.split("\n") if not row.startswith("commit "))
        return {item: commit for commit, _, item in pairs if item}

    def commit(self, tree: str, parents: Iterable[str], subject: str, item: str = "") -> str:
        """Makes a commit. With `item`, it is that item's place on the result branch."""
        message = f"{subject}\n\n{_TRAILER}: {item}\n" if item else f"{subject}\n"
        words = [word for one in dict.fromkeys(parents) for word in ("-p", one)]
        return self.run(self.root, "commit-tree", tree, *words, input=os.fsencode(message))

    def patch(self, old: str, new: str) -> str:
        return self.run(self.root, "diff-tree", "--patch", "--find-renames", old, new)

    def with_markers(self, commit: str, paths: list[str]) -> list[str]:
        """Those of the files that still have a conflict's markers."""
        search = (
            "grep",
            "-lz",
            "-E",
            "^(<{7}|>{7}) ",
            commit,
            "--",
            *map(":(literal){}".format, paths),
        )
        found = self.attempt(self.root, *search).text.split("\0")[:-1] if paths else []
        return [one.removeprefix(f"{commit}:") for one in found]

    @cached_property
    def _git_folder(self) -> Path:
        return self.root / self.run(self.root, "rev-parse", "--git-common-dir")

    @cached_property
    def _identity(self) -> dict[str, str]:
        """The user's own, unless git knows none."""
        if git.ask(self.root, "var", "GIT_COMMITTER_IDENT").status == 0:
            return {}
        parts = {"NAME": "stepcheck", "EMAIL": "stepcheck@localhost"}
        return {
            f"GIT_{who}_{part}": parts[part] for who in ("AUTHOR", "COMMITTER") for part in parts
        }


class Worktree:
    """A tree of the backlog's own. Only one thread uses it at a time."""

    def __init__(self, branches: Branches, folder: Path) -> None:
        self._branches, self.folder = branches, folder
        self._mark = folder.with_suffix(".ready")

    @property
    def is_ready(self) -> bool:
        """False too of one that was cut off while it was made or removed."""
        return self._mark.exists() and self.folder.exists()

    def make(self, commit: str) -> None:
        """Makes it afresh. Call `mark_ready` once it is fit to work in."""
        self._add(commit, "--detach")
        self._git("reset", "--quiet", "--hard")

    def hold(self) -> None:
        """Makes it an empty tree on the result branch, to which git then lets no other switch."""
        self._add(self._branches.name)

    def _add(self, start: str, *options: str) -> None:
        self.remove()
        self.folder.parent.mkdir(0o700, parents=True, exist_ok=True)
        add = ("worktree", "add", "--force", "--force", "--no-checkout", *options)
        with _LISTING:
            self._branches.run(self._branches.root, *add, str(self.folder), start)

    def mark_ready(self) -> None:
        """The mark is a copy of the tree's link to the repository."""
        shutil.copyfile(self.folder / ".git", draft := self._mark.with_suffix(".new"))
        draft.replace(self._mark)

    def relink(self) -> None:
        """Puts back the link to the repository, if an agent has deleted or replaced it."""
        if self.is_ready and not (link := self.folder / ".git").is_file():
            shutil.rmtree(link, ignore_errors=True)
            shutil.copyfile(self._mark, link)

    def remove(self) -> None:
        self._mark.unlink(missing_ok=True)
        self._branches.forget(self.folder)
        shutil.rmtree(self.folder, ignore_errors=True)

    def check_out(self, commit: str) -> None:
        """Discards the changes to tracked files."""
        for name in ("index.lock", "HEAD.lock"):  # left by a kill
            self._own(name).unlink(missing_ok=True)
        self._git("checkout", "--quiet", "--force", "--detach", commit)

    def clean(self) -> None:
        """Deletes all that git does not track."""
        self._git("clean", "--quiet", "--force", "--force", "-d", "-x")

    def apply(self, base: str, work: str) -> list[str]:
        """Stages the changes from `base` to `work`, and gives the files in conflict."""
        change = self._branches.commit(f"{work}^{{tree}}", [base], "this task")
        answer = self._branches.attempt(self.folder, "cherry-pick", "--no-commit", change)
        if not (conflicts := self.unmerged()) and answer.status != 0:
            raise InputError(f"cannot apply the work: {answer.complaint.strip()}", "mend that")
        return conflicts

    def unmerged(self) -> list[str]:
        rows = self._git("ls-files", "-z", "--unmerged").split("\0")[:-1]
        return list(dict.fromkeys(row.partition("\t")[2] for row in rows))

    def unmarked(self, names: Iterable[str]) -> dict[str, str]:
        """A digest of each of these files, unless it has a conflict's markers."""
        found = {}
        for name in names:
            content = path.read_bytes() if (path := self.folder / name).is_file() else b""
            if b"<<<<<<< " not in content:
                found[name] = f"{os.path.lexists(path)} {hashlib.sha256(content).hexdigest()}"
        return found

    def unstage(self) -> None:
        self._git("reset", "--quiet")

    def staged(self) -> str:
        """The id of the index's tree."""
        return self._git("write-tree")

    def keep(
        self, item: str, base: str, subject: str, is_work: _Picker, is_untouched: _Picker
    ) -> str:
        """Commits the tree's files to the item's branch, and gives the commit.

        `is_work` picks among the new files that git does not ignore. A change to a file that
        `is_untouched` is none of the agent's, and is left out.
        """
        self.relink()
        branches, index = self._branches, self._own("stepcheck-index")
        index.with_suffix(".lock").unlink(missing_ok=True)
        apart = {"GIT_INDEX_FILE": str(index)}  # the agent's own index stays as it is
        if self._own("index").exists():
            shutil.copy2(self._own("index"), index)
        else:
            self._git("read-tree", base, **apart)
        self._git("add", "--update", **apart)
        undone = os.fsencode("".join(self._undoing(base, is_untouched, **apart)))
        branches.run(self.folder, "update-index", "-z", "--index-info", input=undone, **apart)
        new = filter(is_work, self._untracked("", **apart))
        listed = b"".join(os.fsencode(f"{name}\0") for name in new)
        branches.run(self.folder, "update-index", "--add", "-z", "--stdin", input=listed, **apart)
        tree, last = self._git("write-tree", **apart), branches.find(branches.of_item(item))
        if not last and tree == self._git("rev-parse", f"{base}^{{tree}}"):
            return base
        # Each try stays in the branch's history, whatever the next one does to it.
        work = branches.commit(tree, filter(None, (last, base)), subject)
        branches.move(branches.of_item(item), work, last)
        return work

    def _undoing(self, base: str, is_untouched: _Picker, **variables: str) -> Iterator[str]:
        """The index's entries as `base` has them, for the staged changes that are no work.

        A link to a new repository is none, unless it is a submodule: it would lead nowhere.
        """
        asked = ("diff-index", "--cached", "-z", "--diff-filter=AM", "--ignore-submodules=none")
        rows = self._git(*asked, base, "--", **variables).split("\0")[:-1]
        paths = ("config", "-z", "--file", ".gitmodules", "--get-regexp", r"\.path$")
        for facts, name in zip(rows[::2], rows[1::2], strict=True):
            mode, _, blob, *_ = facts[1:].split()
            is_link = facts.startswith(":000000 160000")
            is_stray = is_link and f"\n{name}\0" not in git.ask(self.folder, *paths).text
            if is_stray or is_untouched(name):
                yield f"{mode} {blob}\t{name}\0"

    def _untracked(self, within: str, **variables: str) -> Iterator[str]:
        """The new files that git does not ignore, with those of repositories within the tree."""
        asked = ("ls-files", "-z", "--others", "--exclude-standard", *["--cached"] * bool(within))
        names = self._branches.run(self.folder / within, *asked, input=b"", **variables)
        for name in names.split("\0")[:-1]:
            if name.endswith("/"):
                yield from self._untracked(within + name)
            else:
                yield within + name

    def _own(self, name: str) -> Path:
        return self._git_folder / name

    @property
    def _git_folder(self) -> Path:
        if not (self.folder / ".git").is_file():  # git would go on to a repository above it
            raise InputError(f"{self.folder} is no longer a work tree", "cancel the run")
        return self.folder / (self.folder / ".git").read_text().removeprefix("gitdir: ").strip("\n")

    def _git(self, *words: str, **variables: str) -> str:
        return self._branches.run(self.folder, *words, input=b"", **variables)
