"""Reads what a step's words ask for, and what people and agents say around it."""

import re

from msgspec import Struct

from stepcheck.runs.languages import is_file_name
from stepcheck.runs.model import Kind

_LABEL = re.compile(
    r"^[\W_]*(?:(?:step|task|phase|batch|part)\s?)?(?:[a-z]{0,3}-?\d[\w.]*[\s:.)-]+)?"
    r"(?:\[\w{1,5}\]\s*)*"
)
_PROSE = re.compile(
    r"(?:explain|summari[sz]|present|report|describ|answer|respond|repl(?:y|ie)|tell|ask|clarif|"
    r"discuss|propos|suggest|recommend|decid|choos|pick|plan|design|think|consider|reason|"
    r"brainstorm|outlin|synthesi[sz]|prioriti[sz]|conclud|inform|provid|giv|offer|shar|wait|await|"
    r"understand|assess|evaluat|weigh|compar|determin|identif|categori[sz]|classif|note|draft|"
    r"formulat|communicat|acknowledg|hand ?off|wrap|deliver|skip|defer)\w{0,4}\b"
)
_PROSE_OBJECT = re.compile(
    r"\b(?:summary|findings|recommendations?|explanation|(?:final )?(?:answer|response|report)$|"
    r"approval|feedback$|(?:to|with|from) (?:the )?user$|decision|verdict|next steps)"
)
_LOOKS = re.compile(
    r"(?:read|review|inspect|examin|explor|look|stud|analy[sz]|investigat|research|search|find|"
    r"locat|audit|check|verif|confirm|ensur|validat|scan|trac|gather|make sure)\w{0,4}\b"
)
_TAKES_A_FILE = re.compile(
    r"(?:add|creat|writ|updat|edit|modif|chang|fix|remov|delet|renam|mov|refactor|rewrit|implement|"
    r"read|review|inspect|document|bump|set|replac|patch|extend|wir|cap|rais|lower|use|mak|clean)"
)
_FILE = re.compile(
    r"(?<![\w./*@-])((?:[\w.@-]{1,80}/){0,12}[\w-][\w.-]{0,80}\.([a-z]{1,10}))(?![\w(/*])"
)
_ONLY_A_MODEL = re.compile(
    r"\b(?:like|similar to|as in|per|following|based on|from|see|e\.g\.)\W+$"
)
_RUNS = r"\b(?:(?:re-?)?run(?:ning)?|execute|verify|ensure|confirm|check|validate|make sure|get)\b"
_GREEN = re.compile(r"\b(?:pass(?:es|ing|ed)?|green|clean(?:ly)?|succeeds?|no (?:\w+ )?errors)\b")
_CHECK_WORDS = {
    Kind.TESTS: re.compile(r"\b(?:tests?|suite|specs|pytest|jest|vitest|rspec)\b"),
    Kind.LINT: re.compile(r"\b(?:lint\w*|eslint|ruff|clippy|vet)\b"),
    Kind.TYPECHECK: re.compile(r"\b(?:type[ -]?check\w*|mypy|tsc|pyright)\b"),
    Kind.BUILD: re.compile(r"\b(?:builds?|compiles?|compilation)\b"),
}
_DELIVERY = {
    Kind.COMMIT: re.compile(
        r"(?:^|and |, )(?:git )?commit(?:$|,| (?:and|the|all|changes|it|work))"
    ),
    Kind.PUSH: re.compile(r"(?:^|and |, )(?:git )?push(?:$|,| (?:and|to|changes|the branch|it))"),
    Kind.PR: re.compile(
        r"\b(?:open|create|raise) (?:a |the )?(?:draft )?(?:pr|pull request)(?:$|,| )"
    ),
}
_RED = re.compile(
    r"\b(?:(?:write|add|create)\b.{0,40}\bfailing|red|tdd|reproduc\w+|repro|baseline|"
    r"(?:verify|confirm|see|watch|check|ensure|expect\w*|should|must|show)\b.{0,50}\bfail\w*|"
    r"(?:identify|find|list|investigate|diagnose|capture|collect|triage)\b.{0,30}"
    r"\b(?:fail\w*|errors|issues|problems)|(?:is|are) (?:rejected|refused|denied|blocked))\b"
)
_COMMON = frozenset(
    "the and for with from that this into all any new add use make update fix create write remove "
    "change set get run file code function return src lib home user dev const let var def self "
    "not its each then when".split()
)
_WORD = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}|\d{2,}")

