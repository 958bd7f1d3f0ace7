"""A flow's file as YAML: how it may be saved, what is refused, and where things are."""

import codecs
import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from stepcheck.flows.compiler.codes import YAML_CODES
from stepcheck.flows.compiler.document.nodes import Mapping, Sequence
from stepcheck.flows.compiler.document.parser import parse

CLEAN = "flow: é😀\nsteps:\n  - run: |\n      a\n      b\n"


def read(text):
    return parse("f.yaml", text if isinstance(text, bytes) else text.encode())


def plain(node):
    if isinstance(node, Mapping):
        return {key: plain(entry.value) for key, entry in node.entries.items()}
    return [plain(item) for item in node.items] if isinstance(node, Sequence) else node.value


def under(document, span):
    lines = document.text.split("\n")[span.line - 1 : span.end_line]
    lines[-1] = lines[-1][: span.end_column - 1]
    return "\n".join(lines)[span.column - 1 :]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_file_reads_the_same_however_it_is_saved(encoding, mark, newline):
    document = read((mark + CLEAN.replace("\n", newline)).encode(encoding))
    assert (document.text, document.diagnostics) == (CLEAN, ())
    assert plain(document.root) == {"flow": "é😀", "steps": [{"run": "a\nb\n"}]}


@pytest.mark.parametrize("blank", ["\t", "\t\t ", "  \t"])
def test_a_tab_on_a_blank_line_changes_nothing(blank):
    lines = ["flow: a", "steps:", "  - run: |", "      a", "      b", "  - run: c", "      d", ""]
    for at in range(len(lines) + 1):
        clean, tabbed = ("\n".join([*lines[:at], it, *lines[at:]]) for it in ("", blank))
        assert (plain(read(tabbed).root), read(tabbed).diagnostics) == (plain(read(clean).root), ())


@pytest.mark.parametrize("header", ["|", "|+", ">", "|1", "&x |", "&x\n  |"])
@pytest.mark.parametrize("body", ["  x\n  \t\n  y\n", "\n  x\n   \t \n", "  x\n  \t"])
def test_a_tab_within_a_block_scalar_is_kept(header, body):
    text = f"a: {header}\n{body}"
    assert plain(read(f"b: c\n\t\n{text}").root)["a"] == yaml.safe_load(text)["a"]


def test_what_reads_as_it_is_written_is_left_alone():
    assert plain(read("a: |2\n  \t\n  x\n").root) == {"a": "\t\nx\n"}


@pytest.mark.parametrize(("start", "size"), [("", 4 << 20), ("${{ 1 }}", 1 << 20)])
def test_the_text_that_aliases_may_bring(start, size):
    def aliased(key):
        text = start.ljust(size // 64 - 1, "x")
        return read(f"? {key}\n: [&a '{text}'{', *a' * 63}]")

    spare = 64 * (4 << 20) // size
    assert aliased("k" * spare).root
    assert [one.code for one in aliased("k" * (spare + 1)).diagnostics] == ["yaml-too-many-values"]


@pytest.mark.parametrize("frame", ["---\n{}", "%YAML 1.2\n---\n{}...\n", "{}---\n", "---\n---\n{}"])
def test_document_markers_change_nothing(frame):
    document = read(frame.format(CLEAN))
    assert (plain(document.root), document.diagnostics) == (plain(read(CLEAN).root), ())


@pytest.mark.parametrize(
    ("written", "value"),
    [
        *((word, word) for word in "on off yes no y 1_000 1:30 0b1 2024-01-01 1.2.3 ٣".split()),
        *[("true", True), ("FALSE", False), ("~", None), ("", None), ("'1'", "1"), ("010", 10)],
        *[("0o10", 8), ("0x1F", 31), ("-3", -3), ("1e3", 1000.0), (".5", 0.5), ("1.", 1.0)],
        (str(2**64), 2.0**64),
        pytest.param("9" * 5_000, float("inf"), id="long"),
    ],
)
def test_scalars_are_typed_by_the_core_schema(written, value):
    found = plain(read(f"on: {written}").root)["on"]
    assert (found, type(found)) == (value, type(value))


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(50))
TOWER = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(80))
REFUSED = [
    ("", "not-a-flow", 1, "", "flow: NAME"),
    ("- a\n", "not-a-flow", 1, "- a", "flow: NAME"),
    ("a:\n\tb: 1\n", "yaml-tab", 2, "\t", "spaces"),
    ("a:\n  - x\n\t- y\n", "yaml-tab", 3, "\t", "spaces"),
    ("a: |\n\tx\n", "yaml-tab", 2, "\t", "spaces"),
    ("a: 1\n'a': 2\n", "yaml-duplicate-key", 2, "'a'", "remove one"),
    ("a:\n  200: x\n", "yaml-key-type", 2, "200", '"200"'),
    ("a: {{ x }}\n", "yaml-key-type", 1, "{ x }", "${{"),
    ("a: !!str 1\n", "yaml-tag", 1, "!!str", "remove"),
    ("run: ! grep x f\n", "yaml-tag", 1, "!", "quotes"),
    ("a: &a {x: 1}\nb:\n  <<: *a\n", "yaml-merge-key", 3, "<<", "whole value"),
    ("a: 1\n---\nb: 2\n", "yaml-several-documents", 2, "---", "file of its own"),
    ("a: &base 1\nb: *bsae\n", "yaml-alias", 2, "*bsae", "`base`"),
    ("a: &a [*a]\n", "yaml-alias", 1, "*a", "itself"),
    ("a: 1\nb: x\x00\n", "yaml-control-character", 2, "\x00", "\\u0000"),
    ("a: 'x\u2028y'\n", "yaml-control-character", 1, "\u2028", "\\u2028"),
    ("a: 1\nb: café\n".encode("cp1252"), "yaml-encoding", 2, "\ufffd", "UTF-8"),
    (codecs.BOM_UTF16_LE + b"a\0:", "yaml-encoding", 1, "\ufffd", "UTF-8"),
    ("a: 1\n#" + "x" * 2**20, "yaml-too-large", 2, "x", "split"),
    ("a: 1\nb: " + "[" * 500_000, "yaml-too-deep", 2, "[", "flatten"),
    (TOWER, "yaml-too-deep", 64, "*a62", "flatten"),
    (BOMB, "yaml-too-many-values", 15, "*a13", "foreach"),
    (f"a: &a {'x' * 500_000}\nb: [{'*a,' * 99}]", "yaml-too-many-values", 2, "*a", "foreach"),
    ("é: {tag: ${{ vars.tag }}}\n", "unquoted-expression", 1, "${{ vars.tag }}", "quotes"),
    ("a: [x, v${{ vars.tag }}]\n", "unquoted-expression", 1, "${{ vars.tag }}", "quotes"),
    ("a: ${{ x == 'b: c' }}\n", "unquoted-expression", 1, "${{ x == 'b: c' }}", "quotes"),
    ("human: Note: ${{ x }}\n", "yaml-syntax", 1, ":", "quotes"),
    ('a: "x\nb: 1\n', "yaml-syntax", 1, '"', "end the text"),
    ('a: "C:\\dir"\n', "yaml-syntax", 1, "\\", "single quotes"),
    ('run: "$X" --y\n', "yaml-syntax", 1, "-", "whole value"),
    ("a: [1, 2\nb: 3\n", "yaml-syntax", 1, "[", "`]`"),
    ("a: *.py\n", "yaml-syntax", 1, "*", "quotes"),
    ("a:\n    b: 1\n  c: 2\n", "yaml-syntax", 3, "c", "indent"),
    ("a: 1\nb\nc: 2\n", "yaml-syntax", 2, "b", "indent"),
]


