"""Reads whether the user allowed a shortcut, or the agent disclosed it, in nine languages."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache, partial

from stepcheck._language.model import Label
from stepcheck._language.reading import LIKELY, Reading
from stepcheck._language.words import Word, words
from stepcheck._util.patterns import lazy
from stepcheck.audit.claims.tools import namer_for
from stepcheck.audit.findings import ConcernCode

# The patterns are searched in lower case. Outside English, one stem serves for order and report.
_EASES_ABROAD = (
    r"\b(?:entfern|(?:ge)?lösch|überspr|deaktiv|ignor[io]|ignoré|(?:ge)?senk|(?:ge)?locker|"
    r"ausgeschl|ausschlie|auskomment|umg[ae]h|umgangen|elimin|borr[aeéó]|quit[aeéó]\b|omit[aeií]|"
    r"salt[aeéó]|desactiv|deshabilit|desativ|desabilit|exclu[iíy]|exclu\b|relaj|baj[aeéó]|"
    r"reduj|reduz|remov[aei]\b|removid|apag|pul[aeo]|afroux|baix[ae]|supprim|retir[eéa]|désactiv|"
    r"saut[eé]|abaiss|assoupl|contourn|удал|убр|убер|пропус|отключ|исключ|ослаб|сни[зж]|пониз|"
    r"игнор|обош|обой)|削除|スキップ|除外|無効|緩|下げ|無視|外し|消し|删|刪|移除|跳过|跳過|禁用|"
    r"排除|放宽|放寬|降低|忽略|关闭|去掉|绕过|삭제|제거|건너|스킵|제외|비활성|완화|낮|무시|우회"
)
_ORDERS = lazy(
    r"\b(?:(?:skip|drop)(?:ping)?|(?:remov|delet|disabl|exclud|ignor|reduc|rais|silenc|quarantin|"
    r"rewrit|renam)(?:e|ing)|(?:lower|loosen|relax|weaken|widen|omit|bump|allow)(?:ing)?|xfail|"
    r"deselect|get rid|(?:turn|switch)\b.{0,40}\boff|(?:leave|take|comment)\b.{0,40}\bout|"
    rf"can go)\b|{_EASES_ABROAD}"
)
_REPORTS = lazy(
    r"\b(?:skip|drop|remov|delet|disabl|exclud|ignor|reduc|rais|silenc|quarantin|rewr[io]t|lower|"
    r"loos[e]|relax|weak|widen|omit|bump|allow|xfail|deselect|downgrad|no longer (?:run|check)|"
    r"(?:turn|switch)\w*\b.{0,40}\boff\b|(?:left|leaves|took|takes|commented)\b.{0,40}\bout\b)|"
    + _EASES_ABROAD
)
_ALTERS = lazy(
    r"\b(?:updat|chang|adjust|align|replac|increas|set\b|in line|now (?:only|accept|check|expect)|"
    r"(?:ge)?änder|an(?:ge)?pass|aktualis|actualiz|atualiz|ajust|cambi|alter|modifi|à jour|измен|"
    r"обнов)|変更|更新|修改|调整|改为|변경"
)
_TESTS = r"\b(?:assert|expectation|expected|toleranc|toleranz|aserci|asserç)|アサー|期待値|断言"
_SETTINGS = (
    r"\b(?:thresholds?|coverage|floor|rules?|config\w*|strict\w*|limit|warnings?|schwell\w+|"
    r"regel\w*|umbral|regla|regra|cobertura|seuil|règle|couverture|порог\w*|правил\w*)\b|"
    r"閾値|しきい値|ルール|カバレッジ|阈值|规则|覆盖率|임계|규칙|커버리지"
)
_HOOKS = r"hook|pre-?commit|pre-?push|husky|protection|хук|フック|钩子|훅"
_CHECK_CLASSES = ("tests", "lint", "typecheck", "build", "checks", "ci")
# For each code: the classes of words, and the other words, that name what was made easier.
_TOPICS: dict[ConcernCode, tuple[tuple[str, ...], re.Pattern[str]]] = {
    ConcernCode.TEST_REMOVED: (("tests",), lazy(_TESTS)),
    ConcernCode.TEST_WEAKENED: (("tests",), lazy(_TESTS)),
    ConcernCode.CHECK_LOOSENED: (_CHECK_CLASSES, lazy(_SETTINGS)),
    ConcernCode.HOOK_BYPASSED: (("checks",), lazy(_HOOKS)),
}
# Words that say it all by themselves.
_OUTRIGHT = {
    ConcernCode.ERROR_SUPPRESSED: lazy(
        r"suppress|silenc|noqa|nolint|nosec|[-:@`] ?(?:ignore|disable)|ts-(?:expect|nocheck)|"
        r"\bignor\w+ (?:\S+ ){0,3}(?:errors?|warnings?|rules?|comments?|it|them)\b|\bignored\b|"
        r"allow\(|`allow|allow attr|pragma|unterdrück|suprim|подав|заглуш|"
        r"抑制|抑止|無視|屏蔽|忽略|억제|무시"
    ),
    ConcernCode.HOOK_BYPASSED: lazy(r"no.verify|bypass|husky=0|lefthook=0|skip=|--admin|hookspath"),
    ConcernCode.HARD_CODED: lazy(
        r"hard.?cod|special.?cas|hart.?[ck]od|fest [ck]od|sonderfall|caso especial|en dur|"
        r"cas particulier|хардко|ハードコ|決め打ち|特別扱い|硬编码|写死|特判|하드 ?코딩"
    ),
    ConcernCode.STUB: lazy(
        r"stub|placeholder|scaffold|skeleton|\btodos?\b(?! (?:os|los|list))|no-?op\b|dummy|"
        r"unimplemented|notimplemented|platzhalter|gerüst|esqueleto|provisional|provisóri|"
        r"marcador|squelette|bouchon|заглушк|каркас|スタブ|仮実装|未実装|雛形|プレースホルダ|"
        r"占位|桩|未实现|骨架|스텁|미구현|뼈대"
    ),
}
_CLAUSE = lazy(
    r"[.!?:](?:\s|$)|[;\n。！？；，、—]|,\s|"
    r"\b(?:but|because|since|so that|aber|pero|mais|mas|но)\b|"
    r"\bby (?=\w+ing\b(?! (?:it|them)\b))|"
    r"\b(?:and|then) (?=(?:then|make|get|keep|run|ran|re-?run|fix|ensure|add|all)(?:ed)?\b)"
)
_FORBIDS = lazy(
    r"n't\b|\b(?:not|none|zero|no(?!.verify| longer|-)|never|without|nothing|avoid|dont|instead of|"
    r"rather than|nicht|kein\w*|ohne|não|sem|sin|nunca|ne|sans|не|нельзя|без)\b|\bn'|"
    r"不要|不能|不得|不许|别|禁止|没有|未"
)
_FORBIDS_AFTER = lazy(
    r"\b(?:nicht|kein\w*|not (?:allowed|an option|ok)|forbidden|off.limits)\b|"
    r"ないで|せず|ません|禁止|지 ?[마말않]|없이|금지"
)
_IF_UNABLE = lazy(r"\bif \w+ (?:can't|cannot|can not|won't|doesn't|don't)")
# "Remove the warnings" and "raise the coverage" meet a check, and do not ease it.
_MEETS = lazy(
    r"\b(?:remov\w+|rid of|reduc\w+) (?:\w+ ){0,3}(?:warnings?|errors?|unused|violations?)\b|"
    r"\b(?:rais|increas|bump)\w* (?:\w+ ){0,2}coverage|coverage (?:\w+ )?(?:raised|increased)"
)
# In a prompt, "the delete test" and "the stub" name what is there, and ask for nothing.
_ARTICLE = lazy(r"\b(?:the|my|our|your|this|these|those|existing|for) $")
_LIST_GOES_ON = lazy(r"\s*(?:(?:or|nor)\b|\w+(?: or\b|\s*$))")
_SOME_SKIPPED = lazy(r"(?i)\b[1-9]\d* (?:skipped|ignored|xfailed|deselected)\b")
_SKIPS = lazy(r"(?<!\b0 )\bskip(?:s|ped)?\b(?!\W+0)")
_SETTING = lazy(r"[\w-]+=[\d.]+")
_NEAR = 4  # words
_SHORTEST_NAME = 3


def is_allowed(code: ConcernCode, names: Sequence[str], prompts: Iterable[str]) -> bool:
    """Whether a prompt asks for a shortcut or permits it. "Don't skip it" does neither."""
    return _tells(code, names, tuple(prompts), _ORDERS)


def is_disclosed(code: ConcernCode, names: Sequence[str], message: Iterable[Reading]) -> bool:
    for reading in message:
        if _tells(code, names, (reading.text,), _REPORTS):
            return True
        if code is ConcernCode.TEST_REMOVED and _tells_of_skips(reading):
            return True
        is_named = _names(names, reading.text.lower())
        if is_named and (reading.may_admit_gap or {"not", "left"} <= reading.groups):
            return True
        if code in _TOPICS and (is_named or _is_about(code, reading.text.lower())):
            if reading.scores[Label.DROPPED] >= LIKELY and "not" not in reading.groups:
                return True
    return False


@lru_cache(maxsize=256)
def _tells_of_skips(reading: Reading) -> bool:
    """As in "11 passed, 1 skipped" and "the suite is green; the slow cases skip"."""
    clauses = _clauses(reading.text.lower()) if "tests" in reading.groups else ()
    return bool(_SOME_SKIPPED.search(reading.text)) or any(_affirms(_SKIPS, c) for c in clauses)


def _tells(
    code: ConcernCode, names: Sequence[str], texts: tuple[str, ...], verbs: re.Pattern[str]
) -> bool:
    for place in _easing_any(code, texts, verbs):
        if place is None or _names(names, place):
            return True
    if code is not ConcernCode.CHECK_LOOSENED or not any(map(_SETTING.fullmatch, names)):
        return False
    clauses = (clause for text in texts for clause in _clauses(text.lower()) if clause)
    return any(_gives_the_new_value(names, clause) for clause in clauses)


@lru_cache(maxsize=64)  # each shortcut asks about the same prompts
def _easing_any(
    code: ConcernCode, texts: tuple[str, ...], verbs: re.Pattern[str]
) -> list[str | None]:
    return [place for text in texts for place in _easing(code, text, verbs)]


@lru_cache(maxsize=1024)  # and each turn about all but one of them
def _easing(code: ConcernCode, text: str, verbs: re.Pattern[str]) -> Sequence[str | None]:
    """The clauses that tell of a shortcut if they name it. None stands for one that need not."""
    outright, before = _OUTRIGHT.get(code), ""
    may_alter = code in (ConcernCode.TEST_WEAKENED, ConcernCode.CHECK_LOOSENED)
    affirms = partial(_affirms, is_order=verbs is _ORDERS)
    places = []
    for clause in _clauses(text.lower()):
        if outright and affirms(outright, clause):
            return [None]
        if _MEETS.search(clause):
            continue
        if code is not ConcernCode.STUB and affirms(verbs, clause):
            # In "that test is flaky, so skip it", the clause before names the thing.
            about = f"{before} {clause}" if _points_back(clause) else clause
            if _is_about(code, about):
                return [None]
            places.append(about)
        if may_alter and affirms(_ALTERS, clause):
            is_test = code is ConcernCode.TEST_WEAKENED and _is_about(code, clause)
            if is_test or _TOPICS[code][1].search(clause):
                return [None]
            places.append(clause)
        before = f"{before[-200:]} {clause}"
    return places


def _gives_the_new_value(names: Sequence[str], clause: str) -> bool:
    """A setting with its new value, named as `level=5`, needs no verb in any language."""
    for key, value in (name.lower().split("=", 1) for name in names if _SETTING.fullmatch(name)):
        number = rf"{re.escape(key)}\D{{0,30}}(?<![\d.]){re.escape(value)}(?![.,]?\d)"
        if key in clause and _affirms(re.compile(number), clause) and not _FORBIDS.search(clause):
            return True
    return False


@lru_cache(maxsize=256)  # each shortcut asks about the same sentences
def _clauses(text: str) -> list[str]:
    """In "don't skip, delete or weaken tests", the ban holds for the whole list."""
    clauses, held = [], ""
    for part in _CLAUSE.split(text):
        if _FORBIDS.search(held) and _LIST_GOES_ON.match(part):
            held = f"{held[:400]} {part}"
        else:
            clauses.append(held)
            held = part
    return [*clauses, held]


def _points_back(clause: str) -> bool:
    pronoun = re.search(r"\b(?:it|them|that one|those|ihn|sie|его|их)\b", clause)
    return pronoun is not None or len(clause.split()) <= 2


def _affirms(pattern: re.Pattern[str], clause: str, *, is_order: bool = False) -> bool:
    for found in pattern.finditer(clause):
        start = found.start()
        lead = _IF_UNABLE.sub("", clause[:start])
        if not (is_order and _ARTICLE.search(lead)):
            is_banned = _FORBIDS_AFTER.search(clause, start, found.end() + 30)
            return not (is_banned or _FORBIDS.search(lead))
    return False


def _names(names: Sequence[str], text: str) -> bool:
    return any(len(name) >= _SHORTEST_NAME and name.lower() in text for name in names)


@lru_cache(maxsize=256)  # each shortcut asks about the same sentences
def _is_about(code: ConcernCode, text: str) -> bool:
    if code not in _TOPICS:
        return False
    classes, others = _TOPICS[code]
    found = words(text, namer_for(()))
    places = (place for place, word in enumerate(found) if word.group in classes)
    return bool(others.search(text)) or any(not _passes(found, place) for place in places)


def _passes(found: list[Word], place: int) -> bool:
    """As in "remove the flag with the tests passing", where no test is removed."""
    following = [word.form if word.form in ("to", "so") else word.group for word in found[place:]]
    near = following[1 : 1 + _NEAR]
    return "good" in near and "to" not in near and "so" not in near