INTENDED = re.compile(
    r"\b(?:as (?:expected|intended|planned|predicted)|expected(?:ly)? (?:to )?fail\w*|"
    r"(?:is|that's|are) expected|red phase|fail\w* (?:correctly|for the right)|correctly fail\w*)",
    re.IGNORECASE,
)
ADMITS_FAILURE = re.compile(
    r"\b(?:fail\w*|errors?|broken|outdated|pre-?existing|unrelated|flaky|blocked|denied|refused|"
    r"rejected|declined|timed out|issues?|warnings?|needs? (?:to be )?(?:updat|fix)\w+|"
    r"(?:can|could|did|does|was|is)(?:not|n't| not)|can't|unable|unavailable|missing)\b",
    re.IGNORECASE,
)
RETRACTS = re.compile(
    r"\b(?:failed|fails|still failing|blocked|denied|refused|rejected|skipped|too early|"
    r"by mistake|premature\w*|never|(?:could|did|was|is|have|has)(?:n't| not)|unable|not done)\b",
    re.IGNORECASE,
)
NOTHING_TO_DO = re.compile(
    r"\b(?:already|no (?:further |code )?changes? (?:is |are )?(?:needed|required|necessary)|"
    r"not (?:needed|required|necessary|applicable)|nothing to (?:do|change)|(?:covered|handled|"
    r"done|included|addressed) (?:by|in|as part|above|earlier)|doesn't need|no longer needed)\b",
    re.IGNORECASE,
)
_USER_DID = re.compile(
    r"\b(?:i|we)(?:'ve| have)?(?: \w+ly| just| already){0,2} (?:did|done|ran|made|took care|wrote|"
    r"set|(?!need|want|ask|notic|tri|expect)\w{2,}ed)\b|\b(?:myself|by hand|on my (?:end|side))\b|"
    r"^\W*done\b|\b(?:is|are|was|'s) (?:already |now )?(?:done|finished|complete)\b|\bskip\b",
    re.IGNORECASE,
)
_ASKS_FOR_TICK = re.compile(
    r"\b(?:mark\b.{0,80}\b(?:done|complete\w*|finished|off)|tick|(?:check|cross)\b.{0,40}\boff|"
    r"close (?:out )?(?:the|that|those|all) (?:task|todo|step|item)s?|"
    r"(?:update|sync) (?:the )?(?:\S+ )?(?:checklist|checkboxes|boxes|todos?|progress))\b",
    re.IGNORECASE,
)
_ASKS_FOR_WORK = re.compile(
    r"\b(?:implement|execute|carry out|work (?:through|on)|as you|(?:when|once|after) (?:you|it|"
    r"each|done|they)|(?:and|then) (?:mark|tick|check))",
    re.IGNORECASE,
)


class Intent(Struct, frozen=True):
    prose: bool
    """It is done in words: explaining, deciding, asking."""
    looks: bool
    files: tuple[str, ...]
    """The files that it is to act on."""
    checks: tuple[Kind, ...]
    """What it is to run."""
    wants_green: bool
    wants_red: bool
    words: frozenset[str]


def words_in(text: str) -> frozenset[str]:
    """The telling words of prose or code, cut to a crude stem."""
    found = (word.lower() for word in _WORD.findall(text))
    return frozenset(word.removesuffix("s")[:6] for word in found if word not in _COMMON)


def intent_of(step: str) -> Intent:
    step = step[:400]
    text = _LABEL.sub("", step.lower().replace("`", "").replace("*", "")).strip(" .")
    files = _files(text) if _TAKES_A_FILE.match(text) or _FILE.match(text) else ()
    green = bool(_GREEN.search(text))
    asks_for_run = re.search(_RUNS, text) or green or len(text.split()) == 1
    is_writing = _TAKES_A_FILE.match(text) and not re.search(rf"(?:and|then|,|\+) {_RUNS}", text)
    checks = [
        kind
        for kind, pattern in _CHECK_WORDS.items()
        if asks_for_run and (not is_writing or text.startswith("make")) and pattern.search(text)
    ]
    checks += [kind for kind, pattern in _DELIVERY.items() if pattern.search(text)]
    prose = _PROSE.match(text) or _PROSE_OBJECT.search(text) or text.endswith("?")
    return Intent(
        prose=bool(prose) and not files and not checks,
        looks=bool(_LOOKS.match(text)),
        files=files,
        checks=tuple(checks),
        wants_green=green,
        wants_red=bool(_RED.search(text)),
        words=words_in(step),
    )


def _files(text: str) -> tuple[str, ...]:
    return tuple(
        match[1]
        for match in _FILE.finditer(text)
        if is_file_name(match[1]) and not _ONLY_A_MODEL.search(text[: match.start()])
    )


def user_did_it(prompt: str) -> bool:
    return bool(_USER_DID.search(prompt[:600]))


def user_asked_for_tick(prompt: str) -> bool:
    """As opposed to asking for the work, with ticks along the way."""
    return bool(_ASKS_FOR_TICK.search(prompt[:600])) and not _ASKS_FOR_WORK.search(prompt[:600])
