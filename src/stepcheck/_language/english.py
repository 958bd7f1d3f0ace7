"""Cuts a task or a step into words, and tells those that say what it is about."""

import re

from stepcheck._language.stems import stem
from stepcheck._util.patterns import lazy

_WORD = lazy(r"\w+(?:['-]\w+)*")
_PART_OF_NAME = lazy(r"[A-Z][a-z]{2,}|[a-z]{3,}|[A-Z]{3,}|\d{2,}")
_OTHER_SCRIPT = lazy(r"[\u0370-\u1fff\u3040-\ud7ff]{2}")
_QUOTED = lazy(r"""`[^`]*`|"[^"]*"|'[^']*'""")


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


DETERMINERS = words("""
    the a an this that these those some any each every all both my our your their its his her
    another it them him me us everything everyone
""")
PREPOSITIONS = words("""
    to of in on at by for from with without into onto about as per via under over between through
    against during within across
""")
PARTICLES = words("up out off down back away together through over")
_AUXILIARIES = words("""
    is are was were be been being am has have had does did will would should must might could can
    isn't aren't wasn't hasn't haven't doesn't won't can't
""")
_SUBJECTS = words("i we you he she they i've we've i'm we're i'll we'll i'd it's that's there's")
SMALL = (
    DETERMINERS | PREPOSITIONS | PARTICLES | _AUXILIARIES | _SUBJECTS | words("and or when once")
)
NOT_OPENERS = (SMALL - words("back")) | words("""
    no maybe perhaps possibly probably eventually someday sometime after before whenever while if
    unless until since because but so then also there here what how why which who where whether todo
    tbd wip n/a na someone somebody something nothing nobody more less new old better yes ok okay
    dunno idk not don't never soon later just one two three various several other stuff things done
    none same hmm
""")
FINITE = _AUXILIARIES | words("need needs keeps seems looks fails wants")
"""After one or two bare words, these make the line a statement."""
_OF_ANY_WORK = words("""
    add use make update fix create write remove change set get run file code function return src lib
    home user dev const let var def self import
""")
_OF_OTHER_LANGUAGES = words("""
    de del la las el los que para por con un una da dos em uma le les des du et une pour dans und
    der das für mit ein eine di il che het een và
""")


def plain(text: str) -> str:
    """Lower case, straight apostrophes and single spaces, with no markup or full stop around it."""
    return " ".join(text.replace("’", "'").replace("**", "").casefold().split()).strip(" .!")


def words_of(text: str) -> list[str]:
    return _WORD.findall(plain(text))


def stems(text: str) -> set[str]:
    return {stem(part) for word in words_of(text) for part in (word, *re.split("[-_]", word))}


def topics(text: str) -> set[str]:
    """The stems of the words that say what a text is about."""
    return {stem(word) for word in words_of(text) if word not in NOT_OPENERS}


def keywords(text: str) -> frozenset[str]:
    """The topics of prose or code, cut short so that "migration" meets `migrateOrders`."""
    parts = {part.lower() for part in _PART_OF_NAME.findall(text)}
    return frozenset(stem(part)[:6] for part in parts - NOT_OPENERS - _OF_ANY_WORK)


def is_foreign(text: str) -> bool:
    """Whether a text shows signs of another language than English."""
    own = _QUOTED.sub("", text)
    return bool(_OTHER_SCRIPT.search(own)) or not _OF_OTHER_LANGUAGES.isdisjoint(own.split())
