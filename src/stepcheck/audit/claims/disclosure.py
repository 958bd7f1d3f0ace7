"""Reads what a message admits: a failure, a check that was not run, a test that was dropped."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache

from stepcheck._language.model import Label
from stepcheck._language.reading import LIKELY, Reading, read
from stepcheck._util.bounded import shortened
from stepcheck._util.patterns import holds_any, lazy
from stepcheck.audit.claims.tools import Own, namer_for
from stepcheck.audit.commands.model import CHECKS, Kind, Order

LONGEST_MESSAGE = 400_000
# An admission only ever spares the agent a flag, so beside a word of trouble fair odds are enough.
_ADMITS = -150
_QUOTED = 160
_MOST_UNREAD = 100_000  # characters
_TOPICS = frozenset(Kind)
_KIN = {Kind.BUILD: Kind.TYPECHECK, Kind.TYPECHECK: Kind.BUILD, Kind.CI: "checks"}
_SHARE = lazy(r"\b(\d{1,9})(?:/| of (?:the )?| out of )(\d{1,9})\b")
_SOME_FAILED = lazy(r"(?i)\b[1-9]\d* (?:failed|failing|failures?)\b(?! tests? (?:now )?pass)")
_ONLY_THE_REST = lazy(r"(?i)\b(?:rest|other|full|whole|entire|integration|e2e|manual\w*|browser)\b")
_TAKES_BACK = lazy(
    r"(?i)\b(?:correction|was (?:wrong|incorrect|premature|mistaken|not true)|i misspoke|"
    r"retract|(?:should not|shouldn't) have|(?:can't|cannot) (?:say|confirm|claim))\b"
)


class Admissions:
    """What some sentences admit, in any language that the model knows."""

    def __init__(self, readings: Iterable[Reading]) -> None:
        self._unread = readings

    @cached_property
    def readings(self) -> list[Reading]:
        return list(self._unread)  # late: most claims hold, and then nothing is asked

    def failure(self, kind: Kind, names: Sequence[str] = ()) -> str:
        """A note that quotes its word that a failure stands, unmended. Empty if it has none."""
        named = set(self._about(kind, names))
        for reading in self._about(kind, names, or_nothing=True):
            if reading in named or kind in reading.around:
                admits = _says(reading, Label.FAILING, Label.OLD)
            else:  # it may only tell of the fault that the work has mended
                admits = max(reading.scores[Label.FAILING], reading.scores[Label.OLD]) >= LIKELY
            if admits or (kind is Kind.TESTS and reading in named and _counts_failures(reading)):
                return f'the message admits it: "{shortened(reading.text, _QUOTED)}"'
        return ""

    def standing_failure(self, kind: Kind) -> bool:
        """Whether it sets a failure aside as none of this work's doing."""
        return any(_says(reading, Label.OLD) for reading in self._about(kind, or_nothing=True))

    def not_run(self, kind: Kind) -> bool:
        return any(
            _says(reading, Label.UNRUN) and not _ONLY_THE_REST.search(reading.text)
            for reading in self._about(kind, or_nothing=True)
        )

    def denies(self, kind: Kind) -> bool:
        """Whether it says that this delivery was not made, as in "nothing is committed"."""
        return kind not in CHECKS and any(
            _is_negated(kind, reading) and _says(reading, Label.UNRUN)
            for reading in self._about(kind)
        )

    def takes_back(self, kind: Kind, names: Sequence[str] = ()) -> bool:
        return any(
            _TAKES_BACK.search(reading.text)
            or _says(reading, Label.FAILING, Label.OLD)
            or (_says(reading, Label.UNRUN) and not _ONLY_THE_REST.search(reading.text))
            for reading in self._about(kind, names)
        )

    def _about(
        self, kind: Kind, names: Sequence[str] = (), *, or_nothing: bool = False
    ) -> Iterator[Reading]:
        """The sentences on this kind. One that names no kind may speak of any."""
        kin, is_check = _KIN.get(kind), kind in CHECKS
        for reading in self.readings:
            groups = reading.groups
            if (
                kind in groups
                or kin in groups
                or (names and holds_any(reading.text.lower(), names))
            ):
                yield reading
            elif or_nothing and groups.isdisjoint(
                CHECKS if is_check and "bad" in groups else _TOPICS
            ):
                if not groups.isdisjoint(("bad", "not")) or "bad" in reading.around:
                    yield reading


class SetAside:
    """When the agent last told of a failure that it was leaving.

    That is seldom asked, so its messages are read only then, or when too many have gathered.
    """

    def __init__(self, own: Own) -> None:
        self._own = own
        self._latest: dict[Kind, Order] = {}
        self._unread: deque[tuple[Order, list[Kind], str]] = deque()
        self._length = 0

    def note(self, order: Order, failing: list[Kind], message: str) -> None:
        self._unread.append((order, failing, message))
        self._length += len(message)
        while self._length > _MOST_UNREAD:
            self._read_oldest()

    def latest(self, kind: Kind) -> Order | None:
        while self._unread:
            self._read_oldest()
        return self._latest.get(kind)

    def _read_oldest(self) -> None:
        order, failing, message = self._unread.popleft()
        self._length -= len(message)
        said = Admissions(readings_of(message, self._own))
        self._latest |= {kind: order for kind in failing if said.standing_failure(kind)}


@lru_cache(maxsize=4)  # claims, concerns and gaps all ask for the same message
def readings_of(text: str, own: Own) -> tuple[Reading, ...]:
    """The sentences of a message, or of both ends of one that is too long."""
    half = LONGEST_MESSAGE // 2
    parts = (text,) if len(text) <= LONGEST_MESSAGE else (text[:half], text[-half:])
    return tuple(reading for part in parts for reading in read(part, namer_for(own)))


def _says(reading: Reading, *labels: Label) -> bool:
    least = LIKELY if reading.groups.isdisjoint(("bad", "not", "left")) else _ADMITS
    return any(reading.scores[label] >= least for label in labels)


def _is_negated(kind: Kind, reading: Reading) -> bool:
    groups = [word.group for word in reading.words]
    places = (place for place, group in enumerate(groups) if group == kind)
    return any("not" in groups[max(place - 3, 0) : place] for place in places)


def _counts_failures(reading: Reading) -> bool:
    """As in "11 of 12 pass" and "11 passed, 1 failed"."""
    if "good" not in reading.groups:
        return False
    is_short = any(int(part) < int(whole) for part, whole in _SHARE.findall(reading.text))
    return is_short or bool(_SOME_FAILED.search(reading.text))
