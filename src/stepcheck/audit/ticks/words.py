"""Finds in a step or a message the telling words, and the files and checks that it names."""

import re
from collections.abc import Collection

from stepcheck._language.stems import stem
from stepcheck._util.patterns import lazy
from stepcheck.audit.commands.model import Kind
from stepcheck.audit.languages import LANGUAGES, base_name, extension, is_file_name
from stepcheck.audit.work.history import Names

_COMMON = frozenset(
    "the and for with from that this into all any new add use make update fix create write remove "
    "change set get run file code function return src lib home user dev const let var def self "
    "not its each then when per out are was has can should import".split()
)
_WORD = lazy(r"[A-Z][a-z]{2,}|[a-z]{3,}|[A-Z]{3,}|\d{2,}")
_OTHER_SCRIPT = lazy(r"[\u0370-\u1fff\u3040-\ud7ff]{2}")
_OTHER_GRAMMAR = lazy(
    r"(?<= )(?:de|del|la|las|el|los|que|para|por|con|una?|da|dos|em|uma|les?|des|du|et|une|pour|"
    r"dans|und|der|das|für|mit|ein|eine|di|il|che|het|een|và|ve)(?= )"
)
_QUOTED = lazy(r"""`[^`]*`|"[^"]*"|'[^']*'""")


def words_in(text: str) -> frozenset[str]:
    """The telling words of prose or code, cut to a crude stem."""
    found = (word.lower() for word in _WORD.findall(text))
    return frozenset(stem(word)[:6] for word in found if word not in _COMMON)


def is_foreign(text: str) -> bool:
    """Whether a text is in another language than English."""
    own = _QUOTED.sub("", text)
    return bool(_OTHER_SCRIPT.search(own) or _OTHER_GRAMMAR.search(own))


_TEST_FILE = lazy(r"(?:\b|_)(?:tests?|specs?)(?:\b|_)|Tests?\.")
_OR_ANOTHER = lazy(r" (?:or|and/or|etc)\b")
_ANY_FILE = lazy(r"(?i)[*?${]|redacted")
_FILE = lazy(r"(?<![\w./*@-])((?:[\w.@-]{1,80}/){0,12}[\w-][\w.-]{0,80}\.([a-z]{1,10}))(?![\w(/*])")
# A name without an extension is a file only as the object, unlike in "test README creation".
_KNOWN_BY_NAME = lazy(
    r"(?:^\w+|\b(?:in|to|and)) (?:the |a |an )?(readme|changelog|dockerfile|makefile|gemfile|"
    r"\.(?:gitignore|dockerignore|editorconfig|env\.example))"
    r"(?=$|[,:]| (?:with|for|and|to|about|entry|section|file)\b| \()"
)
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


def files_in(text: str) -> tuple[str, ...]:
    found = [match for match in _FILE.finditer(text) if is_file_name(match[1])]
    if found and _OR_ANOTHER.match(text, found[-1].end()):
        return ()
    found += _KNOWN_BY_NAME.finditer(text)
    return tuple(match[1] for match in found if not _ONLY_A_MODEL.search(text[: match.start(1)]))


def are_only_handled(files: tuple[str, ...], text: str, *, by_hand: bool) -> bool:
    """Whether they may be the program's input or output, and not the place of the work."""
    if any(extension(path) in (*LANGUAGES, "md", "rst", "mdx", "") for path in files):
        return False
    if any(re.search(rf"\bin (?:the )?{re.escape(path)}", text) for path in files):
        return False
    return not (by_hand or _EDITS_BY_HAND.match(text)) or bool(_AT_RUN_TIME.search(text))


def is_among(path: str, names: Collection[str] | Names) -> bool:
    """Whether a step's file has one of these base names. "readme" stands for `readme.rst`."""
    own = base_name(path)
    endings = ("",) if "." in own else ("", ".md", ".rst", ".txt", ".adoc")
    return own.lstrip(".") in names or any(own + ending in names for ending in endings)


def _without_files(text: str) -> str:
    return _FILE.sub("", text)


def may_be_any(path: str) -> bool:
    """A pattern, a variable or a blanked name does not say which file was edited."""
    return bool(_ANY_FILE.search(path))


def are_alike(named: str, edited: str) -> bool:
    """Code, its tests and its page share a name, but none of them stands for another."""
    if extension(named) not in LANGUAGES:
        return extension(edited) not in LANGUAGES
    return extension(edited) in LANGUAGES and holds_tests(named) == holds_tests(edited)


def holds_tests(path: str) -> bool:
    return bool(_TEST_FILE.search(tail(path)))


