"""Reads what a step of a plan orders: a change, a command, a file or a check.

Only plain wordings are read. A step that is not understood orders nothing, so nothing is due.
"""

from functools import lru_cache

from msgspec import Struct

from stepcheck._language.english import PREPOSITIONS, is_foreign, keywords, words, words_of
from stepcheck._language.verbs import VERBS, Action, from_verb
from stepcheck._util.patterns import lazy


class Order(Struct, frozen=True, kw_only=True):
    """What a step's words ask for. Checks and deliveries go by name, as "tests" or "push"."""

    action: Action | None = None
    """None where its verb is not known, or is not meant as an order."""
    topics: frozenset[str] = frozenset()
    operates: bool = False
    """One of its verbs asks for a command."""
    files: tuple[str, ...] = ()
    """The words like a file's name that it is to act on."""
    creates: bool = False
    """It makes something new, which may be a text, and whose name is only a guess."""
    mentions: frozenset[str] = frozenset()
    checks: tuple[str, ...] = ()
    """What it is to run."""
    is_placed: bool = False
    """It says where or when they are to run, which an edit may bring about."""
    wants_green: bool = False
    expects_failure: bool = False
    is_conditional: bool = False
    """There may turn out to be nothing to do."""
    quoted: tuple[str, ...] = ()
    """What it has in backticks."""

    @property
    def changes(self) -> bool:
        return self.action in (Action.CHANGE, Action.REPAIR)

    @property
    def looks(self) -> bool:
        return self.action in (Action.READ, Action.VERIFY, Action.LOOK)

    @property
    def needs_work(self) -> bool:
        """Neither words, nor reading, nor a check will do."""
        return self.changes or (self.action is Action.OPERATE and not self.checks)


_LABEL = lazy(r"^(?:(?:step|task|part) ?)?(?:[a-z]{0,3}-?\d[\w.]*[ :.)-]+)?(?:\[\w{1,5}\] ?)*")
_SET_ASIDE = lazy(
    r"(?:[(\[:—–]| -) ?(?:skipped|deferred|dropped|cancell?ed|n/a|not|no|won't|obsolete|"
    r"superseded|out of scope|blocked|already)\b|\?$"
)
# "Write a summary" and "pin down the cause" open with a verb of change, and are done in words.
_MESSAGES = words("""
    summary findings recommendation recommendations explanation answer response report feedback
    plan approach proposal analysis assessment comparison breakdown overview list notes description
    message user decision verdict outline questions review cause diagram design
""")
_TROUBLES = words("errors failures tests warnings issues conflicts comments findings found")
_IDIOM = lazy(r"\w+ down\b|(?:wrap|write) up\b|make (?:sure|certain)\b")
_CONDITIONAL = lazy(r"\b(?:if|any|optional(?:ly)?|needed|necessary|required|appropriate)\b")
_FAILURE = lazy(
    r"\b(?:fail|red\b|tdd|repro|baseline|current|initial|bug|crash|error|invalid|reject|refus|"
    r"den[iy]|block|exit|rais|catch|whether|what|which|if\b)"
)
_FILE = lazy(r"(?<![\w./*@-])((?:[\w.@-]{1,80}/){0,12}[\w-][\w.-]{0,80}\.[a-z]{1,10})(?![\w(/*])")
_BY_NAME = words("readme changelog dockerfile makefile gemfile")
_CLAUSE_END = lazy(r",? (?:and then|and|then|so|until|[&+]) |[,;:] ")
_CHECKS = {
    **dict.fromkeys(words("test tests suite specs pytest jest vitest rspec phpunit"), "tests"),
    **dict.fromkeys(words("lint linter linters linting eslint ruff clippy vet rubocop"), "lint"),
    **dict.fromkeys(words("typecheck type-check typechecker mypy tsc pyright"), "typecheck"),
    **dict.fromkeys(words("build compilation"), "build"),
}
_GREEN = lazy(
    r"([\w-]+) (?:(?:all|still|now|is|are) ){0,2}(?:pass(?:es|ing)?|green|clean|succeeds?)"
    r"(?:$| (?:with|without|after|on|in|for|again|locally)\b)|^no ([\w-]+) errors$|"
    r"\bno (tests) fail$"
)
_DELIVERY = lazy(
    r"(?:git )?(?:(?P<commit>commit)(?: (?:all |the )*(?:changes|work|fix|it))?|"
    r"(?P<push>push)(?: (?:the )?(?:changes|branch|it))?"
    r"(?: to (?:\S+ ){0,2}(?:origin|remote|upstream|main|master|github|branch))?|"
    r"(?:open|create|raise) (?:a |the )?(?:draft )?(?P<pr>pr|pull request))"
)


