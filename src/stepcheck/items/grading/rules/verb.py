"""concrete-verb: the action opens with an order to do one definite thing."""

import re

from stepcheck._language.english import FINITE, NOT_OPENERS, SMALL, words_of
from stepcheck._language.verbs import VERBS, Action, from_verb
from stepcheck.items.grading.model import Request, Submission
from stepcheck.items.grading.rules import english, things
from stepcheck.items.grading.rules.done import is_opinion, is_outcome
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
    if VERBS.get(first, Action.OTHER) is Action.OTHER and _is_compound(action):
        return False
    if first in VERBS:
        return not (first in english.ALSO_NOUNS and rest and rest[0] in english.NOUN_HEADS)
    if not rest or text[len(first)] in ":./":
        return False
    # As in "restring", "auto-swap" and "automatically select".
    root = rest[0] if first.endswith("ly") and rest[1:] else re.sub("^(?:re|un|auto)-?", "", first)
    if root in VERBS and root not in english.ALSO_NOUNS:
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
    if english.VAGUE.match(text):
        return True
    # Compound nouns: "unicode normalisation", "Admin Commands", "JSON Schema writing".
    is_pair = len(rest) == 1 and (english.NOUN_SHAPE.search(rest[0]) or action.istitle())
    is_name = re.match(r"[A-Za-z][a-z]{0,40}[A-Z]", action)
    if is_name or (is_pair and not first.endswith(("ize", "ise", "ify"))):
        return False
    has_object = len(rest) > 2 and rest[0] not in SMALL and rest[0] not in english.ALSO_NOUNS
    acts_on_code = has_object and things.names_code(action)
    return bool(english.VERB_SHAPE.search(first) or has_named_object or acts_on_code)


def _is_compound(action: str) -> bool:
    """Whether it is a few bare words that end in a kind of work, as "Screen reader support" is."""
    said = words_of(from_verb(action).partition(" (")[0])
    is_bare = 1 < len(said) < 5 and SMALL.isdisjoint(said) and not things.names_code(action)
    return is_bare and said[-1] in english.KINDS_OF_WORK and not english.VAGUE.match(said[0])


def _is_statement(rest: list[str]) -> bool:
    for word in rest[:2]:
        if word in FINITE:
            return True
        if word in SMALL or word in NOT_OPENERS:
            break
    return False


def is_definite(action: str) -> bool:
    return _why_indefinite(action) is None


def _why_indefinite(action: str) -> str | None:
    text = from_verb(action)
    vague = english.VAGUE.match(text)
    if vague and (english.PLAIN_SENSE.match(text) or _has_exact_aim(action, text)):
        vague = None
    if vague := vague or english.HEDGES.search(text):
        return f"{quoted(vague[0])} names no definite thing to do"
    if not opens_with_verb(action):
        return "the action does not open with a verb that gives an order"
    if len(text.split()) == 1 and text.isalpha() and text not in PROGRAMS:
        return f"{quoted(action)} does not say what to act on"
    return None


def _has_exact_aim(action: str, text: str) -> bool:
    """Whether a vague verb has an exact object, as in "Ensure all tests pass"."""
    if not (aim := english.AIMS.match(text)):
        return False
    rest = text[aim.end() :].strip()
    if aim[0] in ("ensure", "make sure"):
        is_exact = things.is_claim(rest) or things.particulars(rest) > 3
        return is_exact and is_outcome(rest)
    if things.names_value(action):
        return True
    if is_opinion(rest):
        return False
    says_how = re.search(r" (?:by \w+ing|to \w+ \w+|with|without|when|so that|and verify) ", rest)
    if aim[0] in ("handle", "support", "keep"):
        return things.names_code(action) or things.particulars(rest) > (2 if says_how else 4)
    return bool(says_how) and things.particulars(rest) > 3


def fault(submission: Submission) -> Fault | None:
    action = submission.candidate.next_action
    if (reason := _why_indefinite(action)) is None:
        return None
    # An answer such as "I don't know" is no name for the task.
    is_reply = any(action.strip() == one.answer.strip() for one in submission.source.exchanges)
    task = submission.source.title if is_reply and submission.source.title else action
    question = f"What is the first thing to do for {quoted(task)}, starting with a verb?"
    return Fault(reason, Request(question, "missing-definition", "next_action"))
