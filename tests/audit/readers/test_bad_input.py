"""Files as people save them, damaged files, hostile files, and files that are no transcripts."""

import gzip
import json
import os
from pathlib import Path

import pytest
from support import GREEN, RED, REPOSITORY, Session, audit_bytes, cli, process

from stepcheck.audit.readers.claude_code.reader import Reader

SAMPLE = (REPOSITORY / "examples" / "session.jsonl").read_text(encoding="utf-8")
ROWS = [json.loads(line) for line in SAMPLE.splitlines()]
MIB = 1 << 20


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(SAMPLE.encode("utf-8-sig"), id="bom"),
        pytest.param(SAMPLE.replace("\n", "\r\n").encode(), id="crlf"),
        pytest.param(SAMPLE.replace("\n", "\r\n").encode("utf-16"), id="utf-16"),
        pytest.param(SAMPLE.encode("utf-16-le"), id="utf-16-le without a mark"),
        pytest.param(SAMPLE.encode("utf-16-be"), id="utf-16-be without a mark"),
        pytest.param(SAMPLE.encode() + b"\n \n\r\n", id="blank lines"),
        pytest.param(SAMPLE.rstrip().encode(), id="no last newline"),
        pytest.param(SAMPLE.replace('"s1"', r'"\ud83d"').encode(), id="lone surrogate"),
        pytest.param(SAMPLE.replace("updated", "é").encode("latin-1"), id="latin-1"),
        pytest.param(gzip.compress(SAMPLE.encode("utf-16")), id="gzip"),
        pytest.param("\n".join(json.dumps(row, indent=2) for row in ROWS).encode(), id="jq ."),
        pytest.param(json.dumps(ROWS).encode(), id="a list"),
        pytest.param(json.dumps(ROWS, indent=1).encode(), id="a pretty list"),
        pytest.param(b"\0" * 9 + SAMPLE.encode(), id="leading zeros"),
        pytest.param(
            b"".join(gzip.compress(p.encode()) for p in SAMPLE.partition("ruff")), id="gzips"
        ),
    ],
)
def test_reads_like_the_clean_file(data):
    assert audit_bytes(data) == audit_bytes(SAMPLE.encode())


@pytest.mark.parametrize("torn", [b'{"type":"assistant","mess', b'{"type":"user","x":"\xe2\x82'])
def test_a_torn_last_line_is_reported_unless_the_file_is_being_followed(torn):
    (whole,) = audit_bytes(SAMPLE.encode()).json["transcripts"]
    warning = f"line {len(ROWS) + 1} was skipped: the file ends in the middle of it"
    (cut,) = audit_bytes(SAMPLE.encode() + torn).json["transcripts"]
    assert cut == whole | {"warnings": [warning]}
    assert list(Reader().read([torn])) == []


def test_blank_lines_keep_their_numbers():
    text = Session().say("All tests pass.").text().replace("\n", "\n\n")
    assert audit_bytes(text.encode()).json["transcripts"][0]["claims"][0]["line"] == 3


def test_unicode_line_separators_do_not_split_a_record():
    rows = Session("a\u2028b\x85c").say("All tests pass.").rows
    data = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()
    (transcript,) = audit_bytes(data).json["transcripts"]
    assert (transcript["claims"][0]["line"], transcript["warnings"]) == (2, [])


def damaged(session, *numbers):
    lines = session.text().splitlines()
    lines = [line[:40] if n in numbers else line for n, line in enumerate(lines, 1)]
    (transcript,) = audit_bytes("\n".join([*lines, ""]).encode()).json["transcripts"]
    assert [int(warning.split()[1]) for warning in transcript["warnings"]] == list(numbers)
    return [claim["status"] for claim in transcript["claims"]]


def test_damage_turns_unsupported_into_unknown_only_where_it_could_hide_a_run():
    session = Session().edit().say("All tests pass.").user("Thanks.").user("Bye.")
    assert damaged(session, 3) == ["unknown"]
    assert damaged(session, 6) == ["unsupported"]


def test_half_a_lost_call_is_not_taken_for_no_call():
    session = Session().bash("pytest", RED, 1).bash("pytest", GREEN).say("All tests pass.")
    assert damaged(session, 4) == ["supported"]
    assert damaged(session, 5) == ["unknown"]
    assert damaged(session, 4, 5) == ["unknown"]
    assert damaged(Session().bash("pytest", RED, 1).user("Hm.").say("Tests pass."), 4) == [
        "contradicted"
    ]


def test_lost_calls_after_a_green_run_leave_it_unknown():
    assert damaged(Session().bash("pytest", GREEN).edit().say("Tests pass."), 4, 5) == ["unknown"]


def test_damage_at_the_very_start():
    session = Session().bash("ls").bash("pytest", RED, 1).say("All tests pass.")
    assert damaged(session, 1, 2) == ["contradicted"]


