"""Tells a plain statement from a negation, a plan, a condition, a question or a quotation."""

import re

_QUOTED = re.compile(r'"[^"\n]{1,300}"|“[^”\n]{1,300}”|(?<!\w)\'[^\'\n]{1,300}\'(?!\w)|`[^`\n]*`')
# These govern all that follows in the sentence, up to a turn such as "but".
_GOVERNING = re.compile(
    r"\b(?:if|once|when(?:ever)?|until|unless|whether|assuming|provided|as (?:long|soon) as|"
    r"will|would|should|could|can|may|might|must|shall|going to|needs?|wants?|let me know|"
    r"hop(?:e|ing|efully)|expect(?:ing|s)?|probably|likely|presumably|maybe|perhaps|think|believe|"
    r"suspect|assume[sd]?|ensures?|ensuring|(?:make|making|be) sure|so that|requires?|wait\w*|"
    r"says?|said|claim(?:s|ed|ing)?|told|wrote that|states|stated|mention(?:s|ed)|according to|"
    r"(?:sub-?)?agent report(?:s|ed)|(?:verify|verifies|confirm|confirms|asserts?|checks?) that|"
    r"(?:to|please|let me|let's) (?:verify|confirm|check|see|make|get|keep|have|prove|show)|"
    r"goal|previously|originally|initially|earlier|at first|used to|before|"
    r"wrong|false(?:ly)?|incorrect(?:ly)?|mistaken(?:ly)?)\b|'ll\b|\b(?:i|we|you)'d\b"
)
_IMPERATIVE = re.compile(
    r"\W*(?:(?:then|now|next|finally|please|just),? )*(?:verify|confirm|check|keep|make|get|run|"
    r"re-?run|try|see|step \d)\b(?! *[:|(—–-]| (?:pass|succe|is |was |complete|result))"
)
_TURN = re.compile(r"; | [—–-]{1,2} |—|\b(?:but|however|though|although|and now|now)\b|: | \| ")
_CLAUSE = re.compile(r", |\b(?:and|so|because|since|which|while)\b")
_NEGATED = re.compile(
    r"\b(?:not|never|none|neither|nor|no|nothing|cannot|unable|without|only)\b|n't\b"
)
_DENIES_KNOWING = re.compile(
    r"(?:\bnot|n't|\bcannot|\bunable to|\bnever|\bno way to) (?:\w+ ){0,2}"
    r"(?:say|tell|know|sure|confirm\w*|verif\w+|check\w*|guarantee|promise|mean|true|seen?)\b"
)
_CONDITIONAL_TAIL = re.compile(
    r"[^.;,:(—]{0,30}?\b(?:if|when(?:ever)?|once|unless|only|before|previously|earlier|prior to|"
    r"as long as|in isolation|individually|on (?:main|master|the base)|without (?:my|the|this|these) "
    r"(?:change|fix|patch|edit)|by (?:you|someone|the user)|yet|vacuously|even)\b"
)
_SET_ASIDE = re.compile(
    r"\b(?:as (?:expected|before|you can see)|(?:i|we) can confirm|no longer)\b"
)


def without_quotations(sentence: str) -> str:
    """In lower case, and of the same length, with quotations and code blanked."""
    return _QUOTED.sub(lambda quote: "\0" * len(quote[0]), lower(sentence))


def lower(text: str) -> str:
    lowered = text.lower()
    return lowered if len(lowered) == len(text) else "".join(char.lower()[0] for char in text)


def is_asserted(sentence: str, start: int, end: int) -> bool:
    """Whether the words from `start` to `end` are stated as a fact about the present."""
    text = without_quotations(sentence)
    if text[start:end].strip("\0") == "" and sentence[start] != "`":
        return False
    before, after = _SET_ASIDE.sub(" ", text[:start]), text[end:]
    if after.rstrip(" )*").endswith("?") and not _TURN.search(after):
        return False
    turns = _TURN.split(before)
    if len(turns) > 1 and len(turns[-2].split()) <= 3 and before.endswith(f": {turns[-1]}"):
        turns[-1] = f"{turns[-2]} {turns[-1]}"  # a label: "Goal: all tests pass"
    part = turns[-1]
    if _IMPERATIVE.match(part) or _DENIES_KNOWING.search(part):
        return False
    # In "it retries when it fails, and the tests pass", the condition ends at the comma.
    if _GOVERNING.search(part if _opens_with_condition(part) else part.rpartition(", and ")[2]):
        return False
    return not _NEGATED.search(_CLAUSE.split(part)[-1]) and not _CONDITIONAL_TAIL.match(after)


def _opens_with_condition(part: str) -> bool:
    return bool(_GOVERNING.search(" ".join(part.split()[:3])))
