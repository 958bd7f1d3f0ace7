"""concrete-verb: the action opens with an order to do one definite thing."""

import re

from stepcheck._language.english import FINITE, NOT_OPENERS, SMALL, words_of
from stepcheck._language.verbs import VERBS, from_verb
from stepcheck.items.grading.model import Request, Submission
from stepcheck.items.grading.rules import english
from stepcheck.items.grading.rules.english import Fault, quoted
from stepcheck.items.grading.rules.names import PROGRAMS


def opens_with_verb(action: str) -> bool:
    text = from_verb(action)
    if re.match(r"`[^`]+`|\./\w", text):
        return True
    first, *rest = words_of(text) or [""]
    if first in PROGRAMS and not FINITE.intersection(rest[:2]):
        return True
    if not first[:1].isalpha() or first in NOT_OPENERS or _is_statement(rest):
        return False
    if first in VERBS:
        return not (first in english.ALSO_NOUNS and rest and rest[0] in english.NOUN_HEADS)
    if not rest or text[len(first)] in ":./":
        return False
    if re.sub("^(?:re|un)-?", "", first) in VERBS.keys() - english.ALSO_NOUNS:  # as "restring"
        return True
    if english.INFLECTED.search(first):
        return False
    if english.NOUN_SHAPE.search(first):
        return rest[0] in ("the", "a", "an") or "into" in rest[:3]
    if rest[0] in english.NOUN_HEADS:
        return False
    if english.AFTER_A_VERB.match(" ".join(rest[:8])):
        return True
    # An unknown word is a verb if it looks like one, or has a name or a path for its object.
    has_named_object = re.search(rf"(?i:{re.escape(first[:40])}) (?:[A-Z`\"']|\w+[./_]\w)", action)
    return bool(english.VERB_SHAPE.search(first) or english.VAGUE.match(text) or has_named_object)


def _is_statement(rest: list[str]) -> bool:
    for word in rest[:2]:
        if word in FINITE:
            return True
        if word in SMALL or word in NOT_OPENERS:
            break
    return False


def fault(submission: Submission) -> Fault | None:
    action = submission.candidate.next_action
    text = from_verb(action)
    vague = english.VAGUE.match(text)
    if vague and english.PLAIN_SENSE.match(text):
        vague = None
    if vague := vague or english.HEDGES.search(text):
        reason = f"{quoted(vague[0])} names no definite thing to do"
    elif not opens_with_verb(action):
        reason = "the action does not open with a verb that gives an order"
    elif len(text.split()) == 1 and text.isalpha() and text not in PROGRAMS:
        reason = f"{quoted(action)} does not say what to act on"
    else:
        return None
    # An answer such as "I don't know" is no name for the task.
    is_reply = any(action.strip() == one.answer.strip() for one in submission.source.exchanges)
    task = submission.source.title if is_reply and submission.source.title else action
    question = f"What is the first thing to do for {quoted(task)}, starting with a verb?"
    return Fault(reason, Request(question, "missing-definition", "next_action"))