@pytest.mark.parametrize(
    "tail",
    [
        b'{"type": "user"' + b"\0" * 99,
        b'{"type": "assistant", "message": "All tests pass"}\n',
        b'{"type": "assistant", "message": {"parts": []}}\n',
    ],
)
def test_a_lost_end_is_reported(tail):
    assert "line 2 was skipped" in audit_bytes(Session().text().encode() + tail).err


def test_a_file_of_little_but_damage_is_refused():
    assert (
        "more than 10,000 lines are damaged" in audit_bytes(SAMPLE.encode() + b"x\n" * 10_001).err
    )
    assert audit_bytes(SAMPLE.encode() + b"x\n" * 10_000).status == 1


def test_a_damaged_file_is_not_called_clean():
    Path("t").write_text(Session().text() + "garbage\n")
    outcome = cli("audit", "t")
    assert outcome.err == "warning: t: line 2 was skipped: not valid JSON\n"
    assert "1 file read only in part" in outcome.out


def test_glued_records_are_both_read():
    lines = Session().bash("pytest", GREEN).say("All tests pass.").text().splitlines()
    data = f"{lines[0]}\n{lines[1]}{lines[2]}\n{lines[3]}\n".encode()
    assert audit_bytes(data).json["transcripts"][0]["claims"][0]["status"] == "supported"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "it is empty"),
        (b"\n\n", "it is empty"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\r", "not a transcript"),
        (b"# Notes\n", "not a transcript"),
        (b'{"type": "user", "name": "dev"}\n', "not a transcript"),
        (b"[1, 2]\n", "not a transcript"),
        (gzip.compress(SAMPLE.encode())[:-40], "damaged or cut short"),
        (SAMPLE.encode() + b"[" * 200_000 + b"\n", "nested too deeply"),
        (b'{"a":' * 200_000 + b"\n", "nested too deeply"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_exits_2_by_name_and_the_others_are_audited(data, cause):
    Path("bad").write_bytes(data)
    outcome = cli("audit", "--json", "bad", REPOSITORY / "examples" / "session.jsonl")
    (error,) = outcome.json["errors"]
    assert (outcome.status, error["path"], len(outcome.json["transcripts"])) == (2, "bad", 1)
    assert cause in error["message"]
    assert outcome.err.startswith("error: bad: ")


def test_the_line_limit_from_both_sides():
    head = Session().text().encode()
    padding = 32 * MIB - len(b'{"x":""}\n')
    assert audit_bytes(head + b'{"x":"' + b"a" * padding + b'"}\n').status == 0
    refused = audit_bytes(head + b'{"x":"' + b"a" * (padding + 1) + b'"}\n')
    assert "line 2 is longer than the limit of 32 MiB" in refused.err


@pytest.mark.parametrize("line", [b" " * 4_095 + b"\n", b"\n"], ids=["long", "short"])
def test_a_bomb_is_refused(line):
    piece = gzip.compress(line * (16 * MIB // len(line)))
    assert "unpacks to more than" in audit_bytes(gzip.compress(SAMPLE.encode()) + piece * 600).err


def test_a_missing_file_and_a_folder_with_no_transcript():
    Path("notes").mkdir()
    Path("notes/a.md").write_text("# Notes")
    outcome = cli("audit", "gone.jsonl", "notes")
    assert outcome.status == 2
    assert "error: gone.jsonl: no such file" in outcome.err
    assert "error: notes: the folder holds no transcript" in outcome.err
    assert outcome.out.startswith("nothing was audited")


@pytest.mark.skipif(os.name == "nt", reason="needs named pipes and names in bytes")
def test_a_folder_with_a_pipe_a_loop_and_a_name_that_is_not_utf8():
    Session().say("All tests pass.").save(os.fsdecode(b"logs/\xff.jsonl"))
    os.mkfifo("logs/pipe")
    Path("logs/loop").symlink_to("..")
    assert process("audit", "logs").status == 1
    assert process("audit", "--json", "logs").json["skipped_paths"] == ["logs/loop", "logs/pipe"]


@pytest.mark.parametrize("flags", [(), ("--verbose",), ("--json",)])
def test_control_characters_never_reach_the_terminal(flags):
    hostile = "\x1b]0;x\x07\x1b[2J\x9b\u202e\r\x08"
    session = Session().todos(f"> Fix {hostile}").todos(f"x Fix {hostile}")
    session.bash(f"pytest '{hostile}'", RED, 1).say(f"All tests pass. {hostile}")
    outcome = cli("audit", *flags, session.save(f"a{hostile}.jsonl"), f"gone{hostile}")
    assert "contradicted" in outcome.out
    assert not set(outcome.out + outcome.err) & set("\x1b\x07\x9b\u202e\r\x08")


def test_a_transcripts_commands_are_never_run():
    Session().bash("touch ran; pytest $(touch ran) `touch ran`", GREEN).say("Tests pass.").audit()
    assert not Path("ran").exists()
