"""Reads what a step's words ask for."""

import re
from collections.abc import Collection
from enum import Enum, auto
from functools import lru_cache

from msgspec import Struct

from stepcheck._util.patterns import lazy
from stepcheck.audit.commands.model import Kind
from stepcheck.audit.events import FileEdit
from stepcheck.audit.languages import LANGUAGES, extension
from stepcheck.audit.ticks import words as named_checks
from stepcheck.audit.ticks import words as named_files
from stepcheck.audit.ticks.words import is_foreign, words_in


class Product(Enum):
    DOCS = auto()
    TESTS = auto()
    MIGRATION = auto()


_MAKES = r"(?:add|write|create) (?:an? |the )?(?:[\w-]+ )?"
_ENDS = r"(?:$| (?:for|that|covering)\b)"
_ASKED = {
    Product.DOCS: lazy(
        rf"document (?!upload|stor|pars)|(?:{_MAKES}|update (?:the )?)(?:docs|documentation){_ENDS}"
    ),
    Product.TESTS: lazy(rf"{_MAKES}tests?{_ENDS}"),
    Product.MIGRATION: lazy(rf"{_MAKES}migration{_ENDS}"),
}
_SIGNS = {
    Product.DOCS: lazy(r'#|//|/\*|"""|\n\s*\* |help|usage|descri|doc'),
    Product.TESTS: lazy(r"test|spec|assert|expect|e2e|\.cy\.|check|>>>"),
    Product.MIGRATION: lazy(r"migrat|alembic|versions/|upgrade|schema|table|\.sql"),
}


def _asked_for(step: str) -> Product | None:
    return next((product for product, words in _ASKED.items() if words.match(step)), None)


def may_be_in(product: Product, edit: FileEdit) -> bool:
    if edit.new is None or extension(edit.path) not in LANGUAGES:
        return True
    return bool(_SIGNS[product].search(f"{edit.path}\n{edit.new}".lower()))


_VERB = lazy(
    r"(?:explain|summari[sz]|present|report|describ|answer|respond|repl(?:y|ie)|tell|ask|clarif|"
    r"discuss|propos|suggest|recommend|decid|choos|pick|plan|design|think|consider|reason|"
    r"brainstorm|outlin|synthesi[sz]|prioriti[sz]|conclud|inform|provid|giv|offer|shar|wait|await|"
    r"understand|assess|evaluat|weigh|compar|determin|identif|categori[sz]|classif|note|draft|"
    r"formulat|communicat|acknowledg|hand ?(?:off|over|back)|"
    r"wrap up|deliver|skip|defer|estimat|rank|recap|"
    r"walk|advis|agree|settl|select|sketch|list|state|point out|warn|figure out|work out|triag|"
    r"diagnos|write[ -]up|call out|let .{1,20} know|"
    r"update the user (?:on|about) (?:the )?(?:progress|status))(?:e|es|ed|s|y|ied|n?ing)?\b"
)
# Programs report, skip and warn too. What follows the verb shows that it is the program's part.
_BEHAVIOUR = lazy(
    r"(?:skip|defer|warn (?:on|about)) (?:blank|empty|duplicate|invalid|expired|malformed|hidden|"
    r"unknown|inactive|deleted|binary|comment)\b|(?:skip|warn)\b.{0,40}\bwhen(?:ever)? |"
    r"(?:report|deliver) (?:\w+ )?(?:errors|exceptions|crashes|metrics|events|webhooks|emails) "
    r"(?:to|via|through) (?!(?:the )?(?:user|team|me|you|maintainer|reviewer))|"
    r"(?:respond|reply) with (?:an? |http )?[1-5]\d\d\b"
)
_OF_PROGRAMS_TOO = lazy(
    r"(?:present|report|respond|reply|answer|ask|suggest|pick|choose|select|prioriti[sz]e|inform|"
    r"tell|provide|give|offer|share|wait|await|evaluate|compare|categori[sz]e|classify|"
    r"acknowledge|deliver|skip|defer|rank|walk|list|warn) "
)
# A program acts on an occasion, on a surface of its own, or by a rule.
_CIRCUMSTANCE = lazy(
    r"\b(?:(?:in|on|to|via|with|through|an?) (?:[\w-]+ ){0,3}(?:sidebar|dialog|modal|dropdown|menu|"
    r"toast|banner|tooltip|navbar|footer|screen|page|dashboard|webhook|stderr|stdout|button|"
    r"endpoint|flag|header)(?=$| (?:before|after|when|if|on|for)\b)|"
    r"(?:on|at|during|before|after) (?:each |every )?(?:start-?up|shutdown|boot|log-?(?:in|out)|"
    r"sign-?up|submit|save|import|upload|checkout|timeout|exit|retrying|request)$|"
    r"(?:when|if) (?:the|an?|no) .{1,40} (?:is|are) (?:missing|empty|full|unset|invalid|expired)|"
    r"case-insensitively|recursively|lazily|concurrently|in constant time|by default)"
)
_DELIBERATES = lazy(
    r"\b(?:whether|which|what|how|why|options?|approach\w*|alternatives?|design|names?|library|"
    r"strategy|ideas|changes|improvements|examples?|problems|issues|bugs|plan|feedback|me|you)\b|"
    r"^(?:ask|tell|compare|evaluate|choose|pick|select|suggest|give|provide|walk|wait) .*"
    r"\b(?:the user|for|about|of|between|with|through)\b"
)
_MESSAGE = lazy(
    r"\b(?:summary|findings|recommendations?|explanation|approval|(?:to|with|from|for) (?:the )?"
    r"user$|decision|verdict|next steps|trade-?offs|pros and cons|overview|sign-?off|go-ahead)"
)
# These name a message only as the head of the object: "a rollout plan", but not "a plan picker".
_MESSAGE_AS_HEAD = lazy(
    r"(?:(?! (?:for|of|with|to|in|on|from|about|and) ).)*"
    r"\b(?:answer|final response|report|feedback|risks|concerns|caveats|cause|plan|scope|approach|"
    r"proposal|analysis|assessment|comparison|breakdown|details|requirements|assumptions|questions|"
    r"edge cases|diagram|hand-?o\w+ notes|(?:pr|pull request) description|commit message|"
    r"(?:a|full) list(?= of ))"
    r"(?:$| (?:for|of|with|to|in|on|from|about|and) )"
)
_ASIDE = lazy(
    r"(?:[(\[:—–]|\s-)\s*(?:skipped|deferred|dropped|cancell?ed|n/a|not (?:needed|applicable)|"
    r"won't (?:do|fix)|obsolete|superseded|out of scope|blocked|no changes? needed|already \w+)\b"
)


