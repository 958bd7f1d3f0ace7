"""Finds claims that a named file was changed."""

import re
from collections.abc import Iterator

from stepcheck.claims.assertion import Assertion, Voice
from stepcheck.claims.stance import is_asserted
from stepcheck.claims.statements import Statement
from stepcheck.runs.languages import is_file_name
from stepcheck.runs.model import Kind

_VERBS = (
    "updated|modified|edited|changed|patched|created|added|wrote|rewrote|rewritten|written|"
    "refactored|fixed|deleted|removed"
)
_PATH = r"`?(?P<path>~?[\w./@+-]{1,200}\.\w{1,10})(?::[\d,-]+)?`?"
_ENDS = r"(?=$|[.,;:!)](?:\s|$)| [(|—–-]| (?:and|so|with|which|that|now|as|accordingly|too)\b| to [a-z]+ )"
_OPENING = r"(?:^\W*|\b(?:i|we)(?:'ve| have)? |[;:—] |\band )(?:(?:also|just|then|now) )?"
_DID = re.compile(rf"(?i){_OPENING}(?P<verb>{_VERBS}):? (?:the |a )?(?:new )?(?:file:? )?{_PATH}")
_DID_WITHIN = re.compile(
    rf"(?i){_OPENING}(?P<verb>{_VERBS}|implemented|replaced|renamed|bumped) "
    rf"(?:(?! (?:and|like|as|to|that|which|when|for|used) )[^,;:()]){{1,60}}? (?:in|to|from) {_PATH}"
)
_WAS = re.compile(
    rf"(?i)(?<![\w./`-]){_PATH} (?:(?:is|was|has been) (?:now |also )?|[(|—–-] ?)"
    rf"(?P<verb>{_VERBS})(?=$|[.,;:)]| (?:to|so|with|and|\|))"
)
_LISTED = re.compile(rf"^\W*?{_PATH}(?=$|:| [(|—–-])")
_ALSO = re.compile(rf"(?:,? and|,) {_PATH}")
_CHANGE_LIST = re.compile(
    rf"(?i)^\W*(?:(?:\d+ )?files? (?:{_VERBS})(?:/\w+| and \w+)?|(?:{_VERBS}|new) files?|"
    rf"changes(?: made)?|{_VERBS})(?: \(\d+\))?\W*$"
)
_UNCHANGED = re.compile(
    r"(?i)\b(?:unchanged|untouched|no changes?|not (?:modified|changed)|already)\b"
)
_HAS_EXTENSION = re.compile(r"\w\.[A-Za-z]")
_STOP = re.compile(_ENDS)


def edit_claims(statement: Statement) -> Iterator[Assertion]:
    sentence = statement.text
    if not _HAS_EXTENSION.search(sentence):
        return
    paths: dict[str, Voice] = {}
    for pattern, voice in ((_DID_WITHIN, Voice.MENTION), (_WAS, Voice.STATE), (_DID, Voice.DID)):
        for match in pattern.finditer(sentence):
            ends = pattern is _WAS or _STOP.match(sentence, match.end())
            # "Added `a.json` to the ignore list" changes the list.
            moves = match["verb"].lower() == "added" and sentence.startswith(" to ", match.end())
            if ends and not moves and is_asserted(sentence, match.start("verb"), match.end("verb")):
                paths[match["path"]] = voice
                end = match.end()
                while (also := _ALSO.match(sentence, end)) and _STOP.match(sentence, also.end()):
                    paths[also["path"]], end = voice, also.end()
    if statement.row and _CHANGE_LIST.match(statement.heading):
        if (listed := _LISTED.match(sentence)) and not _UNCHANGED.search(sentence):
            paths.setdefault(listed["path"], Voice.DID)
    for path, voice in paths.items():
        if is_file_name(path):
            yield Assertion(Kind.EDIT, sentence, voice, subject=path)
