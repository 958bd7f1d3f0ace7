"""Folds a recording's events, with a new fold wherever another session starts in it."""

from collections import Counter
from collections.abc import Callable, Iterable
from copy import deepcopy

from msgspec.structs import replace

from stepcheck.audit.copies import traced
from stepcheck.audit.events import Event, Session, as_seen
from stepcheck.audit.findings import Transcript
from stepcheck.audit.fold import Fold
from stepcheck.audit.readers.format import Format, Recording
from stepcheck.audit.rules import Rules
from stepcheck.audit.understanding import Part

Folding = Callable[[Transcript, Rules], Fold]
"""Makes the fold for one session."""


def label(transcript: Transcript, recording: Recording, known: Format) -> None:
    """Says where the findings come from."""
    transcript.format, transcript.name = known.name, recording.name
    transcript.agent = recording.agent or known.agent or known.name
    transcript.cannot_show = tuple(sorted(known.missing | recording.missing))
    transcript.has_lines = known.has_lines


class Sessions:
    """The sessions of one recording so far. With a plain `Fold`, it can be stored and resumed."""

    def __init__(
        self, recording: Recording, known: Format, path: str, rules: Rules, folding: Folding = Fold
    ) -> None:
        self._blank = Transcript(path, known.name)
        label(self._blank, recording, known)
        self._missing, self._rules, self._folding = (
            known.missing | recording.missing,
            rules,
            folding,
        )
        self.transcripts: list[Transcript] = []
        self.parts: Counter[Part] = Counter()
        """What was read of the sessions that have ended."""
        self._begin()

    def feed(self, events: Iterable[Event]) -> None:
        events = iter(as_seen(events, self._missing) if self._missing else events)
        while fresh := self._fed(events):
            self.finish()
            self._begin()
            self._fed([replace(fresh, fresh=False)])

    def finish(self) -> None:
        """Ends the latest session."""
        transcript = self._fold.finish()
        if self._excerpts:
            self._excerpts.add_to(transcript)
        self.parts += self._fold.tally.parts

    def _fed(self, events: Iterable[Event]) -> Session | None:
        events = traced(events, self.transcripts[-1].trail)
        return self._fold.feed(self._excerpts.watching(events) if self._excerpts else events)

    def _begin(self) -> None:
        self.transcripts.append(deepcopy(self._blank))
        self._fold, self._excerpts = self._folding(self.transcripts[-1], self._rules), None
        if self._rules.timeline:
            from stepcheck.audit.excerpts import Excerpts

            self._excerpts = Excerpts()
