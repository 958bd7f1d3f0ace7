"""Weighs whether a sentence admits a gap, by coarse signs such as "I", a denial and "yet".

The network has seen too few real admissions to tell them from findings about code, so a linear
model of these signs joins it. `training/train.py` builds its table.
"""

from collections.abc import Mapping, Sequence
from functools import cache, lru_cache

from stepcheck._language.model import packaged
from stepcheck._language.sentences import Sentence
from stepcheck._language.words import Namer, Word, words

TABLE = "gaps.tsv"
# A word that ends in `*` stands for all that start so.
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
_SORT_OF = {word: sort for sort, row in _SORTS.items() for word in row.split()}
_CLASSES = frozenset(("not", "if", "good", "tests"))
_ABSENCE = frozenset("no nothing none without zero never なし".split())
_NEAR = 3


def signs(sentence: Sentence, own: Sequence[Word], namer: Namer) -> set[str]:
    """The sorts of its words, alone and in near pairs, and those of its heading."""
    sorts = [_sorts(word.form, word.group) for word in own]
    found = {"always", f"as {sentence.shape}", f"length {min(len(own).bit_length(), 6)}"}
    for place, here in enumerate(sorts):
        for sort in here:
            found |= {sort, f"opens with {sort}"} if place < 2 else {sort}
            following = sorts[place + 1 : place + 1 + _NEAR]
            found.update(f"{sort}, {other}" for later in following for other in later)
    above = words(sentence.heading, namer)
    return found | {f"under {sort}" for word in above for sort in _sorts(word.form, word.group)}


def weigh(found: set[str], network_score: int, table: Mapping[str, int]) -> int:
    """Both models' opinion, in hundredths. A network that is sure counts for more."""
    opinion = max(network_score, -800) // 4 + max(network_score - 100, 0)
    return opinion + sum(table.get(sign, 0) for sign in found)


@cache
def shipped_table() -> dict[str, int]:
    rows = (row.split("\t") for row in packaged(TABLE).decode().splitlines())
    return {sign: int(weight) for sign, weight in rows}


@lru_cache(maxsize=16_384)
def _sorts(form: str, group: str) -> tuple[str, ...]:
    keys = (form, *(f"{form[:length]}*" for length in range(min(len(form), 12), 2, -1)))
    own = next(((_SORT_OF[key],) for key in keys if key in _SORT_OF), ())
    if group == "not":
        return (*own, "no" if form in _ABSENCE else "not")
    return (*own, group) if group in _CLASSES else own
