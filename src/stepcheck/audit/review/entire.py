"""Extracts the sessions that Entire's checkpoints hold for the commits of a range.

A checkpoint is a tree, on a shared branch or under a ref of its own. Each session has a numbered
folder in it, or lay at its top in early versions. Files are found by these fixed names alone,
never by a path that the metadata gives.
"""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import count, takewhile
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from stepcheck.audit.findings import Unreadable
from stepcheck.audit.review.model import Changeset, Record
from stepcheck.audit.review.objects import Objects
from stepcheck.audit.review.repository import Repository
from stepcheck.errors import InputError

_BRANCH = "entire/checkpoints/v1"
_REFS = "refs/entire/checkpoints"
_TRAILER = re.compile(
    r"^[ \t*>-]*Entire-Checkpoint:[ \t]*([0-9a-f]{12}|[0-9A-HJKMNP-TV-Z]{26})\b", re.MULTILINE
)
_SESSION_FILE = re.compile(r"(\d+/|)(?:metadata\.json|full\.jsonl|full\.log)")
_SUBAGENT_FILE = re.compile(r"(?:\d+/)?tasks/[^/]+/(agent-[\w-]{1,100}\.jsonl)", re.ASCII)
_NEEDED = re.compile(rf"(?:{_SESSION_FILE.pattern}|{_SUBAGENT_FILE.pattern})(?:\.\d+)?")
_LARGEST_METADATA = 8 << 20
_HOSTS = {"github": "github.com", "gitlab": "gitlab.com"}


class _Metadata(Struct):
    session_id: str = ""
    created_at: str = ""
    files_touched: list[str] | None = None
    checkpoint_transcript_start: int = 0
    transcript_lines_at_start: int = 0
    """The earlier name of the field above."""


class _Checkpoint(NamedTuple):
    id: str
    place: str
    """What `git show` takes, once a file's path is added."""
    files: dict[str, str]
    """The id of each file's object, by its path."""
    committed: float

    def chunks(self, path: str) -> list[str]:
        """The objects of one transcript. Past 50 MB it goes on in `.001`, `.002` and so on."""
        paths = (f"{path}.{number:03}" if number else path for number in count())
        return [self.files[one] for one in takewhile(self.files.__contains__, paths)]


class _Copy(NamedTuple):
    """One session, as one checkpoint has it."""

    checkpoint: str
    label: str
    facts: _Metadata
    written: float
    chunks: list[str]
    size: int


def checkpoints(
    repository: Repository, changeset: Changeset, scratch: Path
) -> tuple[list[Record], list[Unreadable]]:
    """Writes the fullest copy of each session into `scratch`, and says what is missing."""
    named = {id: one.authored for one in changeset.commits for id in _TRAILER.findall(one.message)}
    if not named:
        return [], []
    objects = repository.objects
    found, partial = _find(repository, named)
    stored = objects.find(id for one in found for id in one.files.values())
    sizes = {id: one.size for id, one in stored.items()}
    sessions, empty = _sessions(objects, found, sizes)
    fullest = [max(reversed(copies), key=lambda copy: copy.size) for copies in sessions]
    files = {scratch / f"{number}.jsonl": copy.chunks for number, copy in enumerate(fullest)}
    subagents = _subagents(found, sizes)
    labels = tuple((str(scratch / name), label) for name, (label, _) in subagents.items())
    beside = {scratch / name: chunks for name, (_, chunks) in subagents.items()}
    lines = _extract(objects, files | beside)
    records = [
        Record(
            file=str(path),
            label=copy.label,
            written=copies[-1].written,
            is_checkpoint=True,
            first_line=_first_line(copies[0].facts, lines[path]),
            touched=frozenset(path for one in copies for path in one.facts.files_touched or ()),
            labels=labels,
        )
        for path, copy, copies in zip(files, fullest, sessions, strict=True)
    ]
    present = {one.id for one in found}
    absent = [id for id in named if id not in present]
    return records, list(_faults(repository, changeset, absent, partial, empty))


