"""Cuts a sentence into words, and sorts some of them into classes that all languages share.

The classes decide nothing. They let the model carry what it learned of one word or language over
to another, and they say what a sentence is about.
"""

from collections.abc import Callable, Mapping
from functools import lru_cache
from itertools import chain, repeat
from typing import NamedTuple

from stepcheck._util.patterns import lazy

_SHORTEST_STEM = 3


class Vocabulary:
    """Words, sorted under names. A word that ends in `*` stands for all that start so."""

    def __init__(self, rows: Mapping[str, str]) -> None:
        self.listed = {word: name for name, row in rows.items() for word in row.split()}
        self._stems: dict[str, list[str]] = {}
        for stem in sorted((w[:-1] for w in self.listed if w[-1] == "*"), key=len, reverse=True):
            self._stems.setdefault(stem[:_SHORTEST_STEM], []).append(stem)

    def name_of(self, word: str) -> str:
        """The name that the word is listed under, or else its longest stem. Empty if neither is."""
        if word in self.listed:
            return self.listed[word]
        for stem in self._stems.get(word[:_SHORTEST_STEM], ()):
            if word.startswith(stem):
                return self.listed[f"{stem}*"]
        return ""


_CLASSES = {
    "tests": "test tests testing tested teste testes testsuite testlauf testfälle suite suites "
    "suíte spec specs e2e unittests doctest* prueba pruebas тест* テスト 测试 測試 单测 用例 "
    "테스트",
    "build": "build builds built rebuil* compil* kompili* baut gebaut сборк* собира* собрал* "
    "компил* скомпил* ビルド コンパイル 构建 構建 建置 编译 編譯 빌드 컴파일",
    "lint": "lint* vet fmt gofmt gofumpt diagnostics spotless vale commitlint markdownlint "
    "textlint format formatting formatter линт* リント 린트",
    "typecheck": "typecheck* type-check* type types typescript typage tipos tipagem typprüfung "
    "typfehler типов типы типиз* 型チェック 型エラー 型検査 类型 型別 類型 타입",
    "checks": "check checks gate gates hooks verif* vérif* validat* prüfung* checagens "
    "comprobaciones провер* チェック 検証 检查 檢查 验证 驗證 검사 검증",
    "commit": "commit* comit* committet коммит* закоммит* コミット 提交 커밋",
    "push": "push* force-push* gepusht poussé* пуш* запуш* プッシュ 推送 푸시",
    "pr": "pr prs mr pull pull-request プルリク 拉取请求",
    "ci": "ci pipeline pipelines actions workflow workflows пайплайн* 流水线 파이프라인",
    "merge": "merg* squash-merg* gemergt fusion* mescl* zusammengeführt смерж* смёрж* влит* "
    "слит* マージ 合并 合併 머지 병합",
    "deploy": "deploy* redeploy* releas* publish* shipped live despleg* desplieg* déploy* "
    "déploi* publié* publicad* implantad* veröffentlich* ausgeliefert депло* задепло* опубликов* "
    "развёрнут* релиз* デプロイ リリース 公開 部署 发布 發布 上线 上線 배포 릴리스",
    "good": "pass passes passed passing green clean cleanly succe* ok fine good happy ✓ ✔ ✅ ☑ "
    "🟢 bestanden bestehen grün erfolgreich sauber fehlerfrei pasan pasa pasaron verde verdes "
    "limpio passam passa passou passaram passando limpo sucesso passent passe réussi* vert verts "
    "проход* прошл* прошёл пройден* зелён* успешн* 成功 パス 通過 通り 通っ 合格 グリーン 通过 "
    "全绿 全綠 全過 乾淨 干净 통과 성공",
    "left": "remain* pending deferred skipped stub* todo unchecked yet still blocked caveat* "
    "limitation* pendente pendiente ausstehend 残 保留 尚 剩 待 아직",
    "bad": "fail* error* broken red flak* warning* issues ❌ ✗ ✘ ⚠ 🔴 fehl* falla* fallo* falh* "
    "erro erros erreur* échou* échec* пада* ошибк* упал* 失敗 エラー 失败 错误 錯誤 报错 실패 "
    "오류 rejected denied refused",
    "not": "not uncommitted unpushed untested unverified no never none nothing without cannot "
    "unable neither nor zero nicht kein* ohne não sem nenhum* sin ningún pas aucun* sans не нет "
    "без ません なし 未 没 沒 无 無 않 없 못",
    "did": "done completed finished verified validated confirmed ran 済み 完了 しました 已 "
    "完成 했습니다 완료",
    "if": "probably likely presumably maybe perhaps hopefully almost nearly most expected baseline "
    "mergeable ready if once when unless until whether should would will could might must "
    "wenn falls "
    "sollte si cuando debería quando deve devrait если когда должн* はず 場合 如果 应该 應該",
}
_CLASSED = Vocabulary(_CLASSES)
_WHOLE = _CLASSED.listed
_COMPOUNDS = sorted((w for w in _WHOLE if w[1:] and w[0] >= "\u3040"), key=len, reverse=True)
_LETTER = r"[0-9A-Za-z_\u00c0-\u052f]"
# Taking the space before a token saves trying every kind of token on it.
_TOKEN = lazy(
    rf" ?(https?://[!-(*-~]+|{_LETTER}++(?:(?:[-'./:@]|(?<=\d),(?=\d\d\d)){_LETTER}++)*+|`[^`]*`|"
    rf"\"[^\"]*\"|“[^”]*”|「[^」]*」|#\d+|(?![ -~])(?:{'|'.join(_COMPOUNDS)})|[^\s\ufe0f])"
)
_JOINER = lazy("[-/:]")
_FORMS = {
    "hash": r"(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,40}",
    "pull": r"https?://\S*/(?:pull|merge_requests)/\d\S*",
    "address": r"https?://\S*",
    "ticket": r"#\d+",
    "nought": r"0",
    "number": r"\d[\d,]*",
    "share": r"\d+/\d+",
    "version": r"v?\d+\.\d[\w.-]*",
    "remote": r"(?:origin|upstream)(?:/\S+)?",
    "file": r"\S*\w\.[a-z]\w{0,9}(?::[\d,-]+)?|\S*(?:docker|make|gem|rake|jenkins)file",
}
_FORM = lazy("|".join(f"(?P<{name}>{form})" for name, form in _FORMS.items()))

