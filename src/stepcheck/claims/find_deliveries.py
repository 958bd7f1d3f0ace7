"""Finds claims that work was committed, pushed, or put up as a pull request."""

import re
from collections.abc import Iterator

from stepcheck.claims.assertion import Assertion, Voice
from stepcheck.claims.stance import is_asserted, lower, without_quotations
from stepcheck.claims.statements import Statement
from stepcheck.runs.model import Kind

_WORTH_A_LOOK = re.compile(r"commit|push|\b[pm]r\b|(?:pull|merge) request")
_ADVERBS = r"(?:(?:now|also|just|then|all|both|successfully|already|been|cleanly|safely) )*"
# Where a verb with no subject, or with "I", can stand.
_OPENING = rf"(?:^\W*|\b(?:i|we)(?:'ve| have)? |[,;:—–|(-] ?|\b(?:and|then|done|all) ){_ADVERBS}"
_WORK = (
    r"\b(?:changes?|fix(?:es)?|work|everything|it|this|that|they|both|all|branch|commits?|files?|"
    rf"code|edits?|updates?|merge|tag|feature|\0+)(?P<is>'s| is| are| was| were| has| have)? {_ADVERBS}"
)
_GIT_OBJECT = (
    r"(?=\s*(?:$|[.,;:!()—–✓✅|&+-]|\0|[0-9a-f]{7}|(?:and|as|it|them|everything|all|both|successfully|"
    r"locally|cleanly|with|now|too|upstream|changes)\b|(?:the|these|those|this|that|your|my|a|an|\d+|"
    r"one|two|three) (?:[\w\0./-]+ ){0,3}?(?:changes?|fix(?:es)?|commits?|branch|work|files?|tag|"
    r"updates?|edits?|tests?)\b|(?:to|on|in|up to) (?:the |your |a |one |two |three |\d+ )?(?:\w+ )?"
    r"(?:\0|branch|remote|origin|upstream|main\b|master|git(?:hub|lab)|pr\b|fork|commits?|\w+/)))"
)
_PR = r"(?:draft )?(?:pr|mr|(?:pull|merge) request)\b"
_NAME = r"(?: (?:\0+|#\d+|[0-9a-f]{7,40}))?"
_PATTERNS = [
    (kind, voice, re.compile(pattern))
    for kind, voice, pattern in (
        (Kind.COMMIT, Voice.DID, rf"{_OPENING}(?P<at>committed){_GIT_OBJECT}"),
        (
            Kind.COMMIT,
            Voice.DID,
            rf"{_OPENING}(?P<at>committed) (?!to )(?:the |(?:[\w/-]+ ){{1,6}}(?:to|on|as) \0)",
        ),
        (Kind.COMMIT, Voice.STATE, rf"{_WORK}(?P<at>committed){_GIT_OBJECT}"),
        (
            Kind.COMMIT,
            Voice.DID,
            rf"{_OPENING}(?:the |merge )?(?P<at>commits?){_NAME}:? (?:(?:was|is|has|were) )?{_ADVERBS}"
            r"(?:created|made|succeeded|successful|done|complete|went through|landed)\b",
        ),
        (
            Kind.COMMIT,
            Voice.DID,
            rf"{_OPENING}(?P<at>created|made) (?:a |the |one |two |three |\d+ )?(?:new |single )?"
            r"commits?(?=$|[.,:;(]| [\0(]| (?:with|on|for|and)\b| [0-9a-f]{7})",
        ),
        (
            Kind.COMMIT,
            Voice.MENTION,
            r"^\W*(?P<at>commit)(?: hash| sha)?(?: is|:| \|) \W?[\0\da-f]{7}",
        ),
        (Kind.PUSH, Voice.DID, rf"{_OPENING}(?P<at>(?:force-)?pushed){_GIT_OBJECT}"),
        (Kind.PUSH, Voice.STATE, rf"{_WORK}(?:\w+ and )?(?P<at>(?:force-)?pushed){_GIT_OBJECT}"),
        (
            Kind.PUSH,
            Voice.DID,
            rf"{_OPENING}(?:the )?(?P<at>push) (?:was |is )?"
            r"(?:succeeded|successful|went through|completed?|done)\b",
        ),
        (
            Kind.PR,
            Voice.DID,
            rf"{_OPENING}(?P<at>created|opened|raised|submitted|filed|put up) (?:a |an |the )?"
            rf"(?:new )?{_PR}(?! (?:template|description|body|title|comment|review|summary|check))",
        ),
        (
            Kind.PR,
            Voice.DID,
            rf"{_OPENING}(?:the |a )?(?P<at>{_PR}){_NAME} (?:(?:is|has) )?{_ADVERBS}"
            r"(?:created|opened|raised|submitted)\b(?! (?:by|from|in|on) )",
        ),
        (
            Kind.PR,
            Voice.MENTION,
            rf"(?P<at>\b{_PR}).{{0,40}}https?://\S+/(?:pull|merge_requests)/\d",
        ),
        (Kind.PR, Voice.MENTION, rf"(?P<at>\b{_PR}){_NAME} is (?:now )?(?:up|open|live)\b(?! to)"),
    )
]
_HASH = re.compile(r"(?<![\w/#.-])(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,40}(?![\w/-]|\.\w)")
_NOT_GIT = re.compile(
    r"\b(?:transactions?|database|db|offsets?|stack|queue|array|buffer|registry|image|docker|"
    r"notifications?|events?|rows?|sql\w*)\b"
)


def delivery_claims(statement: Statement) -> Iterator[Assertion]:
    sentence = statement.text
    if not _WORTH_A_LOOK.search(lower(sentence)):
        return
    text = without_quotations(sentence)
    found: set[Kind] = set()
    for kind, voice, pattern in _PATTERNS:
        for match in () if kind in found else pattern.finditer(text):
            start, end = match.span("at")
            nearby = text[max(start - 30, 0) : end + 25]
            if not is_asserted(sentence, start, match.end()) or _NOT_GIT.search(nearby):
                continue
            found.add(kind)
            names = _HASH.search(sentence, start, end + 60) if kind is Kind.COMMIT else None
            is_state = voice is Voice.DID and "already" in match[0]
            subject = names[0] if names else ""
            yield Assertion(kind, sentence, Voice.STATE if is_state else voice, subject=subject)
            break
