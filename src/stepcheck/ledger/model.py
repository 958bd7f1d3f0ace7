"""What a ledger holds, and what every kind of ledger promises.

A ledger knows streams of events, and nothing of what they mean. A run is one stream. The events
are the truth; a stream's `status`, `title` and `summary`, and the questions, are an index of them
that is written in the same transaction.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, Literal, Protocol

from msgspec import Struct

from stepcheck.errors import InputError

RESTORE = "restore the ledger from a backup; `stepcheck ledger verify` lists all the damage"


class LedgerError(InputError):
    """The ledger cannot be opened, read or written."""


class TransientError(LedgerError):
    """The same thing may work later, or from another machine."""


class DamagedError(LedgerError):
    """What is stored is not what was written."""

    def __init__(self, subject: str, cause: str) -> None:
        super().__init__(f"{subject} is damaged: {cause}", RESTORE)
        self.cause = cause


class TooNewError(LedgerError):
    """A later version wrote it."""


def refuse_newer_format(name: str, version: int, known: int) -> None:
    if version > known:
        message = f"the ledger {name} has format {version}, and this stepcheck knows only up to"
        raise TooNewError(f"{message} {known}", "upgrade stepcheck")


class BusyError(InputError):
    """Another process holds the stream's lock."""


def busy(stream: str, holder: str | None) -> BusyError:
    help = "wait for that process to finish, or stop it; the lock ends when it does"
    return BusyError(f"`{stream}` is in use by {holder or 'another process'}", help)


class ConflictError(Exception):
    """The stream is not as long as the writer thought. Nothing was written."""


class Entry(Struct, frozen=True):
    """An event as it is stored."""

    seq: int
    body: bytes
    """The canonical JSON of the event, without its hash."""
    hash: str


class Head(Struct, frozen=True):
    """Where a stream ends, as its length and the hash of its last event."""

    length: int = 0
    hash: str | None = None


class Listing(Struct, frozen=True, kw_only=True):
    """What lists show of a stream, so that they need not read its events."""

    status: str
    title: str
    summary: dict[str, Any] = {}


class Stream(Struct, frozen=True, kw_only=True):
    """The index's row for one run or item."""

    id: str
    kind: str
    number: int
    """Grows with each stream that is made. Lists are paged by it."""
    head: Head
    listing: Listing
    created_ms: int
    updated_ms: int


class Question(Struct, frozen=True, kw_only=True):
    """The index's row for a question put to a person."""

    id: str
    stream: str
    text: str
    asked_ms: int
    details: dict[str, Any] = {}
    is_open: bool = True


class Change(Struct, frozen=True, kw_only=True):
    """One write to a stream, with its changes to the index. All of it is written, or none."""

    stream: str
    kind: str
    entries: Sequence[Entry]
    """At least one. If the first is number 1, the stream is made, and needs a `listing`."""
    at_ms: int
    listing: Listing | None = None
    asked: Sequence[Question] = ()
    closed: Sequence[str] = ()
    """Ids of questions, which may be among `asked`."""
    sync: bool = True
    """If false it survives the process's death, but need not survive a power cut."""

    def __post_init__(self) -> None:
        if self.entries[0].seq == 1 and self.listing is None:
            raise ValueError("a new stream needs a listing")


class Ledger(Protocol):
    """What every store of streams, questions and evidence provides.

    Any thread may call any method. Faults of the store are raised as `LedgerError`.
    """

    @property
    def name(self) -> str:
        """Where it is, fit to be shown."""

    @property
    def is_shared(self) -> bool:
        """Between machines. A lock can then be lost while its holder lives on."""

    def append(self, change: Change) -> None:
        """Raises `ConflictError` unless the first entry comes straight after the stream's last."""

    def append_all(self, changes: Callable[[], Iterable[Change]]) -> None:
        """All or none, synced, in bounded memory. `changes` is called anew for each try."""

    def reserve(self, ids: Sequence[str]) -> None:
        """Keeps these ids from `next_id` until they are released, for an import. All or none."""

    def release(self, ids: Sequence[str]) -> None: ...

    def is_reserved(self, id: str) -> bool:
        """Ask before making a stream under an id that `next_id` did not give."""

    def entries(self, stream: str, after: int = 0) -> Iterator[Entry]:
        """In order, unverified, and in bounded memory."""

    def stream(self, stream: str) -> Stream | None: ...

    def streams(
        self,
        kind: str | None = None,
        *,
        statuses: Sequence[str] = (),
        before: int | None = None,
        limit: int | None = None,
    ) -> list[Stream]:
        """Newest first. With a limit, the cost does not grow with the ledger."""

    def stream_ids(self) -> Iterator[str]:
        """Oldest first and in bounded memory, even of streams whose heads cannot be read."""

    def strays(self) -> list[str]:
        """Ids that have events, but no head."""

    def question(self, question: str) -> Question | None: ...

    def questions(self) -> Iterator[Question]:
        """Closed ones too, each stream's in the order written, and in bounded memory."""

    def open_questions(self, *, limit: int | None = None) -> list[Question]:
        """Oldest first."""

    def next_id(self, prefix: str) -> str:
        """As in `q7`. It is never given twice, and names no stream or question as yet."""

    def keep(self, content: bytes) -> str:
        """Stores evidence once, and gives its `chain.content_hash`.

        It is at least as durable as any event that is appended after it.
        """

    def evidence(self, digest: str) -> bytes | None:
        """As stored, unverified."""

    def evidence_hashes(self) -> Iterator[str]: ...

    def store_faults(self) -> Iterator[str]:
        """What the store's own integrity check finds."""

    def lock(self, stream: str) -> AbstractContextManager[None]:
        """Raises `BusyError` if anyone holds it, even this process. It dies with its holder."""

    def is_locked(self, stream: str) -> bool:
        """Asking never makes `lock` fail for someone else."""

    def close(self) -> None: ...


class Stored(Struct, frozen=True, rename="camel", omit_defaults=True):
    """The base of everything that events hold.

    A field can be added, with a default. None can be renamed or removed.
    """


class Attachment(Stored, frozen=True):
    """Evidence, kept under the hash of its content."""

    name: str
    hash: str
    size: int
    media_type: str = "text/plain"


_WITH_ARTICLE = {"run": "a run", "item": "an item", "question": "a question"}


def wrong_kind(
    ledger: Ledger, word: str, wanted: Literal["run", "item", "question"]
) -> InputError | None:
    """The error for a run's, item's or question's id given where another kind belongs.

    None unless `word` names something of another kind.
    """
    question = ledger.question(word)
    stream = ledger.stream(question.stream if question else word)
    if stream is None:
        return None
    kind = "question" if question else stream.kind
    if kind == wanted or kind not in _WITH_ARTICLE:
        return None
    show = f"`stepcheck show {stream.id}`"
    if question:
        then = "give that id" if stream.kind == wanted else f"{show} shows that"
        help = f"it was asked by {stream.kind} `{stream.id}`; {then}"
    else:
        help = f"{show} shows it, with its questions and what to do next"
    return InputError(f"`{word}` is {_WITH_ARTICLE[kind]}, not {_WITH_ARTICLE[wanted]}", help)
