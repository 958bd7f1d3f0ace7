"""Reads what a step's words ask for."""

import re
from collections.abc import Collection
from functools import lru_cache

from msgspec import Struct

from stepcheck.appraisal import products, prose
from stepcheck.executions.history import Names, base_name
from stepcheck.executions.languages import LANGUAGES, is_file_name
from stepcheck.executions.model import Kind
from stepcheck.executions.reach import extension
from stepcheck.patterns import lazy

_LABEL = lazy(
    r"^[\W_]*(?:(?:step|task|phase|batch|part)\s?)?(?:[a-z]{0,3}-?\d[\w.]*[\s:.)-]+)?"
    r"(?:\[\w{1,5}\]\s*)*"
)
_EXPLORES = (
    r"read|review|inspect|examin|explor|look|stud|analy[sz]|investigat|research|search|find|"
    r"locat|audit|scan|trac|gather|skim|grep|survey|map out|re-?read"
)
_VERIFIES = r"(?:manually |double-|smoke[ -]|sanity[ -])?(?:verif|confirm|validat|test|check that)"
_LOOKS = lazy(
    rf"(?:final |quick |initial |self-)?(?:{_EXPLORES}|{_VERIFIES}|check|ensur|make sure)"
    r"\w{0,4}\b"
)
_CHANGES = lazy(
    r"(?:add|creat|writ|updat|edit|modif|chang|fix|remov|delet|renam|mov|refactor|rewrit|implement|"
    r"document|bump|set(?! ?up)|replac|patch|extend|wir|cap|rais|lower|use|mak(?!e sure)|clean|"
    r"drop|pin|enabl|disabl|increas|decreas|reduc|extract|migrat|convert|switch|regist|expos|"
    r"append|insert|upgrad|correct|adjust|introduc|split|port|handl|guard|allow|wrap(?! up)|"
    r"translat|simplif|optimi[sz]|improv|prevent|support|cach|sort|escap|saniti[sz]|inlin)"
    r"(?:e|er|y|[a-z]?ing)?\b"
)
# "Add a summary endpoint" is code, while "Write a summary" may be a message.
_COMPOSES = lazy(r"(?:writ|creat|mak|document)")
_GENERATES = lazy(r"generat|build|compil|bundl|lock|snapshot|coverage")
# A name without an extension is a file only as the object, unlike in "test README creation".
_KNOWN_BY_NAME = lazy(
    r"(?:^\w+|\b(?:in|to|and)) (?:the |a |an )?(readme|changelog|dockerfile|makefile|gemfile|"
    r"\.(?:gitignore|dockerignore|editorconfig|env\.example))"
    r"(?=$|[,:]| (?:with|for|and|to|about|entry|section|file)\b| \()"
)
_OPERATES = lazy(r"(?:run|apply|deploy|install|publish|restart|seed|(?:re)?generate)\b")
_REPAIRS = lazy(r"(?:fix|resolv|repair|address|correct)")
# Whatever these find is their result, a failure included.
_PROBES = lazy(
    r"(?:check|see|test|find out) (?:if|whether|for|what|which|why|where)\b|"
    r"investigat|audit|debug|prob|try\b|"
    r"(?:confirm|verify|check|ensure)\b.{0,40} (?:is|are) (?:free|stopped|closed|down)$|"
    r"(?:kill|stop|shut down)\b.{0,30}\b(?:server|process|container|daemon)"
)
_NEEDS_A_PERSON = lazy(r"(?:get|obtain|request|have)\b|.*\b(?:manual(?:ly)?|qa|the user)\b")
_REMOVES = lazy(r"(?:remove|delete|clean|uninstall)\b")
_ABSENCE = lazy(r"\b(?:gone|removed|deleted|absent|no|not|nothing|none)\b|n't\b")
_FILE = lazy(r"(?<![\w./*@-])((?:[\w.@-]{1,80}/){0,12}[\w-][\w.-]{0,80}\.([a-z]{1,10}))(?![\w(/*])")
_ONLY_A_MODEL = lazy(
    r"\b(?:like|similar to|as in|per|following|based on|from|see|e\.g\.|match|mirror|using|against|"
    r"according to|described in|listed in|instead of)(?: the)?\W+$"
)
# "Serve robots.txt" and "write totals to out.csv" are done in code that may never spell the name.
_EDITS_BY_HAND = lazy(r"(?:configur|set up|fill|populat|mention|put|tweak|revis|sync|regenerat)")
_AT_RUN_TIME = lazy(
    r"^(?:write|read) .*\b(?:to|from|into) \S+$|^(?:handle|use|allow|expose)\b|"
    r"\b(?:for|of) (?:the |an? )?\S+\.\w+|"
    r"\.\w+ (?:route|endpoint|handler|support|pars\w+|load\w+|export|import|output|generat\w+)\b|"
    r"\b(?:on|at) (?:start\w*|boot|exit|shutdown)\b"
)
_REFUSES = lazy(
    r"\b(?:(?:reject|refuse|abort|exit|forbid|disallow|require|protect|restrict|block|deny)s?|"
    r"validation|invalid|error (?:out|message|path|case|handling)s?|rate.limit\w*)\b"
)
_CONDITIONAL = lazy(
    r"^(?:fix|address|resolve) (?:[\w-]+ ){0,2}"
    r"(?:errors|failures|failing tests|warnings|issues)(?: found)?$|"
    r"^(?:fix|address|resolve|handle|remove|update|clean up) any\b|"
    r"\b(?:if|as|where) (?:needed|necessary|required|applicable|appropriate|(?:there are )?any)\b"
)
_TIDIES = lazy(r"\b(?:imports?|format\w*|lint\w*|style|whitespace|indent\w*)\b")
_RUNS = r"\b(?:(?:re-?)?run(?:ning)?|execute|verify|ensure|confirm|check|validate|make sure)\b"
_REFERS_BACK = lazy(r"run|execute|pass|\b(?:them|they|it)\b|(?:verify|confirm|check|validate)$")
_AUTOMATES = lazy(
    r"\b(?:in|on|from|via|during|before|after|as(?: part of)?) (?:[\w-]+ ){0,2}"
    r"(?:ci|hooks?|pre-(?:commit|push)|workflow|pipeline|github actions|makefile|parallel|save|"
    r"(?:its|their) own|random order|"
    r"(?:each|every) (?:push|commit|pr|pull request|merge|release))\b|\b(?:nightly|automatically)\b"
)
_GREEN = lazy(r"(?<= )(?:pass(?:es|ing|ed)?|green|clean(?:ly)?|succeeds?|no (?:\w+ )?errors)\b")
_CHECK_WORDS = {
    Kind.TESTS: lazy(r"\b(?:tests?|suite|specs|pytest|jest|vitest|rspec|phpunit|ctest)\b"),
    Kind.LINT: lazy(r"\b(?:lint\w*|eslint|ruff|clippy|vet|rubocop|flake8)\b"),
    Kind.TYPECHECK: lazy(r"\b(?:type[ -]?(?:check\w*|errors?)|mypy|tsc|pyright)\b"),
    Kind.BUILD: lazy(r"\b(?:builds?|compiles?|compilation)\b"),
}
# A check's name as part of another thing's, and a run that is only described or provided for.
_NO_RUN = lazy(
    r"\b(?:build|test|lint) (?:button|badge|icon|label|id|number|page|data|fixture|helper|user|"
    r"config(?:uration)?|flag|tag|name|metadata)s?\b|"
    r"\b(?:pr|pull request) (?:template|comment|link|description|body|title|review|summary)|"
    r"^(?:show|hide|display|render|highlight) .*|\bpass(?:es)? an? |"
    r"\bhow to .*|\b(?:to|that) (?:build|install|compile|lint|start|set up),? .*"
)
_DELIVERY = {
    Kind.COMMIT: lazy(
        r"(?:^|and |, )(?:git )?commit(?:$|,| (?:and|the|all|changes|it|work)\b)"
        r"(?!.{0,30}\b(?:transactions?|offsets?)\b)"
    ),
    Kind.PUSH: lazy(
        r"(?:^|and |, )(?:git )?push(?:$|,| (?:and|changes|the branch|it)\b| to (?:\S+ ){0,2}"
        r"(?:(?:origin|remote|upstream|main|master|develop|git\w*|branch|fork|pr|repo\w*)\b|\w+/))"
    ),
    Kind.PR: lazy(r"\b(?:open|create|raise) (?:a |the )?(?:draft )?(?:pr|pull request)(?:$|,| )"),
}
_RED = lazy(
    r"\b(?:(?:write|add|create)\b.{0,40}\bfailing|red|tdd|reproduc\w+|repro|baseline|"
    r"(?:verify|confirm|see|watch|check|ensure|expect\w*|should|must|show)\b.{0,50}\bfail\w*|"
    r"(?:identify|find|list|investigate|diagnose|capture|collect|triage|^(?:analy[sz]e|count|examine))"
    r"\b.{0,30}\b(?:fail\w*|errors|issues|problems|stack trace|traceback)|"
    r"^run the failing tests?$|^confirm the (?:bug|crash|issue|problem)(?: exists)?$|"
    r"(?:is|are) (?:rejected|refused|denied|blocked)|"
    r"non-?zero|exits? (?:with )?(?:code |status )?[1-9]|(?:verify|confirm|check)\b.{0,50}"
    r"\b(?:rejects|refuses|errors out|raises|catches|40\d))\b"
)
_NEGATED_FAILURE = lazy(r"(?:\b(?:no|not|never|nothing|without)|n't)\b.{0,25}\bfail")
_COMMON = frozenset(
    "the and for with from that this into all any new add use make update fix create write remove "
    "change set get run file code function return src lib home user dev const let var def self "
    "not its each then when per out are was has can should import".split()
)
_WORD = lazy(r"[A-Z][a-z]{2,}|[a-z]{3,}|[A-Z]{3,}|\d{2,}")