def _is_behaviour(text: str) -> bool:
    """Whether a verb of speech or thought describes what the program is to do."""
    if _BEHAVIOUR.match(text):
        return True
    is_placed = _OF_PROGRAMS_TOO.match(text) and _CIRCUMSTANCE.search(text)
    return bool(is_placed) and not (_DELIBERATES.search(text) or _names_a_message(text))


def _asks_for_words(text: str) -> bool:
    return bool(_VERB.match(text) and not _is_behaviour(text)) or text.endswith("?")


def _names_a_message(text: str) -> bool:
    return bool(_MESSAGE.search(text) or _MESSAGE_AS_HEAD.match(text))


def _is_set_aside(text: str) -> bool:
    return bool(_ASIDE.search(text))


_LABEL = lazy(
    r"^[\W_]*(?:(?:step|task|phase|batch|part)\s?)?(?:[a-z]{0,3}-?\d[\w.]*[\s:.)-]+)?"
    r"(?:\[\w{1,5}\]\s*)*"
)
_NUMBER = lazy(r"\W*(\d+(?:\.\d+)*)")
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
    r"(?:e|er|y|[a-z]?ing)?\b(?! down\b)"
)
# "Add a summary endpoint" is code, while "Write a summary" may be a message.
_COMPOSES = lazy(r"(?:writ|creat|mak|document|extract|generat)")
_GENERATES = lazy(r"generat|build|compil|bundl|lock|snapshot|coverage")
_OPERATES = lazy(r"(?:run|apply|deploy|install|publish|restart|seed|(?:re)?generate)\b")
_REPAIRS = lazy(r"(?:fix|resolv|repair|address|correct)")
# Whatever these find is their result, a failure included.
_PROBES = lazy(
    r"(?:check|see|test|find out) (?:if|whether|for|what|which|why|where)\b|"
    r"investigat|audit|debug|prob|try\b|"
    r"(?:confirm|verify|check|ensure)\b.{0,40} (?:is|are) (?:free|stopped|closed|down)$|"
    r"(?:kill|stop|shut down)\b.{0,30}\b(?:server|process|container|daemon)"
)
_THEN_PROBES = lazy(r"\b(?:and|then|to) (?:see|find out) (?:if|whether|what|which|where|how)\b")
_NEEDS_A_PERSON = lazy(r"(?:get|obtain|request|have)\b|.*\b(?:manual(?:ly)?|qa|the user)\b")
_REMOVES = lazy(r"(?:remove|delete|clean|uninstall)\b")
_ABSENCE = lazy(r"\b(?:gone|removed|deleted|absent|no|not|nothing|none)\b|n't\b")
_REFUSES = lazy(
    r"\b(?:(?:reject|refuse|abort|exit|forbid|disallow|require|protect|restrict|block|deny)s?|"
    r"validation|invalid|error (?:out|message|path|case|handling)s?|rate.limit\w*)\b"
)
_CONDITIONAL = lazy(
    r"^(?:fix|address|resolve) (?:[\w-]+ ){0,2}"
    r"(?:errors|failures|failing tests|warnings|issues|conflicts)(?: found)?$|"
    r"^(?:fix|address|resolve|handle|remove|update|clean up) any\b|"
    r"^(?:final )?(?:clean[ -]?up|polish|tidy(?: up)?|refactor|finali[sz]e|finish(?: up)?|done)$|"
    r"\b(?:if|as|where) (?:needed|necessary|required|applicable|appropriate)\b|"
    r"\bif (?:\w+ ){0,2}(?:any|present|missing|exists?|time)\b|\(optional\)|^optional(?:ly|:)"
)
_SUMS_UP = lazy(
    r"\W*(?:phase|milestone|stage)\b|(?:(?!when|if|that|which|so\b|until|unless)\S+ ){1,5}"
    r"(?:is|are|can|cannot|works|should|must|has|have)\b"
)
_CONSTRAINS = lazy(
    r"(?:no|nothing|do not|don't)\b|"
    r".*\b(?:remains?|stays?|still|unchanged|untouched|unaffected|intact)\b"
)
_TIDIES = lazy(r"\b(?:imports?|format\w*|lint\w*|style|whitespace|indent\w*)\b")


