"""Draws a next action and a done-condition from a task's own words.

The first line is the action and the lines under it are its specification. A line gives a result if
it states one ("verify that the cache expires"), runs something, or orders a change in enough detail
that someone could look for it. Where no line does, the done-condition is blank, and is asked for.
"""

import re
from collections.abc import Sequence
from itertools import islice

from stepcheck._language.english import PREPOSITIONS, plain, words, words_of
from stepcheck._language.verbs import VERBS, Action
from stepcheck.items.grading.model import Candidate
from stepcheck.items.grading.rules import english, things
from stepcheck.items.grading.rules.done import ends_in_opinion, is_opinion, is_outcome
from stepcheck.items.grading.rules.verb import is_definite, opens_with_verb

_LONGEST = 600
_MOST_LINES = 40
_MOST_SHOWN = 5
_MARKS = re.compile(r"^\s*(?:(?:[-*+]|\d{1,3}[.)])\s+)?(?:\[[ xX]?\]\*?\s+)?|\*\*")
_EMPHASIS = re.compile(r"\*\*|^__(?=\S+ )|(?<=[\w)])__$")
_CROSS_REFERENCE = re.compile(r"[_*]*(?:validates: )?(?:requirements?|depends on)\b:? *\w?\d", re.I)
_LABEL = re.compile(r"[^:`]{1,60}?(?::| [-–—]) +(?=\S)")
_FRONTED = re.compile(r"((?:in|on|for|when|if|once|after) [^,]{1,200}), (\w+ .+)", re.IGNORECASE)
_PURPOSE = re.compile(r"\b(?:so that|such that|so(?= the| it| they)|until) (.+)", re.I)
_CHECK = re.compile(
    r"(?:^|[,;:.(—–-] ?|\b(?:and|then|to) )"
    r"(?:verify|confirm|ensure|make sure|check|assert|test|validate):? (?:that )?"
    r"(?!(?:and|whether|if|with|on|for) )(.+)",
    re.IGNORECASE,
)
_MAKE_PASS = re.compile(r"(?:make|get) (.+?) (?:to )?(?:pass(?:ing)?|green|succeed)\b(.*)", re.I)
_REQUIREMENT = re.compile(
    r"\b(?:should|must|shall|needs? to)(?:n't)? |^do(?:n't| not) ", re.IGNORECASE
)
_INQUIRY = re.compile(r"(?:whether|if|why|how|what)\b", re.IGNORECASE)
_ACTS_ON_IT = re.compile(r"and (?:update|fix|remove) |.* from `")
_FOLDER = re.compile(r"(?<!\S)\S*/`?(?!\S)")
_CHECKS = words("test tests suite lint linter typecheck build migration migrations formatter")
_RELATIONS = PREPOSITIONS | words("when if using after before instead that where while")
_RUNS = words("run rerun re-run execute")
_MAKES = words("add create write implement define introduce generate build provide")
_REMOVES = words("remove delete drop uninstall")
_SWITCHES = words("enable disable hide show export")
_RESHAPES = words("refactor clean simplify rewrite tidy reorganize reorganise restructure finish")
"""They say where to work, and not what is to be different."""
_LEAVE_NO_TRACE = words("""
    call phone ring email text contact ask tell talk speak meet visit buy book pay go decide choose
    pick plan discuss agree compare watch
""")
"""Errands and choices, of which only the operator knows what record will be kept."""


def drawn_from(title: str, details: Sequence[str]) -> Candidate:
    """`details` are the lines under the title, with or without their bullets."""
    lines = [_MARKS.sub("", line).strip()[:_LONGEST] for line in islice(details, _MOST_LINES)]
    lines = [_verb_first(line) for line in lines if line and not _CROSS_REFERENCE.match(line)]
    action = _verb_first(_without_label(_EMPHASIS.sub("", title).strip()))
    done = result_of(action, lines)
    if is_definite(action) or action.endswith("?"):
        return Candidate(action, done)
    # A title that is only a topic is made good by what stands under it.
    if first := next((one for one in lines if done and is_definite(one)), None):
        return Candidate(first, done)
    if not (opens_with_verb(action) or english.HEDGES.search(plain(action))):
        if done or (done := _described(action, lines)):
            return Candidate(f"Implement this: {action}", done)
    return Candidate(action, done)


def result_of(action: str, details: Sequence[str] = ()) -> str:
    """Returns a done-condition in the task's words, or "" if it names no result."""
    lines = [line[:_LONGEST].rstrip(".:") for line in (action, *details)]
    stated = [_stated(line) for line in lines]
    changes = [
        line for line, own in zip(lines, stated, strict=True) if not own and _is_change(line)
    ]
    if changes and opens_with_verb(lines[0]) and not (stated[0] or lines[0] in changes):
        # A lone, loose remark does not settle a loose title.
        if len(changes) == 1 and not (is_definite(lines[0]) or things.names_code(changes[0])):
            changes = []
    if not changes and is_definite(lines[0]) and not is_opinion(lines[0]):
        # Short orders that are too little alone make a checklist together.
        parts = [line for line in lines[1:] if _is_change(line, is_one_of_many=True)]
        changes = parts if len(parts) > 1 and not any(stated) else []
    results = list(dict.fromkeys(filter(None, stated)))
    if changes:
        return "; ".join([_shown(changes), *results[:_MOST_SHOWN]])
    return _listed(results)


