"""Reads what a task sets out to change. A wording that is not known here names nothing."""

import posixpath
from typing import NamedTuple

from stepcheck._util.patterns import lazy

ARTIFACT = "Artifact: "
"""Starts the line in which the operator names the product outright."""

_CLAUSE = lazy(r"\n|[.;!?](?:\s|$)|,? (?:and )?then ")
_WORD = lazy(r"[\w./+-]+|[^\s`\"]")
_FILE = lazy(r"[\w./+-]*\.[A-Za-z]\w*|[\w.+-]+/[\w./+-]+|[A-Z]\w*file")
_PLACING = frozenset(
    "add append insert write save put record list export copy move create generate".split()
)
_REMOVING = frozenset("remove delete drop".split())
_EDITING = frozenset(
    "fix mend repair correct update change edit set raise lower increase reduce bump rename "
    "replace rewrite regenerate refresh sort format translate implement refactor fill".split()
)
_VERBS = _PLACING | _REMOVING | _EDITING
_ARTICLES = frozenset("a an the all each every our my".split())
_LINKS = frozenset("in into to from for of with by on at as so and , : (".split())
_OTHER_CLAUSE = lazy(
    r"that|which|whose|who|what\w*|where|when|why|how|until|if|because|but|not|never|without|"
    r"i|we|you|it|they|is|are|was|were|like|per|against|similar|equal|identical|same|"
    r"according|using|match\w*|pass(?:es|ing)?|fail\w*|mismatch\w*|differen\w*"
)
_PARTICIPLE = lazy(r"\w{2,}[^e]ed|\w{3,}ing|\w+own|seen|given|written|found|caught|hit")
_LONGEST_PHRASE = 3


class Task(NamedTuple):
    """What a task's words say is to be changed."""

    products: frozenset[str]
    """The files that are an order's object, or the place of its object, and the artifact."""
    artifacts: frozenset[str]
    subjects: frozenset[str]
    """The words of the orders' objects, in lower case: `add` in "Fix add in calc.py"."""
    asks_for_tests: bool


def read(text: str) -> Task:
    products, artifacts, subjects, asks_for_tests = set[str](), set[str](), set[str](), False
    for clause in _CLAUSE.split(text):
        words = _WORD.findall(clause.removeprefix(ARTIFACT))
        if clause.startswith(ARTIFACT):
            artifacts.update(words)
        elif words and (verb := words[0].lower()) in _VERBS:
            things, files = _order(verb, words[1:])
            products.update(files)
            subjects.update(word.lower() for word in things)
            asks_for_tests |= verb in _PLACING and things[-1:] in (["test"], ["tests"])
    return Task(
        frozenset(products | artifacts), frozenset(artifacts), frozenset(subjects), asks_for_tests
    )


def names(words: frozenset[str], path: str) -> bool:
    """Whether one of the words is the path, or its end."""
    return any(f"/{path}".endswith(f"/{posixpath.normpath(word)}") for word in words)


def _order(verb: str, words: list[str]) -> tuple[list[str], list[str]]:
    """The words of the verb's object, and the files that it changes."""
    words = [word for word in words if word.lower() not in _ARTICLES]
    if files := _files(words):  # what is copied or exported stays as it is
        if verb not in ("copy", "export", "list", "append", "insert", "implement"):
            return [], files
    things = _phrase(words)
    rest, links = words[len(things) :], list[str]()
    phrase = things
    while phrase and rest and rest[0] in _LINKS:
        if len(phrase) > 1 and _PARTICIPLE.fullmatch(phrase[-1]):  # "the bug reported in"
            break
        link, *rest = rest
        if (files := _files(rest)) and _is_place(verb, link, links):
            return things, files
        links.append(link)
        phrase = _phrase(rest)
        rest = rest[len(phrase) :]
    return things, []


def _is_place(verb: str, link: str, earlier: list[str]) -> bool:
    """In "Add support for the rows in a.csv", the file belongs to the rows and not to the verb."""
    if link in ("to", "into"):
        return verb in _PLACING and set(earlier) <= {"for", "of", "from", "with"}
    if link == "from":
        return verb in _REMOVING and set(earlier) <= {"for", "of"}
    return link == "in" and verb != "implement" and set(earlier) <= {"to"}


def _phrase(words: list[str]) -> list[str]:
    """The few plain words at the start."""
    found: list[str] = []
    for word in words[:_LONGEST_PHRASE]:
        if word in _LINKS or _OTHER_CLAUSE.fullmatch(word.lower()):
            break
        found.append(word)
    return found


def _files(words: list[str]) -> list[str]:
    """The files listed at the start. One that a noun or a verb follows is only mentioned."""
    found = []
    for word, after in zip(words, [*words[1:], ","], strict=False):
        if _FILE.fullmatch(word) and (after in _LINKS or after in ("that", "which", "file")):
            found.append(word)
        elif not (found and word in (",", "and")):
            break
    return found
