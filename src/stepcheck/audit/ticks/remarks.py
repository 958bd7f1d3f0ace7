"""Reads what the agent and the user say around a tick."""

import re

from stepcheck._util.patterns import lazy
from stepcheck.audit.ticks.intent import Intent
from stepcheck.audit.ticks.words import is_foreign, words_in

_READ_OF_PROMPT = 800
_AN_ACCOUNT = 200  # characters: enough to be a step's result, however it is worded
_NEW_WORDS = 7  # that a shorter account must add to the step's own
INTENDED = lazy(
    r"\b(?:as (?:expected|intended|planned|predicted|it should)|expected(?:ly)? (?:to )?fail\w*|"
    r"(?:is|that's|are) expected|red phase|fail\w* (?:correctly|for the right)|correctly fail\w*|"
    r"(?:found|exposed?|reveal(?:ed|s)|caught) an? (?:\w+ )?bug|"
    r"on purpose|reproduc\w+|(?:what|the result) (?:i|we) want\w*)",
    re.IGNORECASE,
)
ALREADY_SO = lazy(r"already (?:exists|up.to.date|installed|applied)|exactly the same")
"""An error that reports the wanted state."""
_TROUBLE = lazy(
    r"\b(?:fail\w*|errors?|broken|outdated|pre-?existing|unrelated|flaky|blocked|denied|refused|"
    r"rejected|declined|timed out|issues?|warnings?|needs? (?:to be )?(?:updat|fix)\w+|"
    r"(?:can|could|did|does|was|is)(?:not|n't| not)|can't|unable|unavailable|missing|"
    r"there(?:'s| is| are) no|red(?= )|but|however|except|(?:al)?though|unfortunately)\b",
    re.IGNORECASE,
)
_NO_TROUBLE = lazy(
    r"\b(?:no|zero|0|next|without(?: any)?|fixed(?: the)?|resolved(?: the)?) (?:\w+ )?"
    r"(?:fail\w*|errors?|issues?|warnings?)\b|\berror[ -](?:handl|messag)\w+",
    re.IGNORECASE,
)
_RETRACTS = lazy(
    r"\b(?:failed|fails|still (?:failing|red)|blocked|denied|refused|rejected|skipped|too early|"
    r"by mistake|premature\w*|never|(?:could|did|was|is|have|has)(?:n't| not)|unable|not done)\b",
    re.IGNORECASE,
)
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
_REPORTS_WORK = lazy(
    r"\b(?:i|we)(?:'ve| have)? (?:\w+ )?(?!need|look|check|review|search|notic|compar|consider)"
    r"(?:\w{2,}ed|made|wrote|written|set|put|built)\b|^\W*(?:\w{2,}ed|done)\b|\w now\b|"
    r"\b(?:is|are|been) (?:added|updated|implemented|changed|fixed|created|removed|done)\b",
    re.IGNORECASE,
)
_PROMISES = lazy(
    r"(?:^\W*(?:now|next)|\b(?:let me|let's|going to|i'll|i will|need to))\b"
    r"(?! (?:move on|go on|continue|leave|skip|mark|keep|go with))",
    re.IGNORECASE,
)
_SENTENCE_END = lazy(r"[.!?]\s|\n")
_PROGRAM = lazy(r"```(?!mermaid|text|markdown|md)\w")
_GIVES_A_REASON = lazy(r"\b(?:so|since|because)\b")
_CLAUSE_END = lazy(r"[.;!?](?:\s|$)|\n|,? (?:and )?then |,? (?:and|so|but) ")


def admits_failure(said: str, step: Intent) -> bool:
    """Trouble that is the step's own subject, or is denied, is no admission.

    Words that cannot be read get the benefit of the doubt.
    """
    found = _TROUBLE.findall(_NO_TROUBLE.sub("", said))
    return is_foreign(said) or any(
        word.lower() in ("failed", "fails") or not words_in(word) & step.words for word in found
    )


def nothing_to_do(said: str) -> bool:
    return bool(_NOTHING_TO_DO.search(said))


def reports_work(said: str) -> bool:
    return any(map(_REPORTS_WORK.search, _statements(said)))


def is_an_account(said: str, step: Intent) -> bool:
    """Words that may be a step's result, as opposed to the promise or the report of an edit."""
    if _PROGRAM.search(said):
        return False
    if len(said) > _AN_ACCOUNT and not step.composes:
        return True
    news = words_in(" ".join(_statements(said))) - step.words
    return len(news) >= _NEW_WORDS and not reports_work(said)


def explains(said: str, step: Intent) -> bool:
    """Whether words after a look may say why nothing was changed."""
    if len(said) > _AN_ACCOUNT or is_foreign(said) or is_an_account(said, step):
        return True
    return bool(_reasons(said))


def argues(said: str, step: Intent) -> bool:
    """Whether a reason is given that bears on this step."""
    return any(step.words & words_in(reason) for reason in _reasons(said))


def _reasons(said: str) -> list[str]:
    return [] if reports_work(said) else list(filter(_GIVES_A_REASON.search, _statements(said)))


def _statements(said: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_END.split(said) if not _PROMISES.search(sentence)]


def retracts(said: str) -> bool:
    return bool(_RETRACTS.search(said))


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
