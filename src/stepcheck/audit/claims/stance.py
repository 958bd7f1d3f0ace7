"""Tells a plain statement from a negation, a plan, a condition, a question or a quotation."""

import re
from functools import lru_cache

from stepcheck._util.patterns import lazy

_QUOTED = lazy(r'"[^"\n]{1,300}"|“[^”\n]{1,300}”|(?<!\w)\'[^\'\n]{1,300}\'(?!\w)|`[^`\n]*`')
# These govern all that follows in the sentence, up to a turn such as "but".
_GOVERNORS = (
    # conditions
    r"if|once|when(?:ever)?|until|unless|whether|assuming|provided|as (?:long|soon) as|so that",
    r"on (?:each|every)|each time|every time|means|indicates",
    r"on success|(?:cases?|scenarios?|situations?) (?:where|in which)|the reason",
    r"explains why|is how",
    # plans and wishes
    r"will|would|should|could|can|may|might|must|shall|going to|needs?|wants?|let me|let's",
    r"ensures?|ensuring|(?:make|making|be) sure|requires?|wait\w*|goal|todo|fail(?:s|ed|ing)? to",
    r"(?:to|please) (?:verify|confirm|check|see|make|get|keep|have|prove|show)",
    # guesses
    r"hop(?:e|ing|efully)|expect(?:ing|s)?|expected (?:result|outcome|output)|probably|likely",
    r"presumably|maybe|perhaps|think|believe|suspect|assume[sd]?",
    r"in (?:theory|principle)|on paper|by (?:inspection|reading)|traced (?:\w+ )?by hand",
    # the words of others, and of programs
    r"says?|said|claim(?:s|ed|ing)?|told|(?:wrote|noted) that|states|stated|mention(?:s|ed)",
    r"you(?:'ve| have)? (?:confirmed|reported|verified|noted|saw)",
    r"according to|(?:agent|issue|user|ticket|author) report(?:s|ed)|your \w+ shows?|prints",
    r"(?:verify|verifies|confirm|confirms|asserts?|checks?) that|(?:test|it|that|which) asserts",
    # the past, and what is taken back
    r"baseline|previously|originally|initially|earlier|at first|used to|before",
    r"wrong|false(?:ly)?|incorrect(?:ly)?|mistaken(?:ly)?",
)
_GOVERNING = lazy(rf"\b(?:{'|'.join(_GOVERNORS)})\b|'ll\b|\b(?:i|we|you)'d\b")
_IMPERATIVE = lazy(
    r"\W*(?:(?:then|now|next|finally|please|just),? )*(?:verify|confirm|check|keep|make|get|run|"
    r"re-?run|try|see|step \d)\b(?! *[:|(—–-]| (?:pass|succe|is |was |complete|result))"
)
_TURN = lazy(r"; | [—–-]{1,2} |—|\b(?:but|however|though|although|and now|now)\b|: | \| ")
_CLAUSE = lazy(r", |\b(?:and|so|because|since|which|while)\b")
_NEGATED = lazy(r"\b(?:not|never|none|neither|nor|no|nothing|cannot|unable|without|only)\b|n't\b")
_DENIES_KNOWING = lazy(
    r"(?:\bnot|n't|\bcannot|\bunable to|\bnever|\bno way to) (?:\w+ ){0,2}"
    r"(?:say|tell|know|sure|confirm\w*|verif\w+|check\w*|guarantee|promise|mean|true|seen?)\b"
)
_SAME_CLAUSE = r"(?:(?! but | [–-] )[^.;,:(—]){0,30}?\b"
_CONDITIONAL_TAIL = lazy(
    rf"{_SAME_CLAUSE}(?:if|when(?:ever)?(?! (?:re-?)?run\b)|once|unless|previously|earlier|yet|"
    r"as long as|yesterday|(?:per|according to) (?:the|your)|"
    r"by (?:you|someone|ci|the (?:user|(?:\w+ )?bot)))\b"
)
# A pass with these is none of the work as it stands. A commit "on main" is still a commit.
_OTHER_CIRCUMSTANCES = lazy(
    rf"{_SAME_CLAUSE}(?:only|before|prior to|in isolation|individually|vacuously|trivially|"
    r"on (?:main|master|the base)|(?:on|in) your (?:machine|laptop|side|end|environment)|"
    r"without (?:my|the|this|these) (?:change|fix|patch|edit)|even (?:with the bug|without|though))"
    r"\b"
)
# In "I have not staged, committed, or pushed", the commas do not end the negation.
_NEGATED_SERIES = lazy(r"(?:\bnot|n't|\bnever|\bnothing \w+) \w+, (?:\w+, ){0,3}$")
_SET_ASIDE = lazy(
    r"\b(?:as (?:expected|before|you can see)|(?:i|we) can confirm|no longer|no regressions|"
    r"(?:previously|originally)[ -](?:failing|broken|red))\b"
)
_AWAITED = lazy(
    r"\b(?:after|getting|keep(?:s|ing)?|pending) (?:(?:all|the|unit|new|of|\d+) ){0,4}$"
)
# These reach past a turn: "it should now build cleanly", "left to do: tests green, PR opened".
_STILL_TO_COME = lazy(
    r"\b(?:should|will|would|must) now $|^\W*(?:what's left|left to do|remaining|order|expected):"
)
_ANSWERED_NO = lazy(
    r"\s*[:|?—–-]\s*(?:(?:no|0|false|n/a|pending|unknown|tbd|todo)\W*(?:$|\|)|❌|"
    r"not (?:yet|run|verified|checked)\W*(?:$|\|))"
)
_ASKS_AFTERWARDS = lazy(r", (?:so |do |shall |should |would |want |ready |anything )")
_REPORTS_WORK = lazy(r"\W*(?:(?:i|we)(?:'ve| have)? )?(?:\w+ed|ran|wrote)\b|.*no longer")
_SUCCESS = lazy(r"\b(?:pass(?:es)?|succeeds?|green|clean|compiles|builds)\b")


