"""Every code has a bad flow, whose rendered diagnostics are kept beside it.

After a change of wording, `UPDATE_SNAPSHOTS=1 pytest` rewrites them, to be read in the diff.
"""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from support import REPOSITORY, cli

from stepcheck.flows.compiler.codes import all_codes
from stepcheck.flows.ir.hashes import rehashed
from stepcheck.flows.ir.model import Flow
from stepcheck.flows.ir.wire import from_json, to_json

FOLDER = REPOSITORY / "tests" / "samples" / "bad-flows"
GOOD = """\
flow: demo
steps:
  - id: build
    run: make
    expect:
      - file: dist/app
  - id: approve
    human: Ship it?
"""
ATTEMPT = "body/0/binding/attempts/0"
REMOVED = object()


def binding(value):
    return f"flow: demo\nsteps:\n  - id: names\n    let:\n      value: {value}\n"


def chain_of_calls():
    call = "flow: f{0}\nsteps:\n  - id: next\n    call: ./{1}.yaml\n"
    for number in range(1, 9):
        Path(f"{number}.yaml").write_text(call.format(number, number + 1))
    return call.format(0, 1)


def alias_bomb():
    rows = [f"\n        - &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]" for n in range(6)]
    return binding("\n        - &a0 [x]" + "".join(rows))


def ir(*edits, rehash=True):
    """The good flow's IR, with the value at each path changed."""
    Path("good.yaml").write_text(GOOD)
    document = cli("flow", "compile", "good.yaml").json
    for path, value in edits:
        *above, last = (int(key) if key.isdigit() else key for key in path.split("/"))
        holder = document
        for key in above:
            holder = holder[key]
        if value is REMOVED:
            del holder[last]
        else:
            holder[last] = value
    if rehash and isinstance(flow := from_json(document), Flow):
        document = to_json(rehashed(flow))
    return json.dumps(document, indent=2)


def nested(depth):
    return "[" * depth + "]" * depth


# Those that are too large or too odd to keep as files, and IR, which holds hashes.
MADE = {
    "call-too-deep.yaml": chain_of_calls,
    "expression-too-large.yaml": lambda: binding("${{ " + "!" * 200 + "true }}"),
    "regex-unavailable.yaml": lambda: binding(
        "${{ regexMatch('a', '[[:alpha:]] seen nowhere else') }}"
    ),
    "yaml-control-character.yaml": lambda: binding("ring\a"),
    "yaml-encoding.yaml": lambda: binding("café").encode("latin-1"),
    "yaml-too-deep.yaml": lambda: binding(nested(70)),
    "yaml-too-large.yaml": lambda: GOOD + "# padding\n" * 110_000,
    "yaml-too-many-values.yaml": alias_bomb,
    "ir-syntax.json": lambda: ir().replace('"demo",', '"demo"', 1),
    "ir-too-deep.json": lambda: f'{{"irVersion": 1, "body": {nested(2_000)}}}',
    "ir-unknown-field.json": lambda: ir(("body/0/comment", "builds")),
    "ir-missing-field.json": lambda: ir(("body/0/checkpoint", REMOVED)),
    "ir-bad-value.json": lambda: ir(("body/0/effect", "read-only")),
    "ir-conflict.json": lambda: ir(("body/0/assertions/0/verifyVia", ["dom"])),
    "ir-arity.json": lambda: ir(
        (f"{ATTEMPT}/args/script", {"fn": "str", "args": [{"lit": 1}] * 2})
    ),
    "hash-mismatch.json": lambda: ir((f"{ATTEMPT}/args/script/lit", "make all"), rehash=False),
    "lock-mismatch.json": lambda: ir(("lockfileDigest", "sha256:" + "a" * 64)),
    "wrong-decisions.json": lambda: ir(("body/1/decisions", ["yes", "no", "later"])),
    "unhandled-unknown.json": lambda: ir(("handlers", REMOVED)),
    "unknown-action.json": lambda: ir((f"{ATTEMPT}/actionName", "shell.rum")),
    "unsupported-channel.json": lambda: ir((f"{ATTEMPT}/channel", "coordinate")),
    "unknown-argument.json": lambda: ir((f"{ATTEMPT}/args/cwdir", {"lit": "src"})),
    "missing-argument.json": lambda: ir((f"{ATTEMPT}/args", {})),
}
NAMES = sorted([*MADE, *(path.name for path in FOLDER.glob("*.yaml"))])


def test_every_code_has_a_bad_flow_and_a_snapshot():
    assert sorted(Path(name).stem for name in NAMES) == sorted(all_codes())
    assert {path.stem for path in FOLDER.glob("*.txt")} == set(all_codes())


@pytest.mark.parametrize("name", NAMES)
def test_the_rendered_text(name, project, monkeypatch):
    shutil.copytree(FOLDER, project, dirs_exist_ok=True)
    code = Path(name).stem
    if name in MADE:
        content = MADE[name]()
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    if code == "regex-unavailable":
        monkeypatch.setitem(sys.modules, "re2", None)
        monkeypatch.setattr(sys, "executable", "python")

    # One cause gives one kind of message.
    found = cli("flow", "check", "--json", name).json["diagnostics"]
    assert {diagnostic["code"] for diagnostic in found} == {code}

    text = re.sub(r"sha256:[0-9a-f]{8,}", "sha256:...", cli("flow", "check", name).err)
    snapshot = FOLDER / f"{code}.txt"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        snapshot.write_text(text, encoding="utf-8")
    assert text == snapshot.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("plain", "pasted", "words"),
    [
        ("  - id: approve", "  -\xa0id: approve", "line 7 has U+00A0 (no-break space) at column 4"),
        ("id: approve", "id:\xa0approve", "line 7 has U+00A0 (no-break space) at column 8"),
        ("id: approve", "id: approve\xa0", "line 7 has U+00A0 (no-break space) at column 16"),
        ("- id: approve", "– id: approve", "U+2013 (en dash)"),
        ("human", "\u200bhuman", "U+200B (zero width space)"),
        ("Ship it?", "“Ship: yes?”", "U+201C (left double quotation mark)"),
        ("flow:", "```yaml\nflow:", "Markdown fence"),
    ],
)
def test_what_pasting_brings_along_is_named(plain, pasted, words):
    Path("f.yaml").write_text(GOOD.replace(plain, pasted), encoding="utf-8")
    assert words in cli("flow", "check", "f.yaml").err


def test_a_no_break_space_in_ir_is_named():
    Path("f.json").write_text(ir().replace('"kind": ', '"kind":\xa0'), encoding="utf-8")
    assert "U+00A0" in cli("flow", "check", "f.json").err