class Intent(Struct, frozen=True, kw_only=True):
    prose: bool
    """It is done in words: explaining, deciding, asking, or saying that it is set aside."""
    looks: bool
    verifies: bool
    """It looks in order to check a result, so it has to come after that result."""
    changes: bool
    """Its verb asks for an edit."""
    operates: bool
    """Its verb asks for a command."""
    generates: bool
    repairs: bool
    removes: bool
    product: products.Product | None
    conditional: bool
    """There may turn out to be nothing to do."""
    tidies: bool
    """A formatter or a linter can do it."""
    refuses: bool
    """The program is to turn something down, so trying it ends in an error."""
    probes: bool
    needs_a_person: bool
    files: tuple[str, ...]
    """The files that it is to act on."""
    handles_files: bool
    """They may be the program's input or output, and not the place of the work."""
    lists_files: bool
    """It joins them with "and", so each is due."""
    mentions: frozenset[Kind]
    checks: tuple[Kind, ...]
    """What it is to run."""
    lists_checks: bool
    """It is no more than an order to run them, so each is due."""
    automates: bool
    """It says where or when they are to run from now on, which an edit can bring about."""
    wants_green: bool
    wants_red: bool
    allows_absence: bool
    words: frozenset[str]

    @property
    def needs_work(self) -> bool:
        """Neither words, nor reading, nor a check will do."""
        return not (self.prose or self.looks or self.checks)

    def names_any(self, names: Collection[str]) -> bool:
        return any(is_among(path, names) for path in self.files)


