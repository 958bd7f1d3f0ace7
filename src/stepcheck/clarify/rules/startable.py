"""startable-first-step: the actor could begin now, with what is at hand."""

import re

from stepcheck.clarify.model import GapType, Request, Source, Submission
from stepcheck.clarify.rules.tables import obstacles
from stepcheck.clarify.rules.tables.grammar import SMALL
from stepcheck.clarify.rules.text import Fault, plain, quoted, stem, stems, words_of
from stepcheck.clarify.rules.verb import order

_LONGEST_ORDER = 300
_CLAUSE_END = re.compile(r"[.,;] ")


def fault(submission: Submission) -> Fault | None:
    candidate = submission.candidate
    action = order(candidate.next_action)
    verb = next(iter(words_of(action)), "")
    asks = _asks(verb, action)
    if (wait := obstacles.WAITS.search(action)) and not asks and verb not in obstacles.EDITS:
        return _must_wait(wait[0], "missing-external-input")
    is_whole = verb in obstacles.REMAKES and obstacles.WHOLES.search(action)
    if is_whole or obstacles.PROJECTS.match(action):
        question = f"What is the first small step of {quoted(candidate.next_action)} to take now?"
        reason = "the action is a whole project, not a first step"
        return Fault(reason, Request(question, "missing-definition", "next_action"))
    if candidate.actor == "coding-agent" and verb not in obstacles.EDITS:
        if bodily := obstacles.BODILY.search(action):
            reason = f"{quoted(bodily[0])} needs a person, and the actor is a coding agent"
            question = "What is the first thing that a coding agent can do for this task?"
            return Fault(reason, Request(question, "missing-definition", "next_action"))
    return _hindrance(submission, action, verb, asks=asks)


def _hindrance(submission: Submission, action: str, verb: str, *, asks: bool) -> Fault | None:
    """What the source tells of that keeps this action from starting."""
    told = _still_standing(submission.source, action)
    if verb in obstacles.CONTACTS and (unknown := obstacles.NO_CONTACT.search(told)):
        question = "What is the first thing you can do now to find the person to contact?"
        reason = f"there is nobody to contact yet: {quoted(unknown[0])}"
        return Fault(reason, Request(question, "missing-external-input", "next_action"))
    # Whoever is waited for is free to act.
    is_their_turn = (
        submission.candidate.actor == "external-party" and not obstacles.NEGATION.search(told)
    )
    if asks or is_their_turn or _prepares(verb, action) or _has_means(told, action):
        return None
    kinds: dict[GapType, list[str]] = {
        "missing-decision": [] if verb in obstacles.INFORMS else obstacles.UNDECIDED.findall(told),
        "missing-external-input": []
        if verb in obstacles.OBTAINS
        else obstacles.AWAITED.findall(told),
    }
    if (presumed := obstacles.PRESUMES.search(action)) and obstacles.NOT_YET.search(told):
        if presumed[0] not in told:
            kinds["missing-external-input"].append(f"nothing is {presumed[0]} yet")
    for gap, found in kinds.items():
        for obstacle in dict.fromkeys(found):
            if not _removes(action[:_LONGEST_ORDER], obstacle):
                return _must_wait(obstacle, gap)
    return None


def _prepares(verb: str, action: str) -> bool:
    is_fetching = verb == "pick" and "up" in words_of(action)[:6]
    return (verb in obstacles.PREPARES and not is_fetching) or bool(
        obstacles.GROUNDWORK.search(action)
    )


def _has_means(told: str, action: str) -> bool:
    """As in "they haven't replied; the draft is on my desk", for a step that presumes no reply."""
    last = _CLAUSE_END.split(told)[-1]
    if obstacles.PRESUMES.search(action) or obstacles.NEGATION.search(last):
        return False
    return bool(obstacles.AT_HAND.search(last)) and not _tells_of_obstacle(last)


def _removes(action: str, obstacle: str) -> bool:
    """Being unsigned is no obstacle to signing, nor having no key to making one."""
    verb, *rest = words_of(action) or [""]
    named = stems(obstacle)
    made = {stem(word) for word in rest[:4] if word not in SMALL and verb in obstacles.MAKES}
    # In "Add a loop that waits for the queue", the waiting is what is to be made.
    is_the_work = verb in obstacles.EDITS and named <= stems(action)
    return stem(verb) in named or not named.isdisjoint(made) or obstacle in action or is_the_work


def _asks(verb: str, action: str) -> bool:
    """Chasing what is awaited can always start."""
    if obstacles.ASKING.match(action):
        return True
    if obstacles.CALLS_CODE.match(action):
        return False
    if verb in obstacles.CONTACTS or verb in obstacles.LODGES:
        if obstacles.ASKING.search(action):
            return True
    return verb in obstacles.CONTACTS - {"send", "write"} and (
        verb in obstacles.CONVERSES or bool(obstacles.SPEAKS_OF.search(action))
    )


def _still_standing(source: Source, action: str) -> str:
    """What the operator has said since last saying that the way is clear."""
    answers = {exchange.answer: exchange.question for exchange in source.exchanges}
    told: list[str] = []
    for fact in source.facts():
        if fact in (source.current_done_condition, source.expected_artifact, source.check):
            continue
        text = obstacles.BYGONE.sub(".", plain(fact))
        # An action given as an answer is the operator's word on what can be done now.
        if fact in answers and action in order(fact):
            return ""
        is_answer = fact in answers and not obstacles.NEGATION.search(text)
        is_choice = is_answer and obstacles.WHICH.search(plain(answers[fact]))
        settles = is_answer and (is_choice or obstacles.SETTLED.search(text))
        if obstacles.CLEARED.search(text) or (settles and not _tells_of_obstacle(text)):
            told.clear()
        else:
            told.append(text)
    return " . ".join(told)


def _tells_of_obstacle(text: str) -> bool:
    return bool(obstacles.UNDECIDED.search(text) or obstacles.AWAITED.search(text))


def _must_wait(obstacle: str, gap: GapType) -> Fault:
    need = "get the choice made" if gap == "missing-decision" else "get what this is waiting for"
    question = f"What is the first thing you can do now to {need}?"
    return Fault(f"the step has to wait: {quoted(obstacle)}", Request(question, gap, "next_action"))
