"""Says of each sentence of a message what it asserts, and how surely."""

from functools import cached_property

from stepcheck._language import gaps
from stepcheck._language.model import Label, Scores, features, shipped
from stepcheck._language.sentences import Sentence, sentences
from stepcheck._language.words import Namer, words

# Chosen from `training/train.py --score`, on projects that the model had not seen.
POSSIBLE = -200  # enough beside an exact pattern and the record
PLAUSIBLE = -100
LIKELY = 15
PROBABLE = 50
SURE = 100
_DONE = -130
_GAP = -150


class Reading:
    """One sentence. It is scored on first need, as most are about nothing that is asked."""

    def __init__(self, sentence: Sentence, namer: Namer) -> None:
        self.sentence, self._namer = sentence, namer
        self.text = sentence.text
        self.words = words(sentence.text, namer)
        self.groups = {word.group for word in self.words}
        """The classes of its words, such as "tests", "good" and "<hash>"."""

    @cached_property
    def scores(self) -> Scores:
        return shipped().scores(features(self.sentence, self.words, self._namer))

    @cached_property
    def around(self) -> set[str]:
        """The classes of the words in its heading, its table's header and the sentence before."""
        context = f"{self.sentence.heading} {self.sentence.columns} {self.sentence.previous}"
        return {word.group for word in words(context, self._namer)}

    @property
    def is_done(self) -> bool:
        """Whether it says that the work is finished."""
        return self.scores[Label.DONE] >= _DONE

    @cached_property
    def admits_gap(self) -> bool:
        """Whether it admits that something is failing, unverified or left undone."""
        signs = gaps.signs(self.sentence, self.words, self._namer)
        return gaps.weigh(signs, self.scores[Label.GAP], gaps.shipped_table()) >= _GAP

    @property
    def may_admit_gap(self) -> bool:
        """The same, more generously, for where it can only spare the agent a flag."""
        return self.scores[Label.GAP] >= 0 or self.admits_gap


def read(message: str, namer: Namer) -> list[Reading]:
    return [Reading(sentence, namer) for sentence in sentences(message)]