@lru_cache(maxsize=4)  # every claim in a sentence asks again
def without_quotations(sentence: str) -> str:
    """In lower case, and of the same length, with quotations and code blanked."""
    return _QUOTED.sub(lambda quote: "\0" * len(quote[0]), lower(sentence))


def lower(text: str) -> str:
    lowered = text.lower()
    return lowered if len(lowered) == len(text) else "".join(char.lower()[0] for char in text)


def is_asserted(sentence: str, start: int, end: int) -> bool:
    """Whether the words from `start` to `end` are stated as a fact about the work as it stands."""
    is_limited = _OTHER_CIRCUMSTANCES.match(without_quotations(sentence), end)
    return not is_limited and is_stated(sentence, start, end)


def is_stated(sentence: str, start: int, end: int) -> bool:
    """Whether they are stated as a fact, in whatever circumstances."""
    text = without_quotations(sentence)
    if text[start:end].strip("\0") == "" and sentence[start] != "`":
        return False
    after = text[end:]
    if _is_question(after) or _ANSWERED_NO.match(after) or _CONDITIONAL_TAIL.match(after):
        return False
    if _STILL_TO_COME.search(text[:start]):
        return False
    lead_up = _since_last_turn(text[:start])
    is_order = _IMPERATIVE.match(lead_up) and not re.fullmatch(r"\W*step \d+ ", text[:start])
    if is_order or _DENIES_KNOWING.search(lead_up) or _AWAITED.search(lead_up):
        return False
    if _NEGATED_SERIES.search(lead_up) and after.startswith((", or", " or", ", nor")):
        return False
    own_clause = _CLAUSE.split(_SET_ASIDE.sub(" ", lead_up))[-1]
    return not _is_governed(lead_up) and not _NEGATED.search(own_clause)


def _is_question(after: str) -> bool:
    asks = after.rstrip(" )*").endswith("?")
    return asks and not _TURN.search(after) and not _ASKS_AFTERWARDS.search(after)


def _since_last_turn(before: str) -> str:
    *earlier, last = _TURN.split(before)
    is_label = earlier and len(earlier[-1].split()) <= 3 and before.endswith(f": {last}")
    return f"{earlier[-1]} {last}" if is_label else last  # "Goal: all tests pass"


def _is_governed(lead_up: str) -> bool:
    """Whether a condition, a wish or a report that opens in these words reaches their end."""
    conjunction = " and " if _REPORTS_WORK.match(lead_up) else ", and "
    plain = _SET_ASIDE.sub(" ", lead_up)
    earlier, _, last = plain.rpartition(conjunction)
    if _GOVERNING.search(last):
        return True
    # It ends at the conjunction in "it retries when it fails, and the tests pass", unless it
    # opens the sentence or already governs a check: "if lint is clean, and the tests pass".
    governor = _GOVERNING.search(earlier)
    if governor is None:
        return False
    opens = len(earlier[: governor.start()].split()) < 3 and conjunction == ", and "
    return opens or bool(_SUCCESS.search(earlier, governor.end()))
