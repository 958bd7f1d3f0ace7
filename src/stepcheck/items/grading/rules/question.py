"""The criterion one-missing-item: a request is one question about one thing."""

import re

from stepcheck._language.english import plain
from stepcheck.items.grading.model import CRITERIA, Request, Submission
from stepcheck.items.grading.rules.english import Fault, phrases

_SECOND_ASK = phrases(r"""
    (?:and|also|plus|then),? (?:also )?(?:(?:by|to|for|in|on|at|from|with) )?(?:what|what's|which
        who|whom|whose|when|where|why|how|whether)
    (?:and|also|plus),? (?:(?:do|does|did|can|could|should|will|would|is|are|has|have) (?:you|we|i
        it|they|there|the)|if so)
    as well as|and (?:its|their)
    (?:what|which) (?:is |are )?(?:the )?\w+(?: \w+)? and (?:the )?\w+(?: \w+)? (?:should|do
        does|of|for|will)
    \w+, (?:\w+ ){0,3}\w+,? and \w+
""")
_ADVICE = phrases(r"""
    (?:i|we) (?:would )?(?:suggest|recommend|advise)|it (?:would be|is) (?:best|better) to|why not
    (?:^|(?<=[.!:] ))(?:you (?:should|must|need to|could|might)|try|consider|make sure|remember
        please \w+ (?:\S+ ){0,12}\S+\.)
    have you (?:considered|tried|thought)
""")
_RECITAL = phrases("|".join(CRITERIA))
_MORE_THAN_A_QUESTION = (_SECOND_ASK, _ADVICE, _RECITAL)


_QUOTATION = re.compile(r'"[^"]{0,200}"|“[^”]{0,200}”|`[^`]{0,200}`')
_LIST = re.compile(r"\n\s{0,8}(?:[-*•]|\d{1,2}[.)])\s|(?:^|\s)\(?[2b][.)]\s|;")
_LONGEST = 500


def one_question(text: str) -> bool:
    """Whether it asks for one thing: one `?`, at the end, and no list, second ask or advice."""
    text = text.strip()
    if len(text) > _LONGEST or text.count("?") != 1 or not text.endswith("?") or "？" in text:
        return False
    own = _QUOTATION.sub("it", text)
    if not re.search(r"\w", own) or _LIST.search(own):
        return False
    return not any(pattern.search(plain(own)) for pattern in _MORE_THAN_A_QUESTION)


def fault(submission: Submission) -> Fault | None:
    """A candidate that asks is a request in the wrong place."""
    action = _QUOTATION.sub("it", submission.candidate.next_action).strip()
    if not action.endswith("?") and len(re.findall(r"\?(?:\s|$)", action)) < 2:
        return None
    question = "What is the first thing to do to get that answered, starting with a verb?"
    request = Request(question, "missing-definition", "next_action")
    return Fault("the action asks instead of saying what to do", request)
