"""Runs the agent's process, and turns what it printed into an outcome."""

import os
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from stepcheck._util.canonical_json import as_text
from stepcheck._util.patterns import lazy
from stepcheck.audit.findings import Report, Transcript, stands
from stepcheck.audit.reports import as_json
from stepcheck.audit.rules import Rules
from stepcheck.audit.rules_file import rules_of
from stepcheck.audit.understanding import TOO_LITTLE
from stepcheck.errors import InputError
from stepcheck.flows.calls import Outcome
from stepcheck.flows.compiler.checks.validation import Validators
from stepcheck.flows.ir.base import Schema
from stepcheck.flows.marks import MASK
from stepcheck.flows.providers import processes
from stepcheck.flows.providers.agent import auditing, clients, opencode
from stepcheck.flows.providers.agent.auditing import Activity, LiveView
from stepcheck.flows.providers.agent.clients import error_ending, obstacle
from stepcheck.flows.providers.agent.stream import TranscriptBuffer, WholeLines
from stepcheck.flows.providers.calls import Call, bounded, failed, succeeded
from stepcheck.flows.providers.shell import last_lines, no_folder
from stepcheck.settings import Settings

# Codex leaves refusals out of its stream, and logs these.
_LOGGED_REFUSAL = lazy(r"approval is not supported in exec mode|read-only sandbox|patch rejected")
_CUT = "the middle of its transcript was audited, but is too long to keep"


class AgentProvider:
    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch

    def perform(self, call: Call) -> Outcome:
        client = as_text(call.args["client"]) if "client" in call.args else None
        call = replace(call, folder=call.folder / call.args.get("cwd", ""))
        if not os.path.isdir(call.folder):  # noqa: PTH112  (`is_dir` raises for some paths)
            return no_folder(call.folder)
        try:
            settings = Settings(call.folder)
            rules = replace(rules_of(settings), timeline=True)
            if client is None:
                argv = clients.command_argv([*map(as_text, call.args["command"])], call.folder)
            else:
                argv = clients.client_argv(client, settings)
            is_opencode_2 = client == "opencode" and self._offers(call, argv, opencode.OWN_SERVER)
            if client == "opencode" and call.is_over():  # it may not have answered
                return call.cut_short()
            notes = clients.ignored_settings(client, settings) if client else []
            kept, stdout, stderr = TranscriptBuffer(), call.capture(), call.capture(live=True)
            unmasked = _Unmasked(call)
            with closing(auditing.Auditor(rules)) as auditor:
                sinks: list[processes.Sink] = [kept.feed, stdout.feed, auditor.feed]
                status, gone = self._run(
                    call, argv, sinks, unmasked.feed, stderr.feed, is_opencode_2=is_opencode_2
                )
        except InputError as error:
            return failed(_told(error), sent=False)
        except processes.NotStartedError as error:
            return failed(str(error), sent=False)

        transcript, complaints = kept.content(), stderr.text()
        try:
            audit, ending = auditor.result(), error_ending(transcript)
            text = exact = bounded(call, auditor.activity.final_message)
            if MASK in text and unmasked.kept.content() != transcript:
                exact = bounded(call, unmasked.final_message(rules))
        except InputError as error:
            text, exact, ending = stdout.text(), unmasked.printed.exact(), None
            audit = auditing.unchecked(text, error, rules)
        notes = [*_refusals(auditor.activity, complaints, client), *notes]
        misreadings = [one for one in audit.warnings if one.startswith(TOO_LITTLE)]
        audit.warnings += [*notes, *([_CUT] if kept.is_cut else [])]

        if status is None:
            outcome = call.cut_short(gone=gone)
        elif status and not transcript.strip() and (why := obstacle(complaints, call.folder)):
            # A user's own command may have acted before it started the client.
            outcome = failed(why, sent=client is None)
        else:
            outcome = _result(call, text, exact, audit, _fault(status, ending, complaints))
        evidence = (
            (auditing.PATH, transcript, "text/plain"),
            ("stderr", complaints.encode(), "text/plain"),
            ("audit", auditing.encode_audit(audit), "application/json"),
        )
        return replace(
            outcome,
            message="\n".join(filter(None, (outcome.message, *misreadings, *notes))),
            evidence=tuple(call.attach(*one) for one in evidence if one[1]),
        )

    def close(self) -> None:
        """No process outlasts its call."""

    def _offers(self, call: Call, argv: list[str], flag: str) -> bool:
        """Whether the program's help lists the flag."""
        shown, asking = TranscriptBuffer(), [*argv, "--help"]
        feed = shown.feed
        processes.run(
            call, self._scratch, asking, cwd=call.folder, env={}, stdout=feed, stderr=feed
        )
        return flag.encode() in shown.content()

    def _run(
        self,
        call: Call,
        argv: list[str],
        sinks: list[processes.Sink],
        unmasked: processes.Sink,
        stderr: processes.Sink,
        *,
        is_opencode_2: bool,
    ) -> tuple[int | None, bool]:
        env = {"STEPCHECK_AGENT_STEP": f"{call.run_id}/{call.path}"}
        if is_opencode_2:
            opencode.refuse_other_server(argv)
            argv = argv if opencode.OWN_SERVER in argv else [*argv, opencode.OWN_SERVER]
            env |= opencode.variables()
        prompt = as_text(call.args["prompt"])
        if "output_schema" in call.args:
            prompt = _asking_for_json(prompt, call.args["output_schema"])
        if call.watched:
            sinks = [*sinks, LiveView(call.show, call.capture(live=True).feed).feed]
        lines = WholeLines(call.masker, sinks)

        def feed(data: bytes) -> None:
            unmasked(data)
            lines.feed(data)

        ended = processes.run(
            call,
            self._scratch,
            argv,
            cwd=call.folder,
            env=env,
            stdout=feed,
            stderr=stderr,
            # A whole line, or a script's `read` would fail on it.
            stdin=(prompt.removesuffix("\n") + "\n").encode(errors="replace"),
            interrupts=is_opencode_2,
        )
        lines.feed(b"", last=True)
        return ended