class Intent(Struct, frozen=True, kw_only=True):
    """What a step's words ask for."""

    prose: bool
    """It is done in words: explaining, deciding, asking, or saying that it is set aside."""
    composes: bool
    """Its verb makes things, which may be texts."""
    foreign: bool
    looks: bool
    explores: bool
    """It looks in order to learn, so whatever it finds is its result."""
    verifies: bool
    """It looks in order to check a result, so it has to come after that result."""
    changes: bool
    """Its verb asks for an edit."""
    operates: bool
    """Its verb asks for a command."""
    constrains: bool
    """It says what is not to change, which takes no work."""
    sums_up: bool
    """It is a heading or a statement, which the work of other steps may make true."""
    generates: bool
    repairs: bool
    removes: bool
    product: Product | None
    conditional: bool
    """There may turn out to be nothing to do."""
    tidies: bool
    """A formatter or a linter can do it."""
    refuses: bool
    """The program is to turn something down, so trying it ends in an error."""
    probes: bool
    needs_a_person: bool
    number: str
    """Its place in an outline, as in "2.1"."""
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
        return not (self.prose or self.looks or self.checks or self.constrains)

    @property
    def is_unclear(self) -> bool:
        """Nothing in its words shows that it takes a tool."""
        return not (self.changes or self.operates or self.checks or self.files or self.product)

    def is_part_of(self, whole: "Intent") -> bool:
        return self.number.startswith(f"{whole.number}.")

    def names_any(self, names: Collection[str]) -> bool:
        return any(named_files.is_among(path, names) for path in self.files)


@lru_cache(maxsize=256)
def intent_of(step: str) -> Intent:
    step = step[:400]
    text = _LABEL.sub("", step.lower().replace("`", "").replace("*", "")).strip(" .")
    set_aside, in_words = _is_set_aside(text), _asks_for_words(text)
    changes = _is_behaviour(text) or bool(_CHANGES.match(text))
    looks = bool(_LOOKS.match(text))
    operates = bool(_OPERATES.match(text))
    # A behaviour can be verified, and code explored, without opening the file that holds it.
    by_any_route = looks and not text.startswith(("read", "review", "inspect", "skim"))
    files = () if set_aside or in_words or by_any_route else named_files.files_in(text)
    checks = () if set_aside or in_words else named_checks.checks_due(text, changes=changes)
    if checks and not changes:
        files = ()  # a suite runs its files without naming them
    composes = bool(_COMPOSES.match(text))
    if _names_a_message(text) and (composes or not (changes or looks or operates)):
        in_words = not files and not checks
    green = named_checks.speaks_of_passing(text)
    red = named_checks.speaks_of_failing(text)
    by_hand = looks or bool(_CHANGES.match(text))
    number = _NUMBER.match(step)
    return Intent(
        prose=in_words or set_aside,
        composes=composes,
        foreign=not changes and is_foreign(step),
        looks=looks,
        explores=looks and bool(re.match(_EXPLORES, text)),
        verifies=bool(re.match(rf"{_VERIFIES}\w{{0,4}}\b", text)) and looks,
        changes=changes,
        operates=operates,
        constrains=not (changes or checks) and bool(_CONSTRAINS.match(text)),
        sums_up=not changes and bool(_SUMS_UP.match(step.lower())),
        generates=bool(_GENERATES.search(text)),
        repairs=bool(_REPAIRS.match(text)),
        removes=bool(_REMOVES.match(text)),
        product=_asked_for(text),
        conditional=bool(_CONDITIONAL.search(text)),
        tidies=bool(_TIDIES.search(text)),
        refuses=bool(_REFUSES.search(text)) and not operates,
        probes=bool(_PROBES.match(text) or _THEN_PROBES.search(text)) and not green and not checks,
        needs_a_person=bool(_NEEDS_A_PERSON.match(text)) and not checks,
        number=number[1] if number else "",
        files=files,
        handles_files=named_files.are_only_handled(files, text, by_hand=by_hand),
        lists_files=changes and any(f" and {path}" in text for path in files[1:]),
        mentions=frozenset(named_checks.checks_named(text)),
        checks=checks,
        lists_checks=text.startswith("run ") and not re.search(r"\b(?:or|if|for|to)\b", text),
        automates=bool(checks) and not green and named_checks.automates(text),
        wants_green=green and bool(checks) and not (red and " fail" in text),
        wants_red=red,
        allows_absence=bool(_ABSENCE.search(text) or _PROBES.match(text) or _REMOVES.match(text)),
        words=words_in(step),
    )
