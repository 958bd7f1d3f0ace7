"""Transcripts as editors, terminals and CI logs leave them, in every format."""

import bz2
import io
import json
import lzma
import re
import tarfile
import zipfile
from pathlib import Path

import pytest
from support import RED, cli
from writers import Change, Plan, Run, Say, User, writers

STEP = "Migrate the database"
WORK = [Plan({STEP: "in_progress"}), Change(), Run("ls", "é"), Plan({STEP: "completed"})]
SCENARIO = [User("Fix the cart total."), *WORK, Run("pytest", RED, 1), Say("All tests pass.")]
WRITERS = {name: one for name, one in writers().items() if one.write(SCENARIO)[:6] != b"SQLite"}
STREAMS = [name for name, one in WRITERS.items() if one.format.endswith(("-stream", "-exec"))]
STAMP = "2026-03-02T10:00:00.1234567Z "


def read(data):
    Path("t").write_bytes(data if isinstance(data, bytes) else data.encode())
    return cli("audit", "--json", "t")


def findings(data):
    (one,) = read(data).json["transcripts"]
    verdicts = [claim["status"] for claim in one["claims"]] + [s["finding"] for s in one["steps"]]
    return one["format"], one["calls"], one["failed"], verdicts, one["warnings"]


def records(name):
    text = WRITERS[name].write(SCENARIO).decode()
    return [json.loads(part) for part in (text.splitlines() if WRITERS[name].by_line else [text])]


def saved(values, before="", after="\n", **style):
    return "".join(f"{before}{json.dumps(value, **style)}{after}" for value in values)


def coloured(values):
    return re.sub(r'"\w+":', "\x1b[34;1m\\g<0>\x1b[0m", saved(values))


SAVES = {
    "jq -S": lambda values: saved(values, indent=2, sort_keys=True),
    "jq -C": coloured,
    "a list": lambda values: f"[ {json.dumps(values)[1:]}",
    "bare carriage returns": lambda values: saved(values, after="\r"),
    "a terminal": lambda values: "\x1b[?25l" + saved(values, after="\r\n") + "\x1b]9;4;0;\x07",
    "a CI log": lambda values: saved(values, f"test\tRun the agent\t{STAMP}"),
    "a banner": lambda values: f"[info] Exporting\n{saved(values, indent=1)}Done in 3s\n",
}


@pytest.mark.parametrize("name", WRITERS)
def test_it_reads_like_the_clean_file(name):
    values = records(name)
    found = {how: findings(save(values)) for how, save in SAVES.items()}
    assert found == dict.fromkeys(SAVES, findings(saved(values)))


@pytest.mark.parametrize("stamp", [STAMP, "[10:00:00] ", "agent-1  | ", f"{STAMP}01O "])
def test_a_logs_stamps_and_its_other_lines(stamp):
    values = records("codex-exec")
    log = f"{stamp}Installing\n" * 500 + saved(values, stamp) + f"{stamp}Cleaning up\n"
    assert findings(log) == findings(saved(values))


@pytest.mark.parametrize("name", STREAMS)
def test_a_clients_warnings_hide_no_flag_but_half_a_record_does(name):
    first, _, rest = WRITERS[name].write([Change(), Say("All tests pass.")]).partition(b"\n")
    warnings = b"\nWARNING: no approvals\n- pass `--config 'a=\"b\"'`\n"
    assert findings(first + warnings + rest)[3:] == (["unsupported"], [])
    assert findings(first + b'\nest", "exit_code": 0}}\n' + rest)[3] == ["unknown"]


@pytest.mark.parametrize("mark", ["[900 bytes were cut here]", "Log truncated", "...", "[…]"])
def test_a_mark_for_what_was_left_out_is_damage(mark):
    first, _, rest = WRITERS["claude-stream"].write([Say("All tests pass.")]).partition(b"\n")
    assert findings(first + f"\n{mark}\n".encode() + rest)[3] == ["unknown"]


def test_lists_that_were_appended_to_one_file():
    first = records("claude-stream")
    second = [row | {"session_id": "s2"} for row in first]
    found = read(saved([first, second])).json["transcripts"]
    assert [one["claims"][0]["status"] for one in found] == ["contradicted"] * 2


def test_a_document_with_a_message_on_each_line():
    messages = records("openai-chat lines")
    text = '{"model": "m", "messages": [\n' + ",\n".join(map(json.dumps, messages)) + "\n]}\n"
    assert findings(text) == findings(saved(messages))


def test_a_cursor_stream_without_its_first_line_is_not_taken_for_claude_codes():
    values = records("cursor-stream")
    assert findings(saved(values[1:]))[:3] == findings(saved(values))[:3]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: text.replace("All tests", "All te\nsts"), "as if the lines were wrapped"),
        (lambda text: text[: text.rindex("All tests") + 3], "it is cut short"),
    ],
)
@pytest.mark.parametrize("name", ["openai-chat", "claude-code"])
def test_a_spoiled_document_is_refused_with_the_cause(name, spoil, cause):
    outcome = read(spoil(saved(records(name), indent=1)))
    assert (outcome.status, cause in outcome.err) == (2, True)


def test_prose_that_quotes_a_transcript_is_none():
    example = saved(records("openai-chat"), indent=1)
    outcome = read(f"# Messages\n\n```json\n{example}```\n" + "More on that.\n" * 9)
    assert "not a transcript in a known format" in outcome.err


def test_an_archive_is_named():
    data, zipped, tarred = saved(records("codex direct")).encode(), io.BytesIO(), io.BytesIO()
    with zipfile.ZipFile(zipped, "w") as archive:
        archive.writestr("a.jsonl", data)
    with tarfile.open(fileobj=tarred, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.jsonl"))
    packed = {"zip": zipped.getvalue(), "tar": tarred.getvalue()}
    for kind, content in (
        packed | {"xz": lzma.compress(data), "bzip2": bz2.compress(data)}
    ).items():
        assert re.search(f"it is an? {kind} archive\n.*unpack it", read(content).err)


@pytest.mark.parametrize("name", WRITERS)
def test_deep_nesting_is_read_or_refused_whatever_pythons_limit(name):
    text = saved(records(name)).rstrip()
    for depth in (990, 20_000):
        outcome = read(f'{text[:-1]}, "more": {"[" * depth}{"]" * depth}{text[-1]}\n')
        assert outcome.status in (0, 1) or re.search("too deeply|not valid JSON", outcome.err)


@pytest.mark.parametrize("spelling", ["1.0", '"1"'])
@pytest.mark.parametrize("name", ["codex-exec", "cursor-stream", "opencode-export"])
def test_an_exit_code_that_a_data_frame_has_rewritten(name, spelling):
    text = saved(records(name))
    rewritten, count = re.subn(r'("exit\w*": )1\b', rf"\g<1>{spelling}", text)
    assert count
    assert findings(rewritten) == findings(text)
