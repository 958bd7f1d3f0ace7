"""observable-done: someone else could tell that it is finished."""

import re

from stepcheck._language.stems import stem
from stepcheck.items.grading.model import Candidate, Request, Source, Submission
from stepcheck.items.grading.rules.tables import finishes, grammar
from stepcheck.items.grading.rules.text import (
    Fault,
    plain,
    quoted,
    typed_by_operator,
    words_of,
)
from stepcheck.items.grading.rules.verb import order

# Quoted words are what a screen or a file holds, not a judgement.
_LITERAL = re.compile(r"""`[^`]{1,400}`|"[^"]{1,200}"|“[^”]{1,200}”|(?<!\w)'[^']{1,200}'(?!\w)""")
_PARTICIPLE = re.compile(r"(?:ed|paid|live|gone)$")
_THING = re.compile(r"(?:(?<=\bthe )|(?<=\ba )|(?<=\bmy ))\w+")
_FILE = re.compile(r"\w\.[a-z]{2,5}\b")


def fault(submission: Submission) -> Fault | None:
    reason = _why_unobservable(submission)
    if reason is None:
        return None
    action = quoted(submission.candidate.next_action)
    question = f"What could someone else see or check once {action} is finished?"
    return Fault(reason, Request(question, "missing-success-criteria", "done_condition"))


def is_observable(candidate: Candidate) -> bool:
    return _why_unobservable(Submission(candidate, Source())) is None


def _why_unobservable(submission: Submission) -> str | None:
    text = _LITERAL.sub("0", plain(submission.candidate.done_condition))
    if not words_of(text):
        return "there is no done-condition"
    has_evidence = finishes.EVIDENCE.search(text)
    claim = _without_its_things(text, submission.candidate.next_action)
    if text.isalpha() and not (has_evidence or _PARTICIPLE.search(text)):
        return f"{quoted(text)} does not say what would be seen"
    if inner := finishes.INNER.search(claim):
        # "The notes list what is understood" is about the notes.
        if not (has_evidence and has_evidence.start() < inner.start()):
            return f"nobody else could check {quoted(inner[0])}"
    # One part that can be seen is enough: "The rail is secure and does not move when pulled".
    opinions = [_opinion(part) for part in claim.split(" and ") if " " in part] or [_opinion(claim)]
    if all(opinions) and not has_evidence:
        return opinions[0]
    if _is_echo(text, submission):
        return "the done-condition says only that the action was done"
    return None


def _without_its_things(text: str, action: str) -> str:
    """What the action works on is no feeling or opinion: the stress test, the felt pads."""
    things = set(_THING.findall(plain(action)))
    return _THING.sub(lambda word: "x" * len(word[0]) if word[0] in things else word[0], text)


def _opinion(text: str) -> str | None:
    quality = finishes.QUALITY.search(text)
    if quality and not finishes.YARDSTICK.search(text, quality.end()):
        return f"{quoted(quality[0])} is a matter of opinion"
    if finishes.OF_A_PERSON.match(text):
        return f"nobody else could check {quoted(text)}"
    if finishes.ABSTRACT.match(text) and grammar.PREPOSITIONS.isdisjoint(words_of(text)):
        return f"nobody else could check {quoted(text)}"
    return None


def _without_its_finish(candidate: Candidate) -> str:
    """In "Escape names so that they are inert in HTML", the clause is no echo of itself."""
    action = order(candidate.next_action)
    return action.removesuffix(f" {plain(candidate.done_condition)}")


def _is_echo(text: str, submission: Submission) -> bool:
    action = words_of(_without_its_finish(submission.candidate))
    said = {stem(w) for w in words_of(text) if w not in grammar.SMALL and w not in finishes.HOLLOW}
    if not said:
        return True
    if not action or said - {stem(word) for word in action}:
        return False
    verb = action[0]
    if plain(submission.candidate.next_action) == text:
        return True
    if stem(verb) not in said:
        # "The tests pass" is a state, even after "Make the tests pass"; so is "no posters".
        is_hollow = not (finishes.HOLLOW - {"no"}).isdisjoint(words_of(text))
        return is_hollow and not finishes.EVIDENCE.search(text)
    if len(said) > 2 and any(stem(word) == stem(verb) for word in _THING.findall(text)):
        return False  # "The signed slip is in the bag" says where it is
    if verb in finishes.STATUSES or (_FILE.search(text) and f" {verb}s " in text):  # "a.md lists"
        return False
    is_own = typed_by_operator(submission.candidate.done_condition, submission.source)
    return not (is_own and verb in finishes.LEAVES_A_RECORD)