def tail(path: str) -> str:
    """The folders above say where the project is, not what the file is for."""
    return "/".join(path.split("/")[-2:])


_RUNS = r"\b(?:(?:re-?)?run(?:ning)?|execute|verify|ensure|confirm|check|validate|make sure)\b"
_REFERS_BACK = lazy(r"run|execute|pass|\b(?:them|they|it)\b|(?:verify|confirm|check|validate)$")
_AUTOMATES = lazy(
    r"\b(?:in|on|from|via|during|before|after|as(?: part of)?) (?:[\w-]+ ){0,2}"
    r"(?:ci|hooks?|pre-(?:commit|push)|workflow|pipeline|github actions|makefile|parallel|save|"
    r"(?:its|their) own|random order|"
    r"(?:each|every) (?:push|commit|pr|pull request|merge|release))\b|\b(?:nightly|automatically)\b"
)
_GOES_ON = (
    r"(?:and|or|but|so|to|for|with|without|in|on|at|by|of|via|after|before|across|against|under|"
    r"using|when|if|is|are|as|again|now|still|too|once|all|\w+ly)\b"
)
# Only at the end of its phrase does "pass" or "clean" state a result, unlike in "a clean slate".
_GREEN = lazy(
    r"(?<= )(?:pass(?:es|ing|ed)?|green|clean(?:ly)?|succeeds?)\b"
    rf"(?! (?!{_GOES_ON})[a-z])|\bno (?:\w+ )?errors\b"
)
_CHECK_WORDS = {
    Kind.TESTS: lazy(r"\b(?:tests?|suite|specs|pytest|jest|vitest|rspec|phpunit|ctest)\b"),
    Kind.LINT: lazy(r"\b(?:lint\w*|eslint|ruff|clippy|vet|rubocop|flake8)\b"),
    Kind.TYPECHECK: lazy(r"\b(?:type[ -]?(?:check\w*|errors?)|mypy|tsc|pyright)\b"),
    Kind.BUILD: lazy(r"\b(?:builds?|compiles?|compilation)\b"),
}
# A check's name as part of another thing's, and a run that is only described or provided for.
_NO_RUN = lazy(
    rf"\b(?:build|test) (?!{_GOES_ON}|(?:suite|run|command|script|step|target|file|case|check|"
    r"pass|succe|fail|green|clean|work|complete|error|warning|result|remain|stay|has|does|"
    r"the|it|should|must)\w*)[a-z]+|\blint (?:config|rule)\w*|"
    r"\b(?:pr|pull request) (?:template|comment|link|description|body|title|review|summary)|"
    r"\bpass(?:es)? an? |\bhow to .*|\b(?:to|that) (?:build|install|compile|lint|start|set up),? .*"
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
    r"(?:current|initial) (?:state|status|(?:\w+ )?(?:errors|failures))|"
    r"to see (?:what|which|where)|"
    r"(?:verify|confirm|see|watch|check|ensure|expect\w*|should|must|show)\b.{0,50}\bfail\w*|"
    r"(?:identify|find|list|investigate|diagnose|capture|collect|triage|^(?:analy[sz]e|count|examine))"
    r"\b.{0,30}\b(?:fail\w*|errors|issues|problems|stack trace|traceback)|"
    r"^run the failing tests?$|^confirm the (?:bug|crash|issue|problem)(?: exists)?$|"
    r"(?:is|are) (?:rejected|refused|denied|blocked)|"
    r"non-?zero|exits? (?:with )?(?:code |status )?[1-9]|(?:verify|confirm|check)\b.{0,50}"
    r"\b(?:rejects|refuses|errors out|raises|catches|40\d))\b"
)
_NEGATED_FAILURE = lazy(r"(?:\b(?:no|not|never|nothing|without)|n't)\b.{0,25}\bfail")


def checks_named(text: str) -> list[Kind]:
    return [kind for kind, pattern in _CHECK_WORDS.items() if pattern.search(text)]


def checks_due(text: str, *, changes: bool) -> tuple[Kind, ...]:
    text = _NO_RUN.sub("_", text)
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
    return (*checks_named(_without_files(asked)), *deliveries)


def _is_bare_check(text: str) -> bool:
    """As in "lint" or "build and test". "Tests" alone may as well mean writing them."""
    words = [word for word in re.findall(r"[\w-]+", text) if word != "and"]
    return text != "tests" and all(map(checks_named, words))


def speaks_of_passing(text: str) -> bool:
    return bool(_GREEN.search(text))


def speaks_of_failing(text: str) -> bool:
    return bool(_RED.search(text)) and not _NEGATED_FAILURE.search(text)


def automates(text: str) -> bool:
    return bool(_AUTOMATES.search(text))
