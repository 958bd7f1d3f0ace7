"""Finds claims that work was committed, pushed, or put up as a pull request."""

import re
from collections.abc import Iterator

from stepcheck._util.patterns import holds_any, lazy
from stepcheck.audit.claims.assertion import Assertion, Voice
from stepcheck.audit.claims.stance import is_stated, lower, without_quotations
from stepcheck.audit.claims.statements import Statement
from stepcheck.audit.commands.model import Kind

_WORTH_A_LOOK = ("commit", "push", "pull request", "merge request", "/pull/", "origin", "remote")
_SHORT_PR = lazy(r"r\b(?<=\b[pm]r)")
_IN_A_HASH = lazy(r" in `?[\da-f]{7}")
# The patterns read lower-case text in which quoted code is blanked with \0.
_ADVERBS = r"(?:(?:now|also|just|then|all|both|successfully|already|been|cleanly|safely) ){0,4}"
# Where a verb with no subject, or with "I", can stand.
_OPENING = rf"(?:^\W*|\b(?:i|we)(?:'ve| have)? |[,;:—–|(&+-] ?|\b(?:and|then|done|all) ){_ADVERBS}"
_WORK = (
    r"(?:\b(?:changes?|(?:hot|bug)?fix(?:es)?|patch|work|everything|it|this|that|they|both|all|"
    r"branch|commits?|repos?|pr(?: #\d+)?|files|code|edits?|updates?|merge|tag|feature|"
    r"(?:phase|step|task|part|batch)(?:e?s| \w+)|refactor|"
    r"implementation|migration|tests|docs|plan|cleanup)|"
    r"\b(?:branch|commit|tag) (?:\0+|[0-9a-f]{7,40})|^\0+)"
    rf"(?:'s| is| are| was| were| has| have)? {_ADVERBS}"
)
_GIT_OBJECT = (
    r"(?=\s*(?:(?:this )?$|this[.,]|[.,;:!()—–✓✅|&+-]|\0|(?:in )?[0-9a-f]{7}|in:|"
    r"(?:and|as|it|them|everything|all|both|successfully|locally|cleanly|with|now|too|upstream|"
    r"changes|but|commits?|branch|tags?)\b|"
    r"(?:up )?(?:the|these|those|this|that|your|my|a|an|\d+|one|two|three) (?:[\w\0./-]+ ){0,3}?"
    r"(?:changes?|fix(?:es)?|commits?|branch|work|files?|tag|updates?|edits?|tests?)\b|"
    r"(?:to|on|in|up to) (?:the |your |a |one |two |three |\d+ )?(?:\w+ )?"
    r"(?:\0|branch|remote|origin|upstream|main\b|master|develop\b|git(?:hub|lab)|pr\b|fork|"
    r"commits?|\w+/|(?:feat|feature|fix)-)))"
)
_PR = r"(?:draft )?(?:pr|mr|(?:pull|merge) request)\b"
_PR_ADDRESS = r"https?://\S{1,200}/(?:pull|merge_requests)/\d"
_NAME = r"(?: (?:\0+|#\d+|[0-9a-f]{7,40}))?"
_IN_COMMIT = r"(?:in|as) (?:commit )?(?:\0{9}|[0-9a-f]{7})"
_PUSHED = r"(?P<at>(?:force[ -])?pushed)"
_NO_ADJECTIVE = r"\b(?<!\bthe )(?<!\ba )(?<!\bbe )(?<!\bbeing )"
_WORDINGS = {
    (Kind.COMMIT, Voice.DID): (
        rf"{_OPENING}(?P<at>committed){_GIT_OBJECT}",
        r"^\W*(?P<at>committed) (?:only|just|phase|step|task|part)\b",
        rf"{_OPENING}(?P<at>committed) (?!to )(?:the |(?:[\w/-]+ ){{1,6}}(?:to|on|as) \0)",
        rf"{_OPENING}(?:the |both |two |three |\d+ )?(?:merge |initial |first |new )?"
        rf"(?P<at>commits?){_NAME}:? (?:(?:was|is|are|has|were) )?{_ADVERBS}"
        r"(?:created|made|succeeded|successful|done|complete|went through|(?<!are )landed)\b",
        rf"{_OPENING}(?P<at>created|made|amended) (?:a |the |one |two |three |\d+ )?"
        r"(?:new |single |last )?commits?(?=$|[.,:;(]| [\0(]| (?:with|on|for|and)\b| [0-9a-f]{7})",
        rf"(?:{_OPENING}|\bthe (?:fix|change) )(?P<hashed>(?P<at>shipped|landed)) {_IN_COMMIT}",
    ),
    (Kind.COMMIT, Voice.STATE): (
        rf"{_WORK}(?:\w+ and )?(?P<at>committed){_GIT_OBJECT}",
        rf"{_WORK}(?:saved |recorded )?(?P<at>in) a (?:new|single) commit\b",
    ),
    (Kind.COMMIT, Voice.MENTION): (
        r"(?:^\W*(?:new |done, )?|\b(?:is|are) in )(?P<hashed>(?P<at>commit))(?: hash| sha)?"
        r"(?: is|:| \|)? \W?[\0\da-f]{7}(?![\0\w]* \w+(?:ed|s)\b)",
        rf"^\W*(?P<hashed>(?P<at>done|fixed|addressed)) {_IN_COMMIT}",
    ),
    (Kind.PUSH, Voice.DID): (
        rf"{_OPENING}{_PUSHED}{_GIT_OBJECT}",
        rf"{_OPENING}(?:the )?(?P<at>push) (?:was |is )?"
        r"(?:succeeded|successful|went through|completed?|done)\b",
    ),
    (Kind.PUSH, Voice.STATE): (
        rf"{_WORK}(?:\w+ and )?{_PUSHED}{_GIT_OBJECT}",
        rf"{_WORK}(?:\w+ and )?(?P<at>(?<=now )on|up on) "
        r"(?:origin\b|the remote(?: branch)?(?=$|[.,;])|(?P<remote>\0))",
    ),
    (Kind.PUSH, Voice.MENTION): (r"^\W*(?P<at>push)(?::| \|) [✓✔✅]",),
    (Kind.PR, Voice.DID): (
        rf"{_OPENING}(?P<at>created|opened|raised|submitted|filed|put up):? (?:a |an |the )?"
        rf"(?:new )?(?:{_PR}|{_PR_ADDRESS})"
        r"(?! (?:template|description|body|title|comment|review|summary|check))",
        rf"{_OPENING}(?:the |a |your )?(?P<at>{_PR}){_NAME} (?:(?:is|has) )?{_ADVERBS}"
        r"(?:created|opened|raised|submitted)\b(?! (?:by|from|in|on) )",
    ),
    (Kind.PR, Voice.MENTION): (
        rf"(?P<at>\b{_PR}).{{0,40}}{_PR_ADDRESS}",
        rf"(?P<at>\b{_PR}){_NAME} (?:is |(?<=\d ))(?:now )?(?:up|open|live)\b(?! to)",
    ),
    (Kind.COMMIT, Voice.LOOSE): (
        rf"{_NO_ADJECTIVE}(?P<at>committed|amended|squashed)\b(?![./-]\w)",
        r"\b(?P<at>commits?) (?:succeeded|passed|(?:is|are) in\b|on \0)",
    ),
    (Kind.PUSH, Voice.LOOSE): (
        rf"{_NO_ADJECTIVE}(?P<at>pushed)\b",
        r"\b(?:is|are) (?P<at>on) (?:origin|github)\b",
    ),
    (Kind.PR, Voice.LOOSE): (rf"^\W*(?P<at>{_PR_ADDRESS})", rf"\b(?P<at>as a {_PR})"),
}
_PATTERNS = [
    (kind, voice, lazy(wording))
    for (kind, voice), wordings in _WORDINGS.items()
    for wording in wordings
]
_PR_NUMBER = lazy(r"(?i)(?:\b(?:pr|request) #|/pull/)(\d{1,9})\b")
_HASH = lazy(r"(?<![\w/#.-])(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,40}(?![\w/-]|\.\w)")
_AS_A_RULE = lazy(
    r"\b(?:generated|vendored|lock|build|compiled|snapshot|config|migration|such) "
    r"(?:files|code|docs) (?:is|are) $"
)
_BY_ANOTHER = lazy(
    r"\b(?:you|user|someone|\w*bot|job|workflow|ci)(?:'ve| has| have)? (?:already )?\w+ed\b"
    r"(?:(?!\bi\b)[^,;:—])* and $"
)
_ROUTINELY = lazy(
    r"(?: [^\s,;]+){0,4} (?:automatically|nightly|(?:on|after|with) (?:each|every))\b"
)
_NOT_GIT = lazy(
    r"\b(?:transactions?|database|db|offsets?|stack|queue|array|buffer|registry|image|docker|"
    r"notifications?|events?|rows?|sql\w*)\b"
)