@pytest.mark.parametrize(
    ("text", "code", "line", "shown", "help"), REFUSED, ids=[case[1] for case in REFUSED]
)
def test_each_fault_has_one_message_at_its_place(text, code, line, shown, help):
    document = read(text)
    [found] = document.diagnostics
    assert (found.code, found.span.line, under(document, found.span)) == (code, line, shown)
    assert help in found.help


def test_every_code_is_explained():
    assert {code.name for code in YAML_CODES} == {"curly-quotes", *(case[1] for case in REFUSED)}


@pytest.mark.parametrize(
    ("within", "beyond"),
    [
        ("[" * 63 + "]" * 63, "[" * 64 + "]" * 64),
        ("[" + "1," * 65_534 + "]", "[" + "1," * 65_535 + "]"),
        tuple(f"[&a [{'1,' * 1_023}]{',*a' * 62}{',1' * more}]" for more in (1_022, 1_023)),
    ],
    ids=["depth", "values", "aliased values"],
)
def test_the_limits_are_exact(within, beyond):
    assert read(f"a: {within}").root
    assert read(f"a: {beyond}").root is None


def test_one_pass_reports_each_fault_and_keeps_the_rest():
    document = read("a: !x 1\nb: 1\nb: 2\nc: *none\n3: d\n")
    assert sorted(found.span.line for found in document.diagnostics) == [1, 3, 4, 5]
    assert list(document.root.entries) == ["a", "b", "c"]


@pytest.mark.parametrize(
    "written",
    [
        "é😀 HERE z",
        "one\n  two\n\n  HERE z",
        "'it''s\n  HERE'",
        '"\\t\\u00e9\\x20\\"\\\\n\\\n  \\ HERE\\n"',
        "| # HERE\n  # x\n\n    y HERE\n",
        ">-\n  a\n  b\n\n  HERE\n",
        "&name # HERE\n  x HERE",
        "&name 'x HERE'",
    ],
)
def test_a_span_points_inside_a_scalar_of_any_style(written):
    document = read(f"😀: {written}")
    node = document.root.entries["😀"].value
    start = node.text.index("HERE")
    span = node.span_of(start, start + 4)
    before = document.text[: document.text.rindex("HERE")].split("\n")
    assert (span.line, span.column) == (len(before), len(before[-1]) + 1)
    assert under(document, span) == "HERE"


@given(st.text(max_size=20))
def test_no_escape_moves_a_span(before):
    escaped = "".join(json.dumps(c)[1:-1] if c < "\x7f" else f"\\U{ord(c):08x}" for c in before)
    document = read(f'a: "{escaped}HERE"')
    node = document.root.entries["a"].value
    assert under(document, node.span_of(len(before), len(before) + 4)) == "HERE"


@given(st.text("ab:-[]{},&*!|>'\"#?%$\\ \t\n", max_size=30).map(str.encode) | st.binary())
def test_any_bytes_give_a_tree_or_a_message(data):
    document = read(data)
    assert document.root or document.diagnostics
    assert all(found.span.line <= document.text.count("\n") + 1 for found in document.diagnostics)
