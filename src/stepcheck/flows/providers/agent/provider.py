"""Runs the agent's process, and turns what it printed into an outcome."""

from contextlib import closing
from pathlib import Path

import msgspec
from msgspec.structs import replace

from stepcheck._util.canonical_json import as_text
from stepcheck._util.patterns import lazy
from stepcheck.audit.findings import Report, Transcript, stands
from stepcheck.audit.reports import as_json
from stepcheck.audit.rules import Rules
from stepcheck.audit.rules_file import rules_of
from stepcheck.errors import InputError
from stepcheck.flows.calls import Outcome
from stepcheck.flows.ir.names import Schema
from stepcheck.flows.marks import MASK
from stepcheck.flows.providers import processes
from stepcheck.flows.providers.agent import answers, auditing, clients, stored
from stepcheck.flows.providers.agent.endings import error_ending
from stepcheck.flows.providers.agent.live import Live
from stepcheck.flows.providers.agent.obstacles import obstacle
from stepcheck.flows.providers.agent.stream import Kept, WholeLines
from stepcheck.flows.providers.agent.talk import Talk
from stepcheck.flows.providers.calls import Call, failed, succeeded
from stepcheck.flows.providers.shell import last_lines
from stepcheck.settings import Settings

# Codex leaves refusals out of its stream, and logs these.
_LOGGED_REFUSAL = lazy(r"approval is not supported in exec mode|read-only sandbox|patch rejected")
_CUT = "the middle of its transcript was audited, but is too long to keep"


class AgentProvider:
    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch

    def perform(self, call: Call) -> Outcome:
        client = as_text(call.args["client"]) if "client" in call.args else None
        try:
            settings = Settings(call.folder)
            rules = replace(rules_of(settings), timeline=True)
            if client is None:
                argv = clients.command_argv([*map(as_text, call.args["command"])], call.folder)
            else:
                argv = clients.client_argv(client, settings)
            notes = clients.ignored_settings(client, settings) if client else []
            kept, stdout, stderr = Kept(), call.capture(), call.capture(live=True)
            unmasked = _Unmasked(call)
            with closing(auditing.Auditor(rules)) as auditor:
                sinks: list[processes.Sink] = [kept.feed, stdout.feed, auditor.feed]
                status, gone = self._run(call, argv, sinks, unmasked.feed, stderr.feed)
        except InputError as error:
            return failed(_told(error), sent=False)
        except processes.NotStartedError as error:
            return failed(str(error), sent=False)

        transcript, complaints = kept.content(), stderr.text()
        try:
            audit, ending = auditor.result(), error_ending(transcript)
            text = exact = _bounded(auditor.talk.final_message, call)
            if MASK in text and unmasked.kept.content() != transcript:
                exact = _bounded(unmasked.final_message(rules), call)
        except InputError as error:
            text, exact, ending = stdout.text(), unmasked.printed.exact(), None
            audit = auditing.unchecked(text, error, rules)
        notes = [*_refusals(auditor.talk, complaints, client), *notes]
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
            ("audit", stored.encoded(audit), "application/json"),
        )
        return replace(
            outcome,
            message="\n".join(filter(None, (outcome.message, *notes))),
            evidence=tuple(call.attach(*one) for one in evidence if one[1]),
        )

    def close(self) -> None:
        """No process outlasts its call."""

    def _run(
        self,
        call: Call,
        argv: list[str],
        sinks: list[processes.Sink],
        unmasked: processes.Sink,
        stderr: processes.Sink,
    ) -> tuple[int | None, bool]:
        prompt = as_text(call.args["prompt"])
        if "output_schema" in call.args:
            prompt = answers.asking(prompt, call.args["output_schema"])
        if call.watched:
            sinks = [*sinks, Live(call.show, call.capture(live=True).feed).feed]
        lines = WholeLines(call.masker, sinks)

        def feed(data: bytes) -> None:
            unmasked(data)
            lines.feed(data)

        ended = processes.run(
            call,
            self._scratch,
            argv,
            cwd=call.folder,
            env={"STEPCHECK_AGENT_STEP": f"{call.run_id}/{call.path}"},
            stdout=feed,
            stderr=stderr,
            # A whole line, or a script's `read` would fail on it.
            stdin=(prompt.removesuffix("\n") + "\n").encode(errors="replace"),
        )
        lines.feed(b"", last=True)
        return ended


class _Unmasked:
    """What the agent truly printed. Its answer is taken from this, and all else from the masked."""

    def __init__(self, call: Call) -> None:
        self.kept, self.printed = Kept(), call.capture()

    def feed(self, data: bytes) -> None:
        self.kept.feed(data)
        self.printed.feed(data)

    def final_message(self, rules: Rules) -> str:
        with closing(auditing.Auditor(rules)) as auditor:
            auditor.feed(self.kept.content())
        auditor.result()
        return auditor.talk.final_message


def _told(error: InputError) -> str:
    return f"{error.message}; {error.help}"


def _bounded(text: str, call: Call) -> str:
    capture = call.capture()
    capture.feed(text.encode(errors="replace"))
    return capture.exact()


def _refusals(talk: Talk, complaints: str, client: str | None) -> list[str]:
    if talk.refusals:
        calls = "1 call" if talk.refusals == 1 else f"{talk.refusals} calls"
        what = f"the agent was refused {calls} ({'; '.join(talk.refused)})"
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
        answers.json_in(text, schema)
    except InputError as error:
        return _told(error)
    return "a secret in its answer does not fit `output_schema`"


def _result(call: Call, text: str, exact: str, audit: Transcript, fault: str) -> Outcome:
    """`text` is the masked form of the answer, which is all that a complaint may quote."""
    [entry] = as_json.document(Report([audit]))["transcripts"]
    entry = msgspec.json.decode(msgspec.json.encode(entry))  # without enums and tuples
    flagged = any(map(stands, audit.entries))
    output = {"text": exact, "json": None, "audit": {"flagged": flagged, **entry}}
    if "output_schema" in call.args:
        try:
            output["json"] = answers.json_in(exact, call.args["output_schema"])
        except InputError:
            fault = fault or _complaint(text, call.args["output_schema"])
    return failed(fault, retryable=True, details=output) if fault else succeeded(output)
