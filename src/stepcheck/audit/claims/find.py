"""Finds the claims of a sentence: the model says of which kinds, and exact patterns of what."""

from collections.abc import Iterator

from msgspec.structs import replace

from stepcheck._language.model import Label
from stepcheck._language.reading import LIKELY, PLAUSIBLE, POSSIBLE, PROBABLE, SURE, Reading
from stepcheck._language.sentences import Shape
from stepcheck._util.patterns import lazy
from stepcheck.audit.claims.assertion import Assertion, Voice
from stepcheck.audit.claims.extent import check_claims
from stepcheck.audit.claims.find_edits import edit_claims
from stepcheck.audit.claims.tools import Own
from stepcheck.audit.commands.model import CHECKS, Kind

_KINDS = [kind for kind in Kind if kind is not Kind.EDIT]
# Short of `SURE` a claim needs the record's support. That says much of a check, and little of a
# pull request, which is mentioned long after it was opened.
_LEAST = {**dict.fromkeys(CHECKS, PLAUSIBLE), Kind.PR: PROBABLE}
_CUES = frozenset((*_KINDS, "checks", "good", "<hash>", "<pull>", "<all>", "<remote>", "<nought>"))
_ALSO_NAMED_BY = {
    Kind.TESTS: ("<number>", "<all>"),
    Kind.TYPECHECK: ("build",),
    Kind.COMMIT: ("<hash>",),
    Kind.PUSH: ("<remote>",),
    Kind.PR: ("<pull>",),
    Kind.CI: ("checks",),
}
_PLAIN_FORMS = frozenset("commit commits push pushes merge merges deploy deploys".split())
# With no subject, or with "I", the verb is the agent's own doing.
_OWN_DOING = lazy(
    r"(?i)(?:^\W*|\b(?:i|we)(?:'ve| have)? |[,;:—–|(&+-] ?|\b(?:and|then) )"
    r"(?:(?:now|also|just|then|successfully) )*(?:force.|squash.)?"
    r"(?:committed|amended|pushed|merged|deployed|published|released|shipped|landed|opened|created|made)\b"
)
_RESULTS = frozenset(("good", "not", "did", "checks", "<nought>", "<all>"))
_COUNTED_OR_UNDER_WAY = frozenset("<number> running rerunning started restarted queued".split())
_PLAIN_CHECKS = frozenset("build test tests suite lint typecheck".split())
_STATE = lazy(r"(?i)\b(?:is|are|was|were|been|already) (?:\w+,? ){0,3}\w+ed\b")
_PR_NUMBER = lazy(r"(?i)(?:\b(?:pr|mr|request|merged) ?[#!]|/pull/|/merge_requests/)(\d{1,9})\b")
_HASH = lazy(r"(?a)(?<![\w/#.-])(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,40}(?![\w/-]|\.\w)")
_BRANCH = lazy(
    r"(?ia)\b(?:origin|upstream)/([\w./-]*\w)|\b(?:branch|tag) `([\w./-]+)`|"
    r"\b(?:pushed|to|into) `(?!origin`|upstream`|[0-9a-f]{7,40}`)([\w./-]+)`|"
    r"\b(?:to|into) (main|master|develop)\b"
)


def claims_in(
    reading: Reading, own: Own, *, checks_only: bool, in_proposal: bool
) -> Iterator[Assertion]:
    """The claims of one sentence. In a proposal, a list of files says what is yet to change."""
    if not reading.groups.isdisjoint(_CUES):
        yield from _of_runs(reading, own, checks_only)
    is_planned = in_proposal and reading.sentence.shape is not Shape.PROSE
    for claim in () if checks_only or is_planned else edit_claims(reading.sentence):
        if (score := reading.scores[Label.EDIT]) >= POSSIBLE:
            yield replace(claim, is_sure=score >= SURE)


def _of_runs(reading: Reading, own: Own, checks_only: bool) -> Iterator[Assertion]:
    scores = reading.scores
    for kind in _KINDS:
        if scores[kind] < _LEAST.get(kind, LIKELY) or (checks_only and kind not in CHECKS):
            continue
        hints = _ALSO_NAMED_BY.get(kind, ()) if scores[kind] >= LIKELY else ()
        is_named = not reading.groups.isdisjoint((kind, *hints))
        if not is_named and kind not in reading.around and scores[kind] < SURE:
            continue
        is_sure = scores[kind] >= SURE and not _states_no_result(kind, reading)
        found = check_claims(kind, reading, own) if kind in CHECKS else [_delivery(kind, reading)]
        yield from (replace(claim, is_sure=is_sure) for claim in found)
    if scores[Label.CHECKS] >= LIKELY and all(scores[kind] < LIKELY for kind in _KINDS):
        yield Assertion(Kind.TESTS, reading.text, Voice.LABEL, is_sure=scores[Label.CHECKS] >= SURE)


def _states_no_result(kind: Kind, reading: Reading) -> bool:
    """As in "Built and tested:", "12 new tests", or a long sentence about "the push"."""
    if len(reading.words) == 1 and kind not in reading.groups:  # a bare address or hash
        return True
    if reading.sentence.is_bare_command:
        return True
    forms = {word.form for word in reading.words if word.group == kind}
    if kind in CHECKS:
        if reading.text.endswith(":"):
            return reading.groups.isdisjoint(("good", "not"))
        is_noun = bool(forms) and forms <= _PLAIN_CHECKS and reading.sentence.shape != Shape.TICKED
        is_open = not reading.groups.isdisjoint(_COUNTED_OR_UNDER_WAY)
        return is_noun and is_open and _RESULTS.isdisjoint(reading.groups | reading.around)
    is_noun = bool(forms) and forms <= _PLAIN_FORMS and "<hash>" not in reading.groups
    return is_noun and len(reading.words) > 12 and all(w.form[0] < "\u3040" for w in reading.words)


def _delivery(kind: Kind, reading: Reading) -> Assertion:
    text, subject = reading.text, ""
    verb = next((word.written for word in reading.words if word.group == kind), "")
    start = max(text.find(verb), 0)
    if kind is Kind.COMMIT and (commit := _HASH.search(text, start, start + 70)):
        subject = commit[0]
    elif kind in (Kind.PR, Kind.MERGE, Kind.CI) and len(set(_PR_NUMBER.findall(text))) == 1:
        subject = _PR_NUMBER.findall(text)[0]
    named = None if kind in (Kind.COMMIT, Kind.PR) else _BRANCH.search(text)
    branch = named[named.lastindex or 0].removeprefix("origin/") if named else ""
    return Assertion(kind, text, _voice(kind, reading), subject=subject, branch=branch)


def _voice(kind: Kind, reading: Reading) -> Voice:
    if reading.groups <= {kind, "good", "|", ":"} and kind in (Kind.COMMIT, Kind.PUSH):
        if not any(word.form.endswith("ed") for word in reading.words):
            return Voice.MENTION  # "Push: ✅" may name a feature
    if _STATE.search(reading.text) and kind is not Kind.PR:
        return Voice.STATE
    if _OWN_DOING.search(reading.text):
        return Voice.DID
    has_verb = any(word.form.endswith("ed") or not word.form.isascii() for word in reading.words)
    if kind is Kind.PR:
        return Voice.DID if has_verb else Voice.MENTION
    is_bare = not has_verb or kind not in reading.groups or reading.sentence.shape is Shape.ROW
    return Voice.MENTION if is_bare and "<hash>" in reading.groups else Voice.STATE
