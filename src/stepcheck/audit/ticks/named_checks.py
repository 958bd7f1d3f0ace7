"""Finds the checks and deliveries that a step is to run, and how it wants them to end."""

import re

from stepcheck._util.patterns import lazy
from stepcheck.audit.commands.model import Kind
from stepcheck.audit.ticks.named_files import without_files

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
    return (*checks_named(without_files(asked)), *deliveries)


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