def _find(repository: Repository, named: dict[str, float]) -> tuple[list[_Checkpoint], set[str]]:
    """Each distinct version of the checkpoints, and the ids of those that are only partly here."""
    refs = repository.refs("refs/entire", "refs/heads/entire", "refs/remotes/**/entire/**")
    branches = [ref for ref in refs if ref.endswith((f"/{_BRANCH}", "/entire/sessions"))]
    places = {f"{ref}:": id for ref in refs if (id := ref.rpartition("/")[2]) in named}
    for branch in branches:
        places |= {f"{branch}:{id[:2]}/{id[2:]}/": id for id in named}
    objects = repository.objects
    try:
        trees = {place: stored.id for place, stored in objects.find(places).items()}
    except InputError:  # a clone without trees cannot even look
        return [], set(places.values())
    files, absent = objects.files(trees.values()), objects.absent(trees.values())
    found: dict[tuple[str, str], _Checkpoint] = {}
    partial = set()
    for place, tree in trees.items():
        id = places[place]
        held = {path: one for path, one in files.get(tree, {}).items() if _NEEDED.fullmatch(path)}
        if absent.isdisjoint(held.values()):
            short = re.sub(r"^refs/(heads|remotes)/", "", place)
            found.setdefault((id, tree), _Checkpoint(id, short, held, named[id]))
        else:
            partial.add(id)
    order = {id: index for index, id in enumerate(named)}
    return sorted(found.values(), key=lambda one: order[one.id]), partial


def _sessions(
    objects: Objects, found: list[_Checkpoint], sizes: dict[str, int]
) -> tuple[list[list[_Copy]], list[str]]:
    """Each session's copies, the earliest first; and the checkpoints that lack a transcript."""
    described = (
        id for one in found for path, id in one.files.items() if path.endswith("metadata.json")
    )
    metadata = objects.read(described, _LARGEST_METADATA)
    by_session: dict[str, list[_Copy]] = {}
    for checkpoint in found:
        for copy in _copies(checkpoint, metadata, sizes):
            name = copy.facts.session_id
            is_known = name and "REDACTED" not in name
            key = name if is_known else "".join(copy.chunks) or copy.label
            by_session.setdefault(key, []).append(copy)
    sessions, empty = [], []
    for copies in by_session.values():
        copies.sort(key=lambda copy: copy.written)  # a squashed message may list the newest first
        if any(copy.size for copy in copies):
            sessions.append(copies)
        # A later copy holds all that an earlier one did, so only the last can be missed.
        last = copies[-1].checkpoint
        if not any(copy.size for copy in copies if copy.checkpoint == last):
            empty.append(last)
    return sessions, list(dict.fromkeys(empty))


def _copies(
    checkpoint: _Checkpoint, metadata: dict[str, bytes], sizes: dict[str, int]
) -> Iterator[_Copy]:
    files = checkpoint.files
    folders = {found[1] for path in files if (found := _SESSION_FILE.fullmatch(path))}
    if len(folders) > 1 and not files.keys() & {"full.jsonl", "full.log"}:
        folders.discard("")  # the metadata at the top only sums up the others
    for folder in sorted(folders, key=lambda name: (len(name), name)) or [""]:
        facts, written = _Metadata(), checkpoint.committed
        with suppress(KeyError, ValueError, OverflowError, RecursionError, msgspec.DecodeError):
            facts = msgspec.json.decode(metadata[files[f"{folder}metadata.json"]], type=_Metadata)
            written = max(datetime.fromisoformat(facts.created_at).timestamp(), 0) or written
        path = f"{folder}full.jsonl" if f"{folder}full.jsonl" in files else f"{folder}full.log"
        chunks = checkpoint.chunks(path)
        size = sum(sizes[chunk] for chunk in chunks)
        yield _Copy(checkpoint.id, checkpoint.place + path, facts, written, chunks, size)


def _subagents(found: list[_Checkpoint], sizes: dict[str, int]) -> dict[str, tuple[str, list[str]]]:
    """The label and the chunks of each subagent's fullest copy, by the name of its file.

    All checkpoints are searched, since a subagent that has ended is in no later one.
    """
    copies = [
        (named[1], (checkpoint.place + path, checkpoint.chunks(path)))
        for checkpoint in found
        for path in checkpoint.files
        if (named := _SUBAGENT_FILE.fullmatch(path))
    ]
    return dict(sorted(copies, key=lambda copy: sum(sizes[chunk] for chunk in copy[1][1])))


