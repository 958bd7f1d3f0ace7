"""Cuts prose and code down to words that can be compared."""

from stepcheck.patterns import lazy

_COMMON = frozenset(
    "the and for with from that this into all any new add use make update fix create write remove "
    "change set get run file code function return src lib home user dev const let var def self "
    "not its each then when per out are was has can should import".split()
)
_WORD = lazy(r"[A-Z][a-z]{2,}|[a-z]{3,}|[A-Z]{3,}|\d{2,}")


def words_in(text: str) -> frozenset[str]:
    """The telling words of prose or code, cut to a crude stem."""
    found = (word.lower() for word in _WORD.findall(text))
    return frozenset(word.removesuffix("s")[:6] for word in found if word not in _COMMON)
