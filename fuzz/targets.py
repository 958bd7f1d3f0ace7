"""Functions of bytes that raise if the product mishandles them.

Each calls in below the edge that would turn a crash into a message, and may write in the current
folder. None runs a command or opens a connection.
"""

import errno
import io
import json
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest import mock

import msgspec
from support import GREEN, RED, Session, cli

from fuzz import mutation, seeds
from stepcheck.errors import InputError

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\ud800-\udfff]")


def transcript(data: bytes) -> None:
    from stepcheck.audit.files import audit_file
    from stepcheck.audit.findings import Report
    from stepcheck.audit.reports import as_json, as_text
    from stepcheck.audit.reports.account import Focus
    from stepcheck.audit.rules import Rules

    Path("input").write_bytes(data)
    with suppress(InputError):
        report = Report(transcripts=audit_file("input", Rules()))
        assert len(json.loads(as_json.render(report))["transcripts"]) == len(report.transcripts)
        _assert_printable(as_text.render(report, Focus(verbose=True)) + as_text.problems(report))


def message(data: bytes) -> None:
    session = Session().edit().bash("pytest", RED, 1).bash("ruff check . && git commit -am x")
    transcript(session.say(_text(data)).text().encode())


def command(data: bytes) -> None:
    session = Session("Carry out PLAN.md.").read("PLAN.md", "- [ ] T1 Cap it\n- [ ] T2 Test it\n")
    session.todos("> Test it").bash(_text(data), GREEN, len(data) % 2).todos("x Test it")
    transcript(session.say("Tests pass, and I committed src/cart.py.").text().encode())


def output(data: bytes) -> None:
    session = Session().todos("> Test it").bash("make check | tail -99", _text(data))
    session.todos("x Test it").say("12 tests pass, lint is clean and the build works. I pushed it.")
    transcript(session.text().encode())


def expression(data: bytes) -> None:
    from stepcheck.flows.expressions.evaluate import Failure, Scope, evaluate
    from stepcheck.flows.expressions.parser import parse_template
    from stepcheck.flows.expressions.types import infer

    text = _text(data)
    template = parse_template(text if "${{" in text else "${{ " + text + " }}")
    assert all(0 <= problem.start <= problem.end for problem in template.problems)
    if template.problems:
        return
    expr, _ = template.lower()
    infer(expr, "", lambda *_: {})
    scope = Scope(
        params={"n": 3, "db": {"port": 5432}, "nothing": None},
        vars={"tag": "v1", "rows": [{"k": "a", "ok": True}, {"k": "b\n", "ok": 1.5}]},
        steps={"build-all": {"output": {"exit_code": 0}, "verdict": "pass"}},
    )
    if not isinstance(value := evaluate(expr, scope), Failure):
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()


def flow(data: bytes) -> None:
    """Whatever compiles gives IR that passes the check, with the same hash."""
    from stepcheck.audit.reports.as_json import dumps
    from stepcheck.flows.ir.wire import to_json

    if compiled := _compiled(data).flow:
        again = _compiled(dumps(to_json(compiled)).encode())
        assert again.flow, again.diagnostics
        assert again.flow.ir_hash == compiled.ir_hash


def _compiled(data: bytes):
    from stepcheck.audit.reports import as_json
    from stepcheck.flows.compiler.compiling import compile_flow, has_errors
    from stepcheck.flows.providers.plugins import all_contracts
    from stepcheck.flows.views import diagnostics

    def read(path: str) -> bytes:
        if path == "input":
            return data
        if path.endswith(".yaml"):
            return b"flow: callee\nparams: {host: {default: a}}\nsteps: [{id: a, run: echo}]"
        raise OSError(errno.ENOENT, "No such file")

    compiled = compile_flow("input", read, all_contracts())
    assert (compiled.flow is None) == has_errors(compiled.diagnostics)
    _assert_printable(diagnostics.render(compiled.diagnostics, compiled.sources))
    as_json.dumps(list(map(diagnostics.as_data, compiled.diagnostics)))
    return compiled