def _without_label(title: str) -> str:
    """Returns the order after a label, as in "Checkpoint - Ensure all tests pass"."""
    label = _LABEL.match(title)
    if label and opens_with_verb(rest := title[label.end() :]):
        name = label[0].rstrip(":-–— ")
        if " " not in name or not opens_with_verb(name):
            return rest
    return title


def _verb_first(line: str) -> str:
    """Turns "In cli.py, rename the flag" into "Rename the flag in cli.py"."""
    found = _FRONTED.fullmatch(line)
    if not found or VERBS.get(found[2].partition(" ")[0]) is None:
        return line
    return f"{found[2][0].upper()}{found[2][1:].rstrip('.')} {line[0].lower()}{found[1][1:]}"


def _stated(line: str) -> str | None:
    """The outcome that a line itself spells out."""
    verb, rest = _verb_and_rest(line)
    if wanted := _MAKE_PASS.match(line):
        return f"A run shows {wanted[1]} passing{wanted[2]}"
    found = _PURPOSE.search(line) or _CHECK.search(line)
    if found and things.is_claim(claim := found[1]) and not english.HEDGES.search(plain(line)):
        ran = re.search(r"\b(?:re-?)?run (.+?)(?:,| and)? ?$", line[: found.start()], re.I)
        claim = re.sub(r"^(?:it|they)\b", lambda it: ran[1] if ran else it[0], claim)
        claim = claim.partition(", ask ")[0]
        if is_outcome(claim):
            return claim
    if line.startswith("`") and line.endswith("`") and " " in line:
        return f"{line} exits without an error"
    is_check = not _CHECKS.isdisjoint(words_of(rest))
    if verb in _RUNS and (is_check or things.names_code(rest) or things.names_program(rest)):
        command = re.match(r"`[^`]+`$|.*?(?= (?:and (?:fix|resolve)|to)\b|$)", rest)
        return f"A run of {command[0] if command else rest} exits without an error"
    if verb in ("commit", "push", "tag", "merge") and rest and things.particulars(rest) < 3:
        return f"The log shows the {verb}"
    if (
        _REQUIREMENT.search(line.partition(" (")[0])
        and not opens_with_verb(line)
        and things.particulars(line) > 3
    ):
        return None if is_opinion(_REQUIREMENT.sub("", line)) else f"A trial shows this: {line}"
    return None


def _is_change(line: str, *, is_one_of_many: bool = False) -> bool:
    """Whether a line orders something in enough detail to be looked for afterwards."""
    verb, rest = _verb_and_rest(line)
    kind = VERBS.get(verb)
    if not is_definite(line) or line.endswith("?") or _INQUIRY.match(rest):
        return False
    if english.OPEN_ENDED.search(plain(line)) and not things.names_limit(line):
        return False
    if kind in (Action.LOOK, Action.READ) and not _ACTS_ON_IT.match(rest):
        return False
    if kind is Action.VERIFY and ends_in_opinion(rest):
        return False
    count, said = things.particulars(rest), words_of(rest)
    if things.names_code(rest) or things.names_value(rest):
        # A file alone is a place, and no result: "Update README.md" does not say what it will hold.
        if verb in _MAKES | _REMOVES or kind is Action.OPERATE:
            return True
        return count > 1 + (verb in _RESHAPES or verb in _LEAVE_NO_TRACE or is_opinion(rest))
    if verb in _LEAVE_NO_TRACE or verb in _RUNS or is_opinion(rest):
        return False
    return count >= max(2, _particulars_needed(verb, said) - is_one_of_many)


def _particulars_needed(verb: str, said: Sequence[str]) -> int:
    """Fewer will do for a thing that is then there or gone: "Add a refresh button"."""
    is_placed = not _RELATIONS.isdisjoint(said)
    if verb not in _MAKES | _REMOVES | _SWITCHES:
        return 4 - is_placed + (verb in _RESHAPES)
    head = said[-1] if said else ""
    if is_placed:
        return 2
    if head.endswith("ing") or english.NOUN_SHAPE.search(head) or head in english.KINDS_OF_WORK:
        return 4
    return 3 if head.endswith("s") else 2


def _described(title: str, details: Sequence[str]) -> str:
    """The result of a task with no verb, as in "Contract test for /users in tests/users.py"."""
    named = [
        line
        for line in (title, *details)
        if things.names_code(_FOLDER.sub("", line)) or things.names_limit(line)
        if things.particulars(line) > 2 and "?" not in line
    ]
    is_thing = not things.is_claim(title) or any(map(things.names_code, named))
    has_place = len(named) > 1 or any(not _RELATIONS.isdisjoint(words_of(one)) for one in named)
    return f"The result includes {_listed(named)}" if is_thing and has_place else ""


def _shown(changes: Sequence[str]) -> str:
    where = "The diff" if any(map(things.names_code, changes)) else "The result"
    verb, rest = _verb_and_rest(changes[0])
    if len(changes) > 1:
        return f"{where} shows each of these: {_listed(changes)}"
    if verb in _REMOVES and things.names_code(rest):
        return f"A search finds nothing left of {rest}"
    is_a_thing = verb in _MAKES and not {"to", "into"} & set(words_of(rest))  # not "X to Y"
    return f"{where} shows {rest}" if is_a_thing else f"{where} shows the change: {changes[0]}"


def _listed(results: Sequence[str]) -> str:
    more = ["and the rest that the task lists"] if len(results) > _MOST_SHOWN else []
    return "; ".join([*results[:_MOST_SHOWN], *more])


def _verb_and_rest(line: str) -> tuple[str, str]:
    verb, _, rest = line.partition(" ")
    return verb.lower().rstrip(":"), rest