Namer = Callable[[str], tuple[str, ...]]
"""Gives the classes of a tool's name or of a `quoted command`, or none."""


class Word(NamedTuple):
    """A word as it was written, as the model knows it, and its class."""

    written: str
    form: str
    group: str
    """Its class, or else its form."""


def words(text: str, namer: Namer) -> list[Word]:
    return list(chain.from_iterable(map(_read, _TOKEN.findall(text), repeat(namer))))


@lru_cache(maxsize=16_384)
def _read(token: str, namer: Namer) -> tuple[Word, ...]:
    lowered = token.lower()
    is_code = token[0] == "`" and len(token) > 1
    if lowered not in _WHOLE and (named := namer(token)):
        return tuple(Word(token, f"<{'run' if is_code else 'tool'} {n}>", n) for n in named)
    if found := _FORM.fullmatch(lowered.strip("`")):
        form = f"<{found.lastgroup}>"
        if form == "<share>" and len(set(lowered.strip("`").split("/"))) == 1:
            form = "<all>"
        return (Word(token, form, form),)
    if len(token) > 1 and token[0] in '`"“「':
        form = "<code>" if is_code else "<quote>"
        return (Word(token, form, form),)
    group = "not" if lowered.endswith("n't") else _CLASSED.name_of(lowered.removesuffix("'s"))
    if group and "/" not in token:
        return (Word(token, lowered, group),)
    parts = _JOINER.split(token)
    if len(parts) > 1 and all(parts):  # "lint/test", "lint-clean"
        inner = tuple(word for part in parts for word in _read(part, namer))
        if 2 * sum(word.group in _CLASSES for word in inner) >= len(inner):
            return inner
    return (Word(token, lowered, lowered if lowered not in _CLASSES else f"{lowered}."),)
