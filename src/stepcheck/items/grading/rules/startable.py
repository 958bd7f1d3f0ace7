"""startable-first-step: the actor could begin now, with what is at hand.

The source is read clause by clause. An obstacle holds the step up unless the step works on the
obstacle itself, or a later clause gives it a way forward.
"""

import re

from stepcheck._language.stems import stem
from stepcheck.items.grading.model import GapType, Request, Source, Submission
from stepcheck.items.grading.rules.tables import obstacles, steps
from stepcheck.items.grading.rules.text import Fault, plain, quoted, topics, words_of
from stepcheck.items.grading.rules.verb import order

_LONGEST_ORDER = 300
_CLAUSE_END = re.compile(r"[.,;:!?] (?:and |but |so )?| (?:[-–—]|and|but|so|because|though) ")
_LACKING = re.compile(r"\b(?:no|lost|have)(?: \S+){1,3}|\b\w+ expired")
_AFTER_SUBJECT = re.compile(r" (?:still|has|have|is|are|must|needs|will)(?:n't)?\b")
_UNDONE = re.compile(r"(?:n't|not) (?:been |yet )?(\w+)")
_POINTS_BACK = re.compile(r"\b(?:it|they|them|one|spares?)\b")


def fault(submission: Submission) -> Fault | None:
    candidate = submission.candidate
    action = order(candidate.next_action)[:_LONGEST_ORDER]
    verb = _verb(action)
    if steps.PROJECTS.match(action):
        question = f"What is the first small step of {quoted(candidate.next_action)} to take now?"
        reason = "the action is a whole project, not a first step"
        return Fault(reason, Request(question, "missing-definition", "next_action"))
    # In an edit, such words tell what the program is to do.
    if verb not in steps.EDITS:
        is_agent = candidate.actor == "coding-agent"
        if is_agent and (bodily := steps.BODILY.search(action)):
            reason = f"{quoted(bodily[0])} needs a person, and the actor is a coding agent"
            question = "What is the first thing that a coding agent can do for this task?"
            return Fault(reason, Request(question, "missing-definition", "next_action"))
        if (wait := steps.WAITS.search(action)) and not _asks(action):
            if not (is_agent and wait[0].startswith(("when", "if"))):
                return _must_wait(wait[0], "missing-external-input")
    return _hindrance(submission, action)


def _hindrance(submission: Submission, action: str) -> Fault | None:
    """What the source tells of that keeps this action from starting."""
    clauses = _still_standing(submission.source, action)
    told = " . ".join(clauses)
    if _verb(action) in steps.CONTACTS and (unknown := obstacles.NO_CONTACT.search(told)):
        question = "What is the first thing you can do now to find the person to contact?"
        reason = f"there is nobody to contact yet: {quoted(unknown[0])}"
        return Fault(reason, Request(question, "missing-external-input", "next_action"))
    # Whoever is waited for is free to act, unless they wait for us in turn.
    if submission.candidate.actor == "external-party":
        ours = obstacles.OUR_TURN.search(told)
        return _must_wait(ours[0], "missing-external-input") if ours else None
    if _asks(action) or steps.PREPARES.search(action):
        return None
    presumed = steps.PRESUMES.search(action)
    if presumed and presumed[0] not in told and obstacles.NOT_YET.search(told):
        is_choice = obstacles.UNDECIDED.search(told)
        gap: GapType = "missing-decision" if is_choice else "missing-external-input"
        return _must_wait(f"nothing is {presumed[0]} yet", gap)
    for at in reversed(range(len(clauses))):
        if found := _gap(clauses[at], action):
            if _works_on(clauses[at], action) or _goes_on(clauses, at + 1, action):
                return None
            return _must_wait(clauses[at], found)
    return None


def _still_standing(source: Source, action: str) -> list[str]:
    """The clauses since the operator last said that the way is clear."""
    clauses: list[str] = []
    answers = [exchange.answer for exchange in source.exchanges]
    for text in (source.title, source.raw_input, *answers):
        # An action given as an answer is the operator's word on what can be done now.
        if text in answers and action in order(text):
            return []
        if text in answers and not obstacles.UNSETTLED.search(plain(text)):
            clauses.clear()
        for clause in _CLAUSE_END.split(plain(text)):
            if obstacles.CLEARED.search(clause) and not obstacles.UNSETTLED.match(clause):
                clauses.clear()
            if clause and not obstacles.NO_OBSTACLE.search(clause):
                clauses.append(clause)
    return clauses


def _gap(clause: str, action: str) -> GapType | None:
    verb = _verb(action)
    if obstacles.UNDECIDED.search(clause):
        return None if verb in steps.INFORMS else "missing-decision"
    if obstacles.AWAITED.search(clause):
        return "missing-external-input"
    if obstacles.ABSENT.search(clause) and verb not in steps.OBTAINS:
        things = topics(obstacles.LATER.sub("", clause))
        if _POINTS_BACK.search(clause) or things & topics(action):
            return "missing-external-input"
    return None


def _works_on(obstacle: str, action: str) -> bool:
    """By doing what is undone, making what is lacking, or writing to whoever is waited for."""
    verb, *rest = words_of(action) or [""]
    if verb in steps.MAKES | steps.OBTAINS:
        if topics(" ".join(_LACKING.findall(obstacle))) & topics(" ".join(rest[:4])):
            return True
    if verb in steps.CONTACTS and not steps.CALLS_CODE.match(action):
        addressee = action.partition(" to ")[2] or " ".join(rest[:2])
        if topics(addressee) & topics(_AFTER_SUBJECT.split(obstacle)[0]):
            return True
    undone = _UNDONE.search(obstacle)
    return bool(undone and stem(undone[1]) == stem(verb)) or obstacle in action


def _goes_on(clauses: list[str], start: int, action: str) -> bool:
    """Whether the later clauses give the step its means, or something else to work on."""
    later = [one for one in clauses[start:] if not obstacles.UNSETTLED.search(one)]
    fresh = topics(" ".join(later)) - topics(" ".join(clauses[:start]))
    return any(map(obstacles.AT_HAND.search, later)) or bool(fresh & topics(action))


def _asks(action: str) -> bool:
    """Chasing what is awaited can always start."""
    verb = _verb(action)
    if steps.ASKS.match(action) or "asking" in words_of(action):
        return True
    if verb not in steps.CONTACTS | {"post", "submit"} or steps.CALLS_CODE.match(action):
        return False
    return verb in steps.CONVERSES or any(p.search(action) for p in (steps.ASKS, steps.SPEAKS_OF))


def _verb(action: str) -> str:
    return next(iter(words_of(action)), "")


def _must_wait(obstacle: str, gap: GapType) -> Fault:
    need = "get the choice made" if gap == "missing-decision" else "get what this is waiting for"
    question = f"What is the first thing you can do now to {need}?"
    return Fault(f"the step has to wait: {quoted(obstacle)}", Request(question, gap, "next_action"))