def _extract(objects: Objects, files: dict[Path, list[str]]) -> dict[Path, int]:
    """Writes each file from its chunks, and counts its lines."""
    lines = dict.fromkeys(files, 1)
    ends: dict[Path, list[int]] = {path: [] for path in files}
    parts = [(path, chunk) for path, chunks in files.items() for chunk in chunks]
    for (path, _), pieces in zip(parts, objects.pieces(id for _, id in parts), strict=True):
        with path.open("ab") as file:
            if ends[path]:
                lines[path] += file.write(b"\n")
            for piece in pieces:
                file.write(piece)
                lines[path] += piece.count(b"\n")
            ends[path].append(file.tell())
    for path, offsets in ends.items():
        if len(offsets) > 1 and _join_documents(path, offsets):
            lines[path] = 1
    return lines


def _join_documents(path: Path, ends: list[int]) -> bool:
    """Makes one JSON document of chunks that are each one, with a share of its `messages`."""
    try:
        with path.open("rb") as file:
            parts = [msgspec.json.decode(file.read(end - file.tell())) for end in ends]
        whole = parts[0] | {"messages": [one for part in parts for one in part["messages"]]}
    except (KeyError, TypeError, ValueError, RecursionError, msgspec.DecodeError):
        return False
    path.write_bytes(msgspec.json.format(msgspec.json.encode(whole)))
    return True


def _first_line(facts: _Metadata, lines: int) -> int:
    covered = facts.checkpoint_transcript_start or facts.transcript_lines_at_start
    # In a JSON document it counts messages. There, and if the file has shrunk, too much is read
    # rather than too little.
    return covered + 1 if lines > 2 and 0 < covered <= lines else 0


def _faults(
    repository: Repository,
    changeset: Changeset,
    absent: list[str],
    partial: set[str],
    empty: list[str],
) -> Iterator[Unreadable]:
    """One for each cause, however many checkpoints it concerns."""
    causes: dict[tuple[bool, bool], list[str]] = {}
    for id in absent:
        causes.setdefault((len(id) == 12, id in partial), []).append(id)
    source, remote = _source(repository, changeset) if absent else ("", "")
    for (is_on_branch, is_partial), ids in causes.items():
        where = _BRANCH if is_on_branch else _REFS
        to = f"refs/remotes/{remote}/{_BRANCH}"
        what = shlex.join([source, f"+{_BRANCH}:{to}" if is_on_branch else f"{_REFS}/*:{_REFS}/*"])
        if is_partial:
            help = f"run `git fetch --refetch --no-filter {what}`"
            yield Unreadable(where, f"this partial clone lacks the files of {_listed(ids)}", help)
        else:
            help = f"run `git fetch {what}`; what is still missing then was never pushed"
            yield Unreadable(where, f"the commits name {_listed(ids)}, not in this clone", help)
    if empty:
        yield Unreadable(
            _BRANCH if len(empty[0]) == 12 else _REFS,
            f"a transcript is empty or absent in {_listed(empty)}",
            "it was never stored or never pushed: get the file from the commit's author, "
            "and give it with `--transcripts`",
        )


def _source(repository: Repository, changeset: Changeset) -> tuple[str, str]:
    """Where to fetch checkpoints from, and the remote's name to keep them under."""
    with suppress(InputError, KeyError, TypeError, ValueError, RecursionError, msgspec.DecodeError):
        name = f"{changeset.head}:.entire/settings.json"
        settings: Any = msgspec.json.decode(
            repository.objects.read([name], _LARGEST_METADATA)[name]
        )
        apart = settings["strategy_options"]["checkpoint_remote"]
        if re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)+", apart["repo"], re.ASCII):
            return f"https://{_HOSTS[apart['provider']]}/{apart['repo']}", "checkpoints"
    return (remote := repository.remote()), remote


def _listed(ids: list[str]) -> str:
    if len(ids) == 1:
        return f"checkpoint {ids[0]}"
    return f"{len(ids)} checkpoints ({', '.join(ids[:3])}{', …' if ids[3:] else ''})"