def is_among(path: str, names: Collection[str] | Names) -> bool:
    """Whether a step's file has one of these base names. "readme" stands for `readme.rst`."""
    own = base_name(path)
    endings = ("",) if "." in own else ("", ".md", ".rst", ".txt", ".adoc")
    return own.lstrip(".") in names or any(own + ending in names for ending in endings)


def words_in(text: str) -> frozenset[str]:
    """The telling words of prose or code, cut to a crude stem."""
    found = (word.lower() for word in _WORD.findall(text))
    return frozenset(word.removesuffix("s")[:6] for word in found if word not in _COMMON)


def checks_named(text: str) -> list[Kind]:
    return [kind for kind, pattern in _CHECK_WORDS.items() if pattern.search(text)]


@lru_cache(maxsize=256)
def intent_of(step: str) -> Intent:
    step = step[:400]
    text = _LABEL.sub("", step.lower().replace("`", "").replace("*", "")).strip(" .")
    set_aside, in_words = prose.is_set_aside(text), prose.asks_for_words(text)
    changes = prose.is_behaviour(text) or bool(_CHANGES.match(text))
    looks = bool(_LOOKS.match(text))
    # A behaviour can be verified, and code explored, without opening the file that holds it.
    by_any_route = looks and not text.startswith(("read", "review", "inspect", "skim"))
    files = () if set_aside or in_words or by_any_route else _files(text)
    checks = () if set_aside or in_words else _checks(_NO_RUN.sub("_", text), changes=changes)
    if checks and not changes:
        files = ()  # a suite runs its files without naming them
    if prose.names_a_message(text) and (not changes or _COMPOSES.match(text)):
        in_words = not files and not checks
    green = bool(_GREEN.search(text))
    red = _RED.search(text) and not _NEGATED_FAILURE.search(text)
    return Intent(
        prose=in_words or set_aside,
        looks=looks,
        verifies=bool(re.match(rf"{_VERIFIES}\w{{0,4}}\b", text)) and looks,
        changes=changes,
        operates=bool(_OPERATES.match(text)),
        generates=bool(_GENERATES.search(text)),
        repairs=bool(_REPAIRS.match(text)),
        removes=bool(_REMOVES.match(text)),
        product=products.asked_for(text),
        conditional=bool(_CONDITIONAL.search(text)),
        tidies=bool(_TIDIES.search(text)),
        refuses=bool(_REFUSES.search(text)) and not _OPERATES.match(text),
        probes=bool(_PROBES.match(text)) and not green and not checks,
        needs_a_person=bool(_NEEDS_A_PERSON.match(text)) and not checks,
        files=files,
        handles_files=_handles(text, files),
        lists_files=changes and any(f" and {path}" in text for path in files[1:]),
        mentions=frozenset(checks_named(text)),
        checks=checks,
        lists_checks=text.startswith("run ") and not re.search(r"\b(?:or|if|for|to)\b", text),
        automates=bool(checks and not green and _AUTOMATES.search(text)),
        wants_green=green and bool(checks) and not (red and " fail" in text),
        wants_red=bool(red),
        allows_absence=bool(_ABSENCE.search(text) or _PROBES.match(text) or _REMOVES.match(text)),
        words=words_in(step),
    )


