"""`stepcheck flow`: callees, IR files, exit statuses and the layout of diagnostics."""

import json
import re
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from support import REPOSITORY, cli, process

from stepcheck.flows.compiler.codes import all_codes
from stepcheck.flows.compiler.compiling import compile_flow
from stepcheck.flows.diagnostics import Diagnostic, Span
from stepcheck.flows.ir.base import NO_HASH
from stepcheck.flows.ir.hashes import rehashed
from stepcheck.flows.ir.wire import from_json, to_json
from stepcheck.flows.providers.contracts import contracts
from stepcheck.flows.views.diagnostics import render

GOOD = "flow: good\nsteps:\n  - id: build\n    run: make\n    expect:\n      - file: out\n"
UNVERIFIED = "flow: loose\nsteps:\n  - id: build\n    run: make\n"


def save(path, text):
    path = Path(path)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def calling(name, *paths):
    steps = (f"  - id: s{index}\n    call: {path}\n" for index, path in enumerate(paths))
    return f"flow: {name}\nsteps:\n{''.join(steps)}"


def found(path, *flags):
    rows = cli("flow", "check", "--json", path, *flags).json["diagnostics"]
    return [f"{row['code']} {row['file']}:{row['line']}:{row['column']}" for row in rows]


def ir(text=GOOD):
    return cli("flow", "compile", save("flow.yaml", text)).out


@pytest.mark.parametrize("command", ["check", "compile", "hash"])
def test_errors_exit_2_and_warnings_only_under_strict(command):
    loose, bad = save("loose.yaml", UNVERIFIED), save("bad.yaml", GOOD + "    bogus: 1\n")
    warned = cli("flow", command, loose)
    assert warned.status == 0 and warned.out and warned.err.startswith("warning[")
    assert cli("flow", command, loose, "--strict")[:2] == (2, "")
    assert cli("flow", command, bad)[:2] == (2, "")
    as_data = cli("flow", command, bad, "--json")
    assert (as_data.status, as_data.err, as_data.json["valid"]) == (2, "", False)


@pytest.mark.parametrize("words", [[], ["check"], ["check", ""], ["check", "."], ["hash", "no"]])
def test_a_wrong_call_exits_2(words):
    outcome = cli("flow", *words)
    assert outcome[:2] == (2, "") and "help:" in outcome.err


def test_compiled_ir_is_valid_and_hashes_as_its_source_does():
    save("sub.yaml", GOOD)
    main = save("main.yaml", calling("main", "sub.yaml"))
    assert cli("flow", "compile", main, "--output", "ir.txt") == (0, "", "")
    assert cli("flow", "check", "ir.txt") == (0, "ok: ir.txt: the flow is valid\n", "")
    assert cli("flow", "hash", "ir.txt") == cli("flow", "hash", main)
    assert cli("flow", "compile", "ir.txt").out == Path("ir.txt").read_text()


def test_output_never_overwrites_a_source():
    sub, main = save("sub", GOOD), save("main.yaml", calling("main", "sub"))
    for victim in (sub, main, save("other.yaml", GOOD)):
        before = victim.read_bytes()
        assert cli("flow", "compile", main, "-o", victim).status == 2
        assert victim.read_bytes() == before


def test_standard_input_takes_yaml_and_ir():
    text = ir()
    for given in (GOOD, text):
        outcome = process("flow", "hash", "-", "--json", stdin=given.encode())
        assert outcome.json["irHash"] == json.loads(text)["irHash"]


def test_a_source_written_as_json_is_not_taken_for_ir():
    flow = {"flow": "f", "steps": [{"id": "a", "let": {"irVersion": 1}}]}
    assert found(save("f.json", json.dumps(flow))) == []


def test_schema_only_leaves_references_alone():
    path = save("f.yaml", "flow: f\nsteps:\n  - id: a\n    let:\n      x: ${{ vars.no }}\n")
    assert found(path) and not found(path, "--schema-only")


@pytest.mark.parametrize("form", ["ir", "yaml"])
def test_the_schemas_are_schemas(form):
    Draft202012Validator.check_schema(cli("flow", "schema", form).json)


def test_paths_and_the_current_folder_never_change_the_hash(project, monkeypatch):
    save("lib/sub.yaml", GOOD)
    main = save("app/main.yaml", calling("main", "../lib/sub.yaml"))
    first = cli("flow", "hash", main)
    monkeypatch.chdir("app")
    assert first.status == 0
    assert first == cli("flow", "hash", "main.yaml") == cli("flow", "hash", project / main)


def test_a_callee_is_read_and_reported_once():
    files = {"a": calling("a", "b", "./b", "c"), "b": calling("b", "c", "x/../c"), "c": UNVERIFIED}
    reads = []
    compiled = compile_flow("a", lambda p: reads.append(p) or files[p].encode(), contracts())
    assert reads == ["a", "b", "c"] and set(compiled.callees) == {"b", "loose"}
    assert [one.span.file for one in compiled.diagnostics] == ["c"]


@pytest.mark.parametrize("path", ["gone.yaml", ".", '"a\\0b"', "x" * 300])
def test_a_missing_callee_is_reported_at_the_call(path):
    assert found(save("a.yaml", calling("a", path))) == ["missing-callee a.yaml:4:11"]


