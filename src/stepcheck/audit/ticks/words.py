"""Cuts text down to words that can be compared, and tells whether it is English."""

from stepcheck._language.stems import stem
from stepcheck._util.patterns import lazy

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
    """No list of English words says anything about it."""
    own = _QUOTED.sub("", text)
    return bool(_OTHER_SCRIPT.search(own) or _OTHER_GRAMMAR.search(own))