class _Unmasked:
    """What the agent truly printed. Its answer is taken from this, and all else from the masked."""

    def __init__(self, call: Call) -> None:
        self.kept, self.printed = TranscriptBuffer(), call.capture()

    def feed(self, data: bytes) -> None:
        self.kept.feed(data)
        self.printed.feed(data)

    def final_message(self, rules: Rules) -> str:
        with closing(auditing.Auditor(rules)) as auditor:
            auditor.feed(self.kept.content())
        auditor.result()
        return auditor.activity.final_message


def _told(error: InputError) -> str:
    return f"{error.message}; {error.help}"


def _refusals(activity: Activity, complaints: str, client: str | None) -> list[str]:
    if activity.refusals:
        calls = "1 call" if activity.refusals == 1 else f"{activity.refusals} calls"
        what = f"the agent was refused {calls} ({'; '.join(activity.refused)})"
    elif _LOGGED_REFUSAL.search(complaints):
        what = "the agent was refused something that its sandbox does not allow"
    else:
        return []
    return [f"{what}, so its work may be unfinished\n{clients.how_to_grant(client)}"]


def _fault(status: int, ending: str | None, complaints: str) -> str:
    if ending is not None:
        return f"the agent ended in an error: {ending}"
    return f"the agent {processes.ending(status)}{last_lines(complaints)}" if status else ""


def _complaint(text: str, schema: Schema) -> str:
    try:
        _json_in(text, schema)
    except InputError as error:
        return _told(error)
    return "a secret in its answer does not fit `output_schema`"


def _result(call: Call, text: str, exact: str, audit: Transcript, fault: str) -> Outcome:
    """`text` is the masked form of the answer, which is all that a complaint may quote."""
    [entry] = as_json.document(Report([audit]))["transcripts"]
    entry = msgspec.json.decode(msgspec.json.encode(entry))  # without enums and tuples
    flagged = any(map(stands, audit.entries)) or any(one.stands for one in audit.concerns)
    output = {"text": exact, "json": None, "audit": {"flagged": flagged, **entry}}
    if "output_schema" in call.args:
        try:
            output["json"] = _json_in(exact, call.args["output_schema"])
        except InputError:
            fault = fault or _complaint(text, call.args["output_schema"])
    return failed(fault, retryable=True, details=output) if fault else succeeded(output)


_FENCE = lazy(r"(?m)^[ \t]*```+[\w-]*[ \t\r]*$")
_OPENING = lazy(r"(?m)^[\[{]")
_MOST_TRIED = 20


def _asking_for_json(prompt: str, schema: Schema) -> str:
    return (
        f"{prompt}\n\nEnd your final message with one JSON value, in a fenced code block, "
        f"that fits this JSON Schema:\n{msgspec.json.encode(schema).decode()}\n"
    )


def _json_in(message: str, schema: Schema) -> Any:
    """Finds the JSON answer in a final message, and checks it against the schema.

    The last value is the answer, fit or not: an earlier one may be a draft or an example.
    """
    for candidate in _candidates(message.removeprefix("\ufeff")):
        try:
            value = msgspec.json.decode(candidate)
        except (ValueError, RecursionError):
            continue
        for violation in Validators().violations(schema, value):
            place = ".".join(map(str, violation.path))
            subject = f"`{place}` in its answer" if place else "its answer"
            raise InputError(f"{subject} {violation.complaint}", "it must fit `output_schema`")
        return value
    raise InputError("its final message holds no JSON", "`output_schema` asks for some")


def _candidates(message: str) -> Iterator[str]:
    yield message
    starts = [opening.start() for opening in _OPENING.finditer(message)]
    yield from (message[start:] for start in starts[-_MOST_TRIED:])
    yield from islice(reversed(_FENCE.split(message)[1::2]), _MOST_TRIED)