def test_a_cycle_is_reported_at_the_call_that_closes_it(project):
    save("b.yaml", calling("b", f"../{project.name}/a.yaml"))
    assert found(save("a.yaml", calling("a", "b.yaml"))) == ["call-cycle b.yaml:4:11"]


def test_calls_go_eight_deep_even_through_a_callee_compiled_earlier():
    save("f8", GOOD)
    for depth in range(8):
        save(f"f{depth}", calling(f"f{depth}", f"f{depth + 1}"))
    assert found("f1") == []
    assert found("f0") == ["call-too-deep f7:4:11"]
    assert found(save("top", calling("top", "f2", "f1"))) == ["call-too-deep f1:4:11"]


def test_one_name_stands_for_one_content():
    save("a", GOOD), save("same", "# a copy\n" + GOOD), save("b", GOOD.replace("make", "ninja"))
    assert found(save("main", calling("main", "a", "same"))) == []
    assert found(save("main", calling("main", "a", "b"))) == ["flow-id-clash b:1:7"]


@pytest.mark.parametrize(
    ("old", "new", "code", "at"),
    [
        ('"make"', '"ninja"', "hash-mismatch", r'"effectHash": ("s)'),
        ('"checkpoint": true', '"checkpoint": false', "hash-mismatch", r'"irHash": ("s)'),
        ('"checkpoint"', '"chekpoint"', "ir-unknown-field", '("chekpoint")'),
        ('"mutating"', '"writing"', "ir-bad-value", '("writing")'),
        ('"make"', "NaN", "ir-bad-value", "(NaN)"),
        ('"make"', "9" * 5_000, "ir-bad-value", "(9{99})"),
        ('"make"', '"\\ud800"', "ir-bad-value", r'("\\ud800)'),
        ('"make"', "'make'", "ir-syntax", "('make)"),
        ('"make"', '1, "lit": 2', "ir-syntax", '("lit": 2)'),
        ('"make"', "[" * 300 + "]" * 300, "ir-too-deep", r"\[{248}(\[)"),
        ('"make"', "[" * 100_000, "ir-too-deep", r"\[{248}(\[)"),
    ],
    ids=lambda value: value[:20],
)
def test_a_fault_in_an_ir_file_has_its_line_and_column(old, new, code, at):
    text = ir().replace(old, new, 1)
    before = text[: re.search(at, text).start(1)].split("\n")
    assert found(save("f.json", text)) == [f"{code} f.json:{len(before)}:{len(before[-1]) + 1}"]


def test_a_resealed_ir_file_is_still_checked_and_held_to_its_lock():
    flow = json.loads(ir()) | {"lockfileDigest": NO_HASH}
    flow["outputs"] = [{"name": "a", "schema": True, "from": {"ref": "vars.nothing"}}]
    path = save("f.json", json.dumps(to_json(rehashed(from_json(flow)))))
    lock, reference = cli("flow", "check", "--json", path).json["diagnostics"]
    assert lock["code"] == "lock-mismatch" and "nothing" in reference["message"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_an_ir_file_as_windows_saves_it(encoding):
    assert found(save("f.json", ir().replace("\n", "\r\n").encode(encoding))) == []


def test_every_code_is_explained():
    listed = {row["code"] for row in cli("explain", "--json").json["codes"]}
    sources = (REPOSITORY / "src/stepcheck/flows").rglob("codes.py")
    declared = [n for p in sources for n in re.findall(r'Code\(\s*"(.+?)"', p.read_text("utf-8"))]
    assert sorted(declared) == sorted(all_codes()) and set(declared) <= listed


def test_the_layout_of_a_diagnostic():
    related = ((Span("b", 10, 1, 11, 2), "first here"),)
    one = Diagnostic(
        "a-code", "it is off", Span("a", 1, 4, 1, 7), "mend it", "error", ("so",), related
    )
    sources = {"a": "x: bad\n", "b": "\n" * 9 + "y: 1\nz"}
    assert render([one], sources).splitlines() == [
        "error[a-code]: it is off",
        "  --> a:1:4",
        "   |",
        " 1 | x: bad",
        "   |    ^^^",
        "  ... b:10:1",
        "   |",
        "10 | y: 1",
        "   | ---- first here",
        "   = note: so",
        "   = help: mend it",
        "",
    ]
    assert re.sub(r"\x1b\[[\d;]*m", "", render([one], sources, colour=True)) == render(
        [one], sources
    )


@pytest.mark.parametrize(
    ("line", "shown", "indent"),
    [
        ("\tbad", "    bad", 4),
        ("日本 bad", "日本 bad", 5),
        ("e\u0301 bad", "e\u0301 bad", 2),
        ("\x1b[2J\u202e bad", r"\x1b[2J\u202e bad", 14),
        ("a" * 999 + "bad" + "z" * 999, f"…{'a' * 30}bad{'z' * 67}…", 31),
    ],
    ids=["tab", "wide", "combining", "controls", "long"],
)
def test_carets_stand_under_the_fault(line, shown, indent):
    column = line.index("bad") + 1
    one = Diagnostic("c", "m", Span("a", 1, column, 1, column + 3), "h")
    assert render([one], {"a": line}).splitlines()[3:5] == [
        f"1 | {shown}",
        f"  | {' ' * indent}^^^",
    ]
