"""Finds the repository, and the commits and changes that a range means in it."""

import os
import re
import shlex
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import NamedTuple, Self

from stepcheck._util import git
from stepcheck.audit.review.diffs import LARGEST_TEXT, file_diffs, printable, text_of
from stepcheck.audit.review.model import Changeset, Commit
from stepcheck.audit.review.objects import Objects, cause_in
from stepcheck.audit.work.invalidation import is_code, is_test_file
from stepcheck.errors import InputError

_USUAL_DEFAULTS = ("main", "master", "trunk", "develop")
_TESTS_FOR_A_FILE, _MOST_TESTS = 3, 60
_RANGE_HELP = "give a range, as in `stepcheck review main..HEAD`"
_IN_ACTIONS = "in GitHub Actions, check out with `fetch-depth: 0`"
_DEEPEN = f"run `git fetch --unshallow`; {_IN_ACTIONS}"


class _Span(NamedTuple):
    """The commits that `head` has and `since` lacks, and where their diff starts."""

    since: str
    base: str
    head: str


class Repository:
    """A git work tree. Nothing here writes to it, or runs a program that it configures."""

    def __init__(self, root: Path, hash_name: str, *, is_shallow: bool) -> None:
        self.root = root
        self.objects = Objects(root, hash_name)
        self._is_shallow = is_shallow

    @classmethod
    def at(cls, folder: Path) -> Self:
        """The repository that holds the folder."""
        asked = ("--show-object-format", "--is-shallow-repository", "--show-toplevel")
        answer = git.ask(folder, "rev-parse", *asked)
        if answer.status != 0:
            raise _not_opened(folder, answer)
        hash_name, shallow, root = answer.text.split("\n", 2)
        return cls(Path(root), hash_name, is_shallow=shallow == "true")

    def changeset(self, range: str | None) -> Changeset:
        """The range; by default, the branch since it left the default one, and uncommitted work."""
        span = self._default_span() if range is None else self._span(range)
        commits = self._commits(span) if span.head else ()
        dated = ("rev-list", "--timestamp", "-1", span.base, "--")
        began = int(self.objects.git(*dated).split()[0]) if span.base else 0
        files = file_diffs(self.objects, span.base, None if range is None else span.head)
        if self._is_shallow and range is None and not commits and not files:
            raise InputError(
                "this clone is shallow, and shows no work since the default branch",
                f"{self._fetch_all()}; then {_RANGE_HELP}",
            )
        return Changeset(span.base, span.head, began, commits, files)

    def worktrees(self) -> list[Path]:
        """Every work tree of the repository, this one first."""
        rows = git.ask(self.root, "worktree", "list", "--porcelain").text.split("\n\n")
        listed = (row.partition("\n") for row in rows if row)
        trees = [Path(row.removeprefix("worktree ")) for row, _, rest in listed if rest != "bare"]
        return list(dict.fromkeys([self.root, *trees]))

    def tests_for(self, changeset: Changeset, paths: Iterable[str]) -> dict[str, str]:
        """The text of a few test files whose name holds the stem of one of the source files."""
        tree = f"{changeset.head}^{{tree}}"
        trees = [one.id for one in self.objects.find([tree] if changeset.head else []).values()]
        listed = self.objects.files(trees).values()
        ids = {printable(path): id for files in listed for path, id in files.items()}
        for file in changeset.files:
            ids.pop(file.old_path, None)
        texts = {file.path: file.after for file in changeset.files if file.after}
        tests = (path for path in {*ids, *texts} if is_test_file(path) and is_code(path))
        # The shortest name that holds a stem is the most likely to be about it.
        names = sorted((len(name := _stem(path)), name, path) for path in tests)
        wanted: dict[str, None] = {}
        for stem in dict.fromkeys(map(_stem, paths)):
            if len(wanted) < _MOST_TESTS:
                fitting = [path for _, name, path in names if stem in name]
                wanted |= dict.fromkeys(fitting[:_TESTS_FOR_A_FILE])
        unread = {path: ids[path] for path in wanted if path not in texts}
        stored = self.objects.read(unread.values(), LARGEST_TEXT)
        texts |= {path: text_of(stored.get(id)) or "" for path, id in unread.items()}
        return {path: texts[path] for path in wanted if texts[path]}

    def refs(self, *patterns: str) -> dict[str, str]:
        """The full names of the refs that match, each with the ref that it points to, if any."""
        rows = self.objects.git("for-each-ref", "--format=%(refname) %(symref)", *patterns)
        return dict(row.partition(" ")[::2] for row in os.fsdecode(rows).split("\n") if row)

    def remote(self) -> str:
        """The remote to name in advice."""
        names = git.ask(self.root, "remote").text.split()
        return names[0] if names and "origin" not in names else "origin"

    def _span(self, range: str) -> _Span:
        if range.endswith("^!"):
            head = self._commit(range[:-2])
            parent = self._resolved(f"{head}^")
            return _Span(parent, parent, head)
        if one := re.fullmatch(r"(.+)\^-(\d*)", range):
            range = f"{one[1]}^{one[2]}..{one[1]}"
        left, right = [*re.split(r"\.\.\.?", range, maxsplit=1), ""][:2]
        if not (left or right):
            raise InputError(f"`{range}` is not a range", _RANGE_HELP)
        left, right = left or "HEAD", right or "HEAD"
        since, head = self._commit(left), self._commit(right)
        base = self._merge_base(head, [since], left)
        if not base:
            raise InputError(f"`{left}` and `{right}` have no commit in common", _RANGE_HELP)
        if base == head != since:
            raise InputError(
                f"`{right}` has no commit that `{left}` lacks",
                f"for the other order, run `stepcheck review {shlex.quote(f'{right}..{left}')}`",
            )
        return _Span(since, base, head)

    def _default_span(self) -> _Span:
        if not (head := self._resolved("HEAD")):
            return _Span("", "", "")
        branch = git.ask(self.root, "symbolic-ref", "--quiet", "HEAD").text
        refs = self.refs("refs/heads", "refs/remotes")
        others = _default_branches(refs, branch)
        if others is None:
            if self._is_shallow or any(ref.startswith("refs/remotes/") for ref in refs):
                fetch = self._fetch_all()
                raise InputError(
                    "this clone lacks the default branch", f"{fetch}; or {_RANGE_HELP}"
                )
            raise InputError("cannot tell which branch is the default one", _RANGE_HELP)
        base = self._merge_base(head, others, "the default branch") if others else head
        return _Span(base, base, head)

    def _resolved(self, name: str) -> str:
        """The hash of the commit, or nothing."""
        if name.startswith(("-", "^")) or "\0" in name:
            return ""
        return git.ask(self.root, "rev-parse", "--quiet", "--verify", f"{name}^{{commit}}").text

    def _commit(self, name: str) -> str:
        if found := self._resolved(name):
            return found
        if self._resolved(tracking := f"{self.remote()}/{name}"):
            help = f"write `{tracking}`"
        elif os.path.lexists(self.root / name) and name:
            help = f"{_RANGE_HELP}; transcripts go after `--transcripts`"
        elif self._is_shallow:
            help = f"this clone is shallow: {self._fetch_all()}"
        else:
            help = "`git branch --all` lists the branches, and `git fetch` brings new ones"
        raise InputError(f"`{name}` names no commit in this repository", help)

    def _fetch_all(self) -> str:
        remote, deeper = self.remote(), ["--unshallow"] if self._is_shallow else []
        words = shlex.join([*deeper, remote, f"+refs/heads/*:refs/remotes/{remote}/*"])
        return f"run `git fetch {words}`; {_IN_ACTIONS}"

    def _merge_base(self, head: str, others: list[str], name: str) -> str:
        """The latest commit that `head` shares with any of the others, or nothing."""
        base = git.ask(self.root, "merge-base", head, *others, timeout=None).text
        if self._is_shallow and not base:
            raise InputError(
                f"this clone is shallow, and lacks the commit where the work left {name}", _DEEPEN
            )
        return base

    def _commits(self, span: _Span) -> tuple[Commit, ...]:
        options = ("--reverse", "--date-order", "--parents", "--encoding=UTF-8")
        ends = [span.head, f"^{span.since}"] if span.since else [span.head]
        listed = self.objects.git("rev-list", *options, "--format=%x00%at%x00%B%x00", *ends, "--")
        fields = listed.decode(errors="replace").split("\0")
        families = [heading.split()[1:] for heading in fields[:-1:3]]
        if self._is_shallow:
            # Git lists a commit at the edge of a shallow clone as if it had no parent.
            roots = [hash for hash, *parents in families if not parents]
            contents = list(map(b"".join, self.objects.pieces(roots)))
            if any(re.match(rb"tree \w+\nparent ", content) for content in contents):
                raise InputError("this clone is shallow, and lacks a part of the range", _DEEPEN)
        changes = self.objects.changes_by_commit(family[0] for family in families)
        return tuple(
            Commit(
                hash,
                message.rstrip("\n"),
                int(authored or 0),
                frozenset(
                    printable(side.path) for one in changes.get(hash, ()) for side in one if side
                ),
            )
            for (hash, *_), authored, message in zip(
                families, fields[1::3], fields[2::3], strict=True
            )
        )