def _checks(text: str, *, changes: bool) -> tuple[Kind, ...]:
    if changes and not text.startswith("make"):
        # Only a second clause can ask for a run: "add tests" does not.
        clause = re.search(rf"(?:and|then|,|\+) {_RUNS}.*|\b(?:so|until)\b.*\bpass.*", text)
        asked = clause[0] if clause else ""
        if _REFERS_BACK.search(asked):
            asked = text
    else:
        states_a_result = _GREEN.search(text) or _is_bare_check(text)
        builds = re.fullmatch(r"(?:re)?build (?:the )?(?:project|app|solution|workspace)", text)
        orders_a_run = re.search(rf"(?:^|\b(?:and|then|final|manually) |[,+:&] ){_RUNS}", text)
        asked = text if states_a_result or builds or orders_a_run else ""
    deliveries = [kind for kind, pattern in _DELIVERY.items() if pattern.search(text)]
    return (*checks_named(_FILE.sub("", asked)), *deliveries)


def _is_bare_check(text: str) -> bool:
    """As in "lint" or "build and test". "Tests" alone may as well mean writing them."""
    words = [word for word in re.findall(r"[\w-]+", text) if word != "and"]
    return text != "tests" and all(map(checks_named, words))


def _handles(text: str, files: tuple[str, ...]) -> bool:
    if any(extension(path) in (*LANGUAGES, "md", "rst", "mdx", "") for path in files):
        return False
    if any(re.search(rf"\bin (?:the )?{re.escape(path)}", text) for path in files):
        return False
    by_hand = _CHANGES.match(text) or _EDITS_BY_HAND.match(text) or _LOOKS.match(text)
    return not by_hand or bool(_AT_RUN_TIME.search(text))


def _files(text: str) -> tuple[str, ...]:
    found = [match for match in _FILE.finditer(text) if is_file_name(match[1])]
    found += _KNOWN_BY_NAME.finditer(text)
    return tuple(match[1] for match in found if not _ONLY_A_MODEL.search(text[: match.start(1)]))
