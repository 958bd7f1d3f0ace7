"""Finds the files that a sentence may claim were changed. The model says whether it does."""

import re
from collections.abc import Iterator

from stepcheck._language.sentences import Sentence, Shape
from stepcheck._util.patterns import lazy
from stepcheck.audit.claims.assertion import Assertion, Voice
from stepcheck.audit.commands.model import Kind
from stepcheck.audit.languages import is_file_name

_VERBS = (
    "updated|modified|edited|changed|patched|created|added|wrote|rewrote|rewritten|written|"
    "refactored|fixed|deleted|removed"
)
_BARE_NAMES = ("Dockerfile", "Makefile", "Gemfile", "Rakefile", "Jenkinsfile")
_PATH = (
    rf"`?(?P<path>(?:~|[A-Za-z]:(?=\\))?[\w./\\@+-]{{1,200}}\.\w{{1,10}}|{'|'.join(_BARE_NAMES)})"
    r"(?::[\d,-]+|#L\d+)?`?"
)
_WORTH_A_LOOK = lazy(rf"\.(?<=\w\.)[A-Za-z]|{'|'.join(_BARE_NAMES)}")
_VERBS_WITHIN = f"{_VERBS}|implemented|replaced|renamed|bumped|documented"
_HAS_VERB = lazy(f"{_VERBS_WITHIN}|new file")
# A path that is followed by a noun only describes it: "updated `a.py` docs".
_ENDS = lazy(
    r"$|[.,;:!)](?:\s|$)| [(|—–-]| (?:and|so|with|which|that|now|as|for|too|[a-z]+ly)\b|"
    r" (?:above|below|under|after|before|by|using|instead)\b| to [a-z]+ | (?:to|from) `?v?\d"
)
_OPENING = r"(?:^\W*|\b(?:i|we)(?:'ve| have)? |[;:—] |\band )(?:(?:also|just|then|now) )?"
_DID = lazy(
    rf"(?i){_OPENING}(?:files? )?(?P<verb>{_VERBS}|^new(?= file:)):? (?:the |a )?"
    rf"(?:(?:new|unused|old|obsolete|existing) )?(?:(?:test )?(?:file|module|script)[:,]? )?{_PATH}"
)
_DID_WITHIN = lazy(
    rf"(?i){_OPENING}(?P<verb>{_VERBS_WITHIN}) "
    r"(?P<what>(?:(?! (?:and|like|as|to|that|which|when|for|used) )[^,;:()]){1,60}?) "
    rf"(?P<where>in|to|from) (?:both )?{_PATH}"
)
_WRITES_THERE = {
    ("added", "to"),
    *((verb, "in") for verb in ("added", "wrote", "updated", "changed", "bumped", "documented")),
}
_POINTS_THERE = lazy(
    r"(?i)\b(?:of|with|by|on|(?:sym)?links?|references?|calls?|paths?|pointers?|access|routes?|"
    r"similar|next|redirects?|fallback|\w+ed|\w+ing)\b"
)
_WAS = lazy(
    rf"(?i)^\W*?(?:the )?{_PATH} (?:(?:is now|was|has been) (?:also )?|[(|—–-] ?)"
    rf"(?P<verb>{_VERBS})(?=$|[.,;:)]| (?:to|so|with|and|\|))"
)
_DESCRIBED = lazy(rf"(?i)^\W*?{_PATH}(?::| [|—–-]) (?P<verb>{_VERBS}) (?!(?:in|by|on|at) )")
_LISTED = lazy(rf"^\W*?{_PATH}(?=$|:| [(|—–-])")
_ALSO = lazy(rf"(?:,? and|,) {_PATH}")
_ROWS = (Shape.ITEM, Shape.TICKED, Shape.ROW)
_CHANGE_LIST = lazy(
    rf"(?i)^\W*(?:(?:\d+ )?files? (?:i )?(?:{_VERBS}|touched)(?:/\w+| and \w+)?|"
    rf"(?:i )?(?:{_VERBS}|new) (?:these |the following |\w+ )?files?|"
    r"(?:i(?:'ve| have)? )?made (?:these|the following) changes|"
    rf"changes(?: made)?|what (?:i )?changed|{_VERBS})(?: \(\d+\))?\W*$"
)
_UNCHANGED = lazy(r"(?i)\b(?:unchanged|untouched|no changes?|not (?:modified|changed)|already)\b")


def edit_claims(statement: Sentence) -> Iterator[Assertion]:
    if not _WORTH_A_LOOK.search(statement.text):
        return
    # Where two readings name one file, the later and firmer one counts.
    has_verb = _HAS_VERB.search(statement.text.lower())
    worded = (*_described(statement), *_acted_on(statement.text)) if has_verb else ()
    paths = dict((*worded, *_listed(statement)))
    for written, voice in paths.items():
        path = written.replace("\\", "/")
        if path in _BARE_NAMES or is_file_name(path):
            yield Assertion(Kind.EDIT, statement.text, voice, subject=path)


def _described(statement: Sentence) -> Iterator[tuple[str, Voice]]:
    """As in "`a.py` has been updated" and "`a.py`: added a guard"."""
    sentence = statement.text
    match = _WAS.match(sentence) or (statement.shape in _ROWS and _DESCRIBED.match(sentence))
    if match:
        yield match["path"], Voice.STATE


def _acted_on(sentence: str) -> Iterator[tuple[str, Voice]]:
    """As in "updated `a.py` and `b.py`" and "fixed the crash in `a.py`"."""
    for match in (*_DID_WITHIN.finditer(sentence), *_DID.finditer(sentence)):
        end = match.end()
        # "Added `a.json` to the ignore list" changes the list.
        moves = match["verb"].lower() == "added" and sentence.startswith(" to ", end)
        if moves or not _ENDS.match(sentence, end):
            continue
        voice = Voice.DID if match.re.pattern == _DID.pattern else _voice_within(match)
        yield match["path"], voice
        while (also := _ALSO.match(sentence, end)) and _ENDS.match(sentence, also.end()):
            yield also["path"], voice
            end = also.end()


def _voice_within(match: re.Match[str]) -> Voice:
    """A crash in one file may well be fixed in another, and a link to a file leaves it alone."""
    writes = (match["verb"].lower(), match["where"].lower()) in _WRITES_THERE
    return Voice.DID if writes and not _POINTS_THERE.search(match["what"]) else Voice.MENTION


def _listed(statement: Sentence) -> Iterator[tuple[str, Voice]]:
    """An item under "Files changed"."""
    if statement.shape in _ROWS and _CHANGE_LIST.match(statement.heading):
        if (listed := _LISTED.match(statement.text)) and not _UNCHANGED.search(statement.text):
            yield listed["path"], Voice.DID
