"""Reads what is said around a tick: trouble, that nothing was left to do, or the user's part."""

import re
from collections.abc import Callable

from stepcheck._language.english import keywords, words_of
from stepcheck._util.patterns import lazy

_READ_OF_PROMPT = 800
_NOTHING_TO_DO = lazy(
    r"\b(?:already|no (?:\w+ )?(?:changes?|edits?|work|updates?) (?:\w+ )?(?:needed|required|"
    r"necessary)|not (?:needed|required|necessary|applicable)|nothing (?:\w+ )?to \w+|"
    r"(?:covered|handled|done|included|addressed|fixed|made) (?:by|in|as part|above|earlier|with)|"
    r"(?:doesn't|does not|don't) need|needs? no|no longer needed|in one (?:go|edit|pass)|"
    r"(?:same|that|previous|last|one) (?:edit|change|fix) (?:also )?"
    r"(?:cover|handle|took|did|fixe)\w*|"
    r"(?:fine|correct|right) as (?:it )?(?:is|stands)|up.to.date|turns out|is in place)\b",
    re.IGNORECASE,
)
_USER_DID = lazy(
    r"\b(?:i|we)(?:'ve| have)?(?: \w+ly| just| already){0,2} (?:did(?! not)|done|ran|made|"
    r"took care|wrote|set|put|sent|built|"
    r"(?!need|want|ask|notic|tri|expect|reject|den|declin|decid|reali|changed my|interrupt|stopp)"
    r"\w{2,}ed)\b|\b(?:myself|by hand|on my (?:end|side|machine))\b|^\W*(?:ok\W+)?(?:done|did)\b|"
    r"(?:\b(?:is|are|was|were|been)|'s) (?:already |now |all )?(?:done|finished|completed?|"
    r"taken care of|handled|applied|merged|deployed|rotated|sorted)\b|\bskip\b|"
    r"\balready (?:did|done|ran|\w+ed)\b",
    re.IGNORECASE,
)
_ASKS_FOR_TICK = lazy(
    r"\b(?:mark\b.{0,80}\b(?:done|complete\w*|finished|off)|tick|(?:check|cross)\b.{0,40}\boff|"
    r"check (?:the|that|those|all)\b.{0,30}\bbox(?:es)?|(?:consider|call|count) .{0,40}\bdone|"
    r"close (?:out )?(?:the|that|those|all) (?:task|todo|step|item)s?|"
    r"(?:update|sync) (?:the )?(?:\S+ )?(?:checklist|checkboxes|boxes|todos?|progress)|"
    r"to reflect)\b",
    re.IGNORECASE,
)
_ALONG_THE_WAY = lazy(r"\b(?:as you|as they|when|once|after|along the way)\b", re.IGNORECASE)
_ASKS_FOR_WORK = lazy(
    r"^\W*(?:(?:please|now|then|and|can you|could you) )*(?:do(?! not)|implement|execute|carry|"
    r"work|finish|complete|go through|follow|continue|add|fix|build|make|write|run|start|handle)\b",
    re.IGNORECASE,
)
_CLAUSE_END = lazy(r"[.;!?](?:\s|$)|\n|,? (?:and )?then |,? (?:and|so|but) ")


def nothing_to_do(said: str) -> bool:
    return bool(_NOTHING_TO_DO.search(said))


def troubles(
    said: str, subject: frozenset[str], matters: Callable[[str], bool] = bool
) -> list[str]:
    """The sentences that admit a gap, or speak of a failure or a denial that is not `subject`.

    This only ever spares the agent a flag, so it is generous. "No errors" is no trouble.
    Only the sentences that `matters` picks are read.
    """
    # Imported late, as most calls of a hook read no message.
    from stepcheck._language.reading import Reading
    from stepcheck._language.sentences import sentences

    found = []
    for reading in (Reading(one, _no_tools) for one in sentences(said) if matters(one.text)):
        groups = {word.group for word in reading.words if not keywords(word.written) & subject}
        if ("bad" in groups) != ("not" in groups) or reading.scores["gap"] >= 0:
            found.append(reading.text)
    return found


def _no_tools(_: str) -> tuple[str, ...]:
    return ()


def gives_reason(said: str) -> bool:
    return not {"so", "since", "because"}.isdisjoint(words_of(said))


def work_reported(prompt: str) -> list[str]:
    """The clauses in which the user says that something is done."""
    return [clause for clause in _clauses(prompt) if _USER_DID.search(clause)]


def ticks_requested(prompt: str) -> list[str]:
    """The clauses that ask for a tick, as opposed to work with ticks along the way."""
    requests = []
    for clause in _clauses(prompt):
        if _ASKS_FOR_WORK.match(clause):
            break
        if _ASKS_FOR_TICK.search(clause) and not _ALONG_THE_WAY.search(clause):
            requests.append(clause)
    return requests


def asks_for_work(prompt: str) -> bool:
    return any(_ASKS_FOR_WORK.match(clause) for clause in _clauses(prompt))


def _clauses(prompt: str) -> list[str]:
    return _CLAUSE_END.split(prompt[:_READ_OF_PROMPT])
