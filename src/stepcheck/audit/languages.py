"""Files by name and extension: their languages, and what in them is only comment or layout."""

import re
from functools import cache
from typing import NamedTuple

from stepcheck._util.patterns import lazy

# An escaped quote opens nothing; else each of a long row of them would start a search.
_STRINGS = r"""(?<!\\)(?:"(?:[^"\\\n]|\\.){0,2000}+"|'(?:[^'\\\n]|\\.){0,2000}+')"""
_SLASHES = r"//[^\n]*+|/\*(?:[^*]|\*(?!/))*+(?:\*/|\Z)|^[ \t]*+\*(?:[ \t/][^\n=;]*+)?$"
_HASH = r"(?<![$\w{])#[^\n]*+"
_DOCSTRING = r'^[ \t]*+(?:@\w+ |r)?"""(?:[^"]|"(?!""))*+"""'


class Language(NamedTuple):
    ecosystem: str
    comments: str = _SLASHES
    indented: bool = False
    """Indentation has meaning."""


def _rows(extensions: str, language: Language) -> dict[str, Language]:
    return dict.fromkeys(extensions.split(), language)


LANGUAGES: dict[str, Language] = {
    **_rows("py pyi pyx", Language("python", f"{_DOCSTRING}|{_HASH}", indented=True)),
    **_rows("js jsx mjs cjs ts tsx mts cts vue svelte astro", Language("javascript")),
    **_rows("go", Language("go")),
    **_rows("rs", Language("rust")),
    **_rows("java kt kts scala groovy", Language("jvm")),
    **_rows("c h cc cpp cxx hpp hh m mm cu", Language("c")),
    **_rows("cs fs vb razor", Language("dotnet")),
    **_rows("rb rake", Language("ruby", _HASH)),
    **_rows("php", Language("php", rf"{_SLASHES}|#(?!\[)[^\n]*+")),
    **_rows("swift", Language("swift")),
    **_rows("ex exs erl", Language("elixir", f"{_DOCSTRING}|{_HASH}")),
    **_rows("dart", Language("dart")),
    **_rows("zig proto sol", Language("")),
    **_rows("lua hs sql", Language("", r"--[^\n]*+")),
    **_rows("pl pm r jl", Language("", _HASH)),
}
DATA_FILES: dict[str, Language] = {
    **_rows("toml ini cfg conf properties sh bash tf cmake mk", Language("", _HASH)),
    **_rows("yaml yml", Language("", _HASH, indented=True)),
    **_rows("json jsonc css scss less gradle mod", Language("")),
    **_rows("xml html csproj svg", Language("", r"<!--(?:[^-]|-(?!->))*+(?:-->|\Z)")),
}

_EXTENSIONS = frozenset({*LANGUAGES, *DATA_FILES, "md", "rst", "txt", "csv", "mdx"}) - {"m", "r"}
_PRODUCTS = frozenset("node next vue nuxt react three d3 chart express nest alpine".split())
_DOTFILE = lazy(r"\.env\.\w+")
_DIRECTIVE = lazy(r"//go:(?:build|embed)|#!")
_TRAILING_COMMA = lazy(r",(?=[)\]}])")
_BRACKETED_LINE = lazy(r"[(\[{,\\]$")


@cache
def _scanner(comments: str) -> re.Pattern[str]:
    return lazy(f"(?P<comment>{comments})|(?P<string>{_STRINGS})", re.MULTILINE)


def is_file_name(word: str) -> bool:
    """Whether a word in prose names a file, as `Node.js` and `os.path` do not."""
    stem, _, suffix = word.lower().rpartition(".")
    if _DOTFILE.fullmatch(word.rpartition("/")[2]):
        return True
    return suffix in _EXTENSIONS and not (suffix == "js" and stem in _PRODUCTS)


def same_code(old: str, new: str, language: Language) -> bool:
    """Whether two pieces of source differ only in comments and layout."""
    return _code(old, language) == _code(new, language)


def _code(text: str, language: Language) -> str:
    def keep(match: re.Match[str]) -> str:
        if match.lastgroup == "string":  # spaces in it count, the style of its quotes does not
            return '"' + match[0][1:-1].replace(" ", "\0") + '"'
        return match[0] if _DIRECTIVE.match(match[0]) else ""

    code = _scanner(language.comments).sub(keep, text)
    if language.indented:
        parts, continued = [], False
        for line in filter(str.strip, code.split("\n")):
            continued |= line.lstrip()[0] in ")]}"
            parts.append(line if continued else f"\1{len(line) - len(line.lstrip())}\1{line}")
            continued = bool(_BRACKETED_LINE.search(line.rstrip()[-1:]))
        code = "".join(parts)
    code = "".join(code.split())
    return _TRAILING_COMMA.sub(
        "", code.replace(";", "") if language.ecosystem == "javascript" else code
    )


def inside_block_comment(source: str, fragment: str, language: Language) -> bool:
    """Whether a fragment of a file stands wholly within a docstring or a block comment."""
    start = source.find(fragment)
    if start < 0 or '"""' in fragment or "*/" in fragment:
        return False
    if _DOCSTRING in language.comments:
        opening = source.rfind('"""', 0, start)
        lead = source[source.rfind("\n", 0, opening) + 1 : opening].strip()
        return source.count('"""', 0, start) % 2 == 1 and lead in ("", "r", "@doc", "@moduledoc")
    opening = source.rfind("/*", 0, start)
    starts_line = not source[source.rfind("\n", 0, opening) + 1 : opening].strip()
    return opening > source.rfind("*/", 0, start) and starts_line and "//" in language.comments


def base_name(path: str) -> str:
    return path.rstrip("/").rpartition("/")[2].lower()


def extension(path: str) -> str:
    name = path.rpartition("/")[2]
    return name.rpartition(".")[2].lower() if "." in name else ""
