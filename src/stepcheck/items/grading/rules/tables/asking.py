"""What makes a request more than one question."""

from stepcheck.items.grading.criteria import CRITERIA
from stepcheck.items.grading.rules.tables import phrases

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
MORE_THAN_A_QUESTION = (_SECOND_ASK, _ADVICE, _RECITAL)
