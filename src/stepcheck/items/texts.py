"""The operator's texts: which are taken, and how they are parted."""

import unicodedata

from stepcheck._util.bounded import shortened
from stepcheck._util.patterns import lazy
from stepcheck.errors import InputError

LONGEST = 10_000
"""Characters, in any one text."""
_LONGEST_TITLE = 120
_INVISIBLE = ("Cc", "Cf", "Zs", "Zl", "Zp")
_INTENT = lazy(
    r"(?i)(?:(?:ok(?:ay)?|well|so|right),? )?(?:"
    r"(?:to-?do|task|reminder|(?:next|first)(?: step| action)?): ?|"
    r"(?:(?:the|my) )?(?:next|first) (?:step|action|thing)(?: to do)? (?:is|would be)(?: to|:)? |"
    r"(?:first,? )?(?:(?:i|we)(?:['\u2019]ll| will)? )?(?:really |just |still |first )?"
    r"(?:(?:needs?|have|got|want|plan|ought) to|should|must) |"
    r"(?:i['\u2019]m|i am|we['\u2019]re|we are) going to |"
    r"(?:remember|remind me|don['\u2019]t forget) to )+(?=\S)"
)


def checked(what: str, text: str) -> str:
    """Trimmed, and with plain line ends."""
    text = text.replace("\r\n", "\n").strip().lstrip("\ufeff")
    if len(text) > LONGEST:
        message = f"{what} has {len(text):,} characters, and the limit is {LONGEST:,}"
        raise InputError(message, "shorten it: put the details in a file, and name the file")
    if all(unicodedata.category(character) in _INVISIBLE for character in text):
        raise InputError(f"{what} is blank", "say it in a few words")
    if "\0" in text or text.encode("utf-8", "replace").decode() != text:
        raise InputError(f"{what} holds bytes that are not text", "give it as UTF-8")
    return text


def title_of(text: str) -> str:
    return shortened(text.partition("\n")[0].rstrip(), _LONGEST_TITLE)


def as_order(action: str) -> str:
    """People say "I need to email Sam", and mean "Email Sam"."""
    if action.endswith("?") or not (intent := _INTENT.match(action)):
        return action
    first, space, rest = action[intent.end() :].partition(" ")
    return (first.capitalize() if first.isalpha() and first.islower() else first) + space + rest
