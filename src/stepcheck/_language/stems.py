"""Reduces the forms of an English word to one."""

import re
from functools import lru_cache

_ENDING = re.compile(r"(?<=\w\w)(?:ie[sd]|ing|ed|es|(?<!s)s|e|y)$")
_IRREGULAR = dict(
    pair.split(":")
    for pair in """
    sent:send written:write wrote:write paid:pay made:make bought:buy built:build ran:run rung:ring
    taken:take took:take given:give gave:give told:tell spoken:speak found:find brought:bring
    drawn:draw chosen:choose swept:sweep hung:hang met:meet sold:sell fed:feed thrown:throw
    rewritten:rewrite rebuilt:rebuild mown:mow got:get held:hold seen:see taught:teach bled:bleed
    """.split()
)


@lru_cache(maxsize=4096)
def stem(word: str) -> str:
    """Not always a word, but the same for a word's common forms."""
    word = word.removesuffix("'s")
    word = _ENDING.sub("", _IRREGULAR.get(word, word)).removesuffix("e")
    return word[:-1] if word[-2:-1] == word[-1:] else word