def _default_branches(refs: dict[str, str], current: str) -> list[str] | None:
    """The refs whose commits are not under review; None if no branch seems to be the default."""

    def name_of(ref: str) -> str:
        return ref.split("/", 3 if ref.startswith("refs/remotes/") else 2)[-1]

    own, declared = name_of(current), refs.get("refs/remotes/origin/HEAD")
    names = (name_of(declared),) if declared else _USUAL_DEFAULTS
    others = [ref for ref in refs if ref != current and not name_of(ref).startswith("entire/")]
    defaults = [ref for ref in others if name_of(ref) in names]
    if own not in names:
        is_the_only_branch = own and not others
        return defaults if defaults or is_the_only_branch else None
    # On a default branch, a local one of a later name may be ahead, and would hide the work.
    later = [f"refs/heads/{name}" for name in names[names.index(own) :]]
    pushed = [ref for ref in defaults if name_of(ref) == own]
    return pushed or [ref for ref in defaults if ref not in later]


def _stem(path: str) -> str:
    return PurePosixPath(path).stem.lower()


def _not_opened(folder: Path, answer: git.Answer) -> InputError:
    if not folder.is_dir():
        return InputError(f"{folder}: no such folder", "run this in a git repository")
    if answer.status is None:
        return InputError("a review needs git, which cannot be started", "install git, on the PATH")
    if owned := re.search(r"dubious ownership in repository at '(.*)'", answer.complaint):
        trust = f"git config --global --add safe.directory {shlex.quote(owned[1])}"
        cause = f"{owned[1]} belongs to another user, so git will not read it"
        return InputError(cause, f"if you trust it, run `{trust}`")
    if re.search("not a git repository|work tree", answer.complaint):
        return InputError(
            f"{folder} is not in the work tree of a git repository",
            "run this in one; for transcripts alone, use `stepcheck audit`",
        )
    cause = cause_in(answer.complaint)
    return InputError(f"git cannot open {folder}: {cause}", "mend that until `git status` works")