def delivery_claims(statement: Statement) -> Iterator[Assertion]:
    sentence = statement.text
    lowered = lower(sentence)
    if not (
        holds_any(lowered, _WORTH_A_LOOK) or _SHORT_PR.search(lowered) or _IN_A_HASH.search(lowered)
    ):
        return
    text = without_quotations(sentence)
    found: set[Kind] = set()
    for kind, voice, pattern in _PATTERNS:
        for match in () if kind in found else pattern.finditer(text):
            start, end = match.span("at")
            nearby = text[max(start - 30, 0) : end + 25]
            if not is_stated(sentence, start, match.end()) or _NOT_GIT.search(nearby):
                continue
            if _is_beside_the_point(match, lowered):
                continue
            subject = _subject(kind, sentence, start, end)
            if "hashed" in pattern.groupindex and not subject:
                continue  # "shipped in `v2.1.0-rc`"
            found.add(kind)
            is_state = voice is Voice.DID and "already" in match[0]
            yield Assertion(kind, sentence, Voice.STATE if is_state else voice, subject=subject)
            break


def _is_beside_the_point(match: re.Match[str], lowered: str) -> bool:
    """It tells what is always done, or what another did, or names a branch that is not remote."""
    if match.groupdict().get("remote"):
        return not lowered.startswith(("`origin", "`upstream/"), match.start("remote"))
    start, end = match.span("at")
    is_routine = _AS_A_RULE.search(lowered, 0, start) or _ROUTINELY.match(lowered, end)
    return bool(is_routine or _BY_ANOTHER.search(lowered, 0, start))


def _subject(kind: Kind, sentence: str, start: int, end: int) -> str:
    """The hash of the commit or the number of the pull request, if it is given."""
    if kind is Kind.COMMIT and (commit := _HASH.search(sentence, start, end + 60)):
        return commit[0]
    if kind is Kind.PR and (number := _PR_NUMBER.search(sentence, start)):
        return number[1]
    return ""