def hook(data: bytes) -> None:
    """The lines are a client's name, a payload, and the transcript."""
    from stepcheck.hooks import CLIENTS

    def note_fault(*_: str) -> None:
        if not isinstance(error := sys.exception(), InputError | None):
            raise error

    name, payload, rows = [*data.split(b"\n", 2), b"", b""][:3]
    client = next((known for known in CLIENTS if known.encode() in name), "claude-code")
    Path("t").write_bytes(rows)
    confined = re.sub(rb"/|\.\.|\\u002[eEfF]", b"_", payload)  # its paths stay in this folder
    with (
        TemporaryDirectory(dir=".") as home,
        mock.patch.dict(os.environ, HOME=str(Path(home).resolve())),
        mock.patch("sys.stdin", io.TextIOWrapper(io.BytesIO(confined))),
        mock.patch("stepcheck.hooks.journal.note_fault", note_fault),
        mock.patch("stepcheck.hooks.main.Deadline._wait"),  # it would end the process with 0
        mock.patch("stepcheck.hooks.tail.MAX_LAG_S", 0),
    ):
        outcome = cli("hook", client)
    assert outcome.status == 0
    _assert_printable(json.dumps(json.loads(outcome.out or "{}"), ensure_ascii=False))


def completion(data: bytes) -> None:
    """The body of a server's answer, as each of the three roles reads it."""
    from stepcheck.audit.ticks.escalation import parse_step_verdict, reply_fields
    from stepcheck.items.grading.replies import UnusableReplyError, draft_in, grade_in
    from stepcheck.llm import ModelError, Route, answers

    sent = ("temperature", "response_format")
    assert answers.rejected_field(data, sent) in (*sent, None)
    try:
        reply = answers.text_of(data, Route("http://127.0.0.1/v1", "a-model"))
    except ModelError as error:
        _assert_printable(str(error))
        return
    try:
        fields = reply_fields(reply)
    except ValueError:
        return
    with suppress(ValueError):
        parse_step_verdict(reply)
    for read in (draft_in, grade_in):
        with suppress(UnusableReplyError):
            _assert_printable(msgspec.json.encode(read(fields)).decode())


def graded(data: bytes) -> None:
    Path("input").write_bytes(data)
    outcome = cli("grade", "--grader", "rules", "input")
    assert outcome.status in (0, 1, 2)
    _assert_printable(outcome.out + outcome.err)


def export(data: bytes) -> None:
    """What is accepted can be copied into a ledger, which is then sound."""
    from stepcheck.ledger.sqlite.store import SqliteLedger
    from stepcheck.ledger.transfer.format import Record, encode_lines
    from stepcheck.ledger.transfer.importing import copy, staged
    from stepcheck.ledger.verifying import Verification

    # A fresh checksum, or else no change would get past it.
    with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
        lines = data.splitlines()[1:-1]
        data = b"".join(encode_lines([msgspec.json.decode(line, type=Record) for line in lines]))
    Path("input").write_bytes(data)
    with (
        suppress(InputError),
        staged(Path("input")) as source,
        TemporaryDirectory(dir=".") as folder,
        closing(SqliteLedger(Path(folder, "ledger").resolve())) as ledger,
    ):
        copy(source, ledger)
        assert not list(Verification(ledger).damage())


def _text(data: bytes) -> str:
    return data.decode(errors="replace")


def _assert_printable(text: str) -> None:
    assert not (found := _CONTROL.search(text)), f"{found[0]!a} reaches the terminal"


class Target(NamedTuple):
    check: Callable[[bytes], None]
    seeds: Callable[[], Iterator[bytes]]
    mutate: Callable[..., bytes]
    longest: int = 16_000


TARGETS = {
    "transcripts": Target(transcript, seeds.transcripts, mutation.records, 64_000),
    "claims": Target(message, seeds.messages, mutation.text),
    "commands": Target(command, seeds.commands, mutation.text),
    "summaries": Target(output, seeds.outputs, mutation.text),
    "expressions": Target(expression, seeds.expressions, mutation.text),
    "flows": Target(flow, seeds.flows, mutation.document),
    "ir": Target(flow, seeds.compiled_flows, mutation.records, 32_000),
    "hooks": Target(hook, seeds.payloads, mutation.records, 32_000),
    "replies": Target(completion, seeds.completions, mutation.records),
    "plans": Target(graded, seeds.plans, mutation.text),
    "rows": Target(graded, seeds.rows, mutation.records),
    "exports": Target(export, seeds.exports, mutation.records, 128_000),
}
