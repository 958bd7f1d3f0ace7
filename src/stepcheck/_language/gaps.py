"""Weighs whether a sentence admits a gap, by coarse signs such as "I", a denial and "yet".

The network has seen too few real admissions to tell them from findings about code, so a linear
model of these signs joins it. `training/train.py` builds its table.
"""

from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from itertools import repeat

from stepcheck._language.model import packaged
from stepcheck._language.sentences import Sentence
from stepcheck._language.words import Namer, Vocabulary, Word, words

TABLE = "gaps.tsv"
_SORTS = {
    "I": "i i've i'm i'd we we've my me ich eu je я 我",
    "you": "you your you'd you're you'll yourself",
    "unable": "can't cannot couldn't unable できません できな 無法 无法",
    "past": "didn't did haven't hasn't have has wasn't weren't was were been",
    "tried": "run ran rerun re-run verif* test tested validat* confirm* exercis* check checked "
    "assess* reproduc* cover* unit-tested",
    "made": "implement* fix fixed address* done built wired applied appli* touch* chang* started "
    "added includ* updated deployed resolved handled finished complete*",
    "sent": "commit committed pushed push uncommitted unstaged untracked staged unpushed",
    "undone": "unverified untested unchecked unfixed unresolved unaddressed unimplemented "
    "unconfirmed untouched incomplete outstanding unanswered",
    "put off": "defer* skip* postpon* punt* parked stub* 跳 スキップ 保留",
    "left": "left leave leaving",
    "rest": "remain* pending 残 剩",
    "still": "still yet 尚 아직",
    "open": "open needs need needed requir* missing waiting",
    "later": "follow-up* followup* later future separate* scope out-of-scope debt",
    "caveat": "caveat* honest* limit* gap gaps known loose deviation* risk*",
    "note": "note notes worth flag* heads-up",
    "chosen": "deliberate* intentional* purpose",
    "blocked": "block* denied refused unavailable",
    "failing": "fail fails failing failed failure* red 失敗 失败",
    "old": "pre-existing preexisting unrelated flak* 既有 既存",
    "here": "here locally local sandbox environment session manual*",
    "but": "but though however only except",
    "offer": "want shall let ? ？",
}
_SORTED = Vocabulary(_SORTS)
_CLASSES = frozenset(("not", "if", "good", "tests"))
_ABSENCE = frozenset("no nothing none without zero never なし".split())
_NEAR = 3


def signs(sentence: Sentence, own: Sequence[Word], namer: Namer) -> set[str]:
    """The sorts of its words, alone and in near pairs, and those of its heading."""
    found = {"always", f"as {sentence.shape}", f"length {min(len(own).bit_length(), 6)}"}
    earlier: list[tuple[int, str]] = []
    for place, sorts in enumerate(map(_sorts, own)):
        if not sorts:
            continue
        found.update(sorts)
        for sort in sorts:
            if place < 2:
                found.add(f"opens with {sort}")
            for before, other in reversed(earlier):
                if place - before > _NEAR:
                    break
                if before < place:
                    found.add(f"{other}, {sort}")
            earlier.append((place, sort))
    found.update(_under(sentence.heading, namer))
    return found


@lru_cache(maxsize=16)  # every item of a list asks again
def _under(heading: str, namer: Namer) -> list[str]:
    return [f"under {sort}" for word in words(heading, namer) for sort in _sorts(word)]


def weigh(found: set[str], network_score: int, table: Mapping[str, int]) -> int:
    """Both models' opinion, in hundredths. A network that is sure counts for more."""
    opinion = max(network_score, -800) // 4 + max(network_score - 100, 0)
    return opinion + sum(map(table.get, found, repeat(0)))


@cache
def shipped_table() -> dict[str, int]:
    rows = (row.split("\t") for row in packaged(TABLE).decode().splitlines())
    return {sign: int(weight) for sign, weight in rows}


@lru_cache(maxsize=16_384)
def _sorts(word: Word) -> tuple[str, ...]:
    _, form, group = word
    own = (sort,) if (sort := _SORTED.name_of(form)) else ()
    if group == "not":
        return (*own, "no" if form in _ABSENCE else "not")
    return (*own, group) if group in _CLASSES else own