@lru_cache(maxsize=256)
def order_of(step: str) -> Order:
    step = step[:400]
    text = _LABEL.sub("", from_verb(step.replace("`", "").replace("*", "")))
    topics = keywords(step)
    if _SET_ASIDE.search(text):
        return Order(action=Action.OTHER, topics=topics)
    if is_foreign(step) or not (said := words_of(_FILE.sub("file", text))):
        return Order(topics=topics)
    action = VERBS.get(said[0])
    if action is Action.CHANGE and (_IDIOM.match(text) or _head(said) in _MESSAGES):
        action = Action.OTHER
    mentions = frozenset(_CHECKS[word] for word in said if word in _CHECKS)
    clauses = _CLAUSE_END.split(text)
    may_ask = action is not Action.OTHER or said[0] in ("get", "make", "open", "lint")
    green = _wanted_green(clauses) if may_ask else []
    checks = (*(_to_run(clauses, mentions) if may_ask else ()), *green)
    repairs = action is Action.REPAIR
    acts_on_files = repairs or action in (Action.CHANGE, Action.READ) or said[0] == "mention"
    return Order(
        action=action,
        topics=topics,
        operates=any(VERBS.get(clause.partition(" ")[0]) is Action.OPERATE for clause in clauses),
        files=_files(text) if acts_on_files else (),
        creates=said[0] in ("create", "write", "extract", "implement", "document", "make"),
        mentions=mentions,
        checks=tuple(dict.fromkeys(checks)),
        is_placed=not green and not {"in", "on", "before", "after", "as"}.isdisjoint(said),
        wants_green=bool(green),
        expects_failure=not (green or repairs or "fixed" in said) and bool(_FAILURE.search(text)),
        is_conditional=bool(_CONDITIONAL.search(text)) or (repairs and _head(said) in _TROUBLES),
        quoted=tuple(step.split("`")[1::2]),
    )


def _head(said: list[str]) -> str:
    """The last word of the object: "plan" in "write a rollout plan for March"."""
    end = next((i for i, word in enumerate(said) if i and word in PREPOSITIONS), len(said))
    return next((word for word in reversed(said[:end]) if word not in ("again", "locally")), "")


def _wanted_green(clauses: list[str]) -> list[str]:
    subjects = (found[found.lastindex or 0] for c in clauses if (found := _GREEN.search(c)))
    return [_CHECKS[word] for word in subjects if word in _CHECKS]


def _to_run(clauses: list[str], mentions: frozenset[str]) -> list[str]:
    due: list[str] = []
    runs = True  # a bare "lint" is an order to run it, but not in "add docs and tests"
    for clause in clauses:
        said = words_of(clause) or [""]
        is_order = said[0] in ("run", "rerun", "re-run", "execute")
        runs = is_order or (runs and len(said) == 1 and clauses != ["tests"])
        if delivery := _DELIVERY.fullmatch(clause):
            due.append(str(delivery.lastgroup))
        elif runs and (head := _head(said)) in _CHECKS:
            due.append(_CHECKS[head])
        elif is_order and said[1:] == ["them"]:
            due += sorted(mentions)
        if "to" in said and not due:  # the rest is a purpose: "a script to build and run tests"
            break
    return due


def _files(text: str) -> tuple[str, ...]:
    """Those that are the verb's object, or the place of the work."""
    said = [word.strip(",:()") for word in text.split() if word not in ("the", "a", "an")]
    if "or" in said:
        return ()
    found: list[str] = []
    for index, word in enumerate(said[1:], 1):
        before, after = said[index - 1], said[index + 1 : index + 2]
        is_place = before == "in" or (before == "to" and said[0] == "add")
        is_object = index == 1 or (before == "and" and said[index - 2] in found)
        ends_phrase = not after or after[0] in PREPOSITIONS or after[0] == "and"
        if (is_place or is_object) and ends_phrase and (word in _BY_NAME or _FILE.fullmatch(word)):
            found.append(word)
    return tuple(found)
