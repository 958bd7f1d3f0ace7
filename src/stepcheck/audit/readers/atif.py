"""The Agent Trajectory Interchange Format (ATIF), which Harbor writes for many agents.

ATIF has no field for errors or exit codes, so results are read by their own client's rules.
"""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from stepcheck._util.patterns import lazy
from stepcheck.audit.events import (
    Action,
    Event,
    Gap,
    Missing,
    Other,
    Place,
    PlanChange,
    Reply,
    Session,
    Shell,
    Status,
)
from stepcheck.audit.readers import copilot_cli, messages
from stepcheck.audit.readers.attribution import MISSING_SUBAGENT, subagent_work
from stepcheck.audit.readers.claude_code import tools as claude
from stepcheck.audit.readers.codex import tools as codex
from stepcheck.audit.readers.copilot_todos import Todos
from stepcheck.audit.readers.fields import Json, joined, mapping, mappings, number, text
from stepcheck.audit.readers.format import Format, Recording
from stepcheck.audit.readers.gemini import tools as gemini
from stepcheck.audit.readers.harness.calls import Calls, PendingCall, RawCall
from stepcheck.audit.readers.harness.lists import each_recording, wholes_in
from stepcheck.audit.readers.harness.results import Result, content_text, without_injected
from stepcheck.audit.readers.jsonl import arguments_of, unknown
from stepcheck.audit.readers.transcript_file import TranscriptFile, documents

_ERROR_MARK = "[error] tool reported failure"
_APPENDED = lazy(
    r"\n\[exit_code\] (?=-?\d+\Z)|"
    r"(?:\A|\n\n)\[(?:stdout\]\n|stderr\]\n|exit_code\] |interrupted\] |metadata\] \{|error\] tool)"
)
_EXIT_CODE = lazy(r"(?m)^\[exit_code\] (-?\d{1,9})$")
_READS_AS_ERROR = lazy(r"\[ERROR\] |Exit code [1-9]|<tool_use_error>|The user doesn't want to")


class _ClaudeCalls(Calls):
    def action(self, request: RawCall) -> Action:
        if request.name in claude.POLLS:  # what it shows is the end of some background command
            return Other(request.name, opaque=True)
        return claude.action_of(request.name, request.given, self.cwd)

    def reply(self, at: Place, call: str, action: Action, result: Result) -> Reply:
        output = without_injected(result.output)
        error = result.error or output.endswith(_ERROR_MARK) or bool(_READS_AS_ERROR.match(output))
        # Harbor appends the result's details, which repeat its text.
        appended = _APPENDED.search(output)
        own = (output[: appended.start()] if appended else "") or output
        reply = claude.reply_of(at, call, action, own.removeprefix("[ERROR] "), error=error)
        code = _EXIT_CODE.search(output, appended.start()) if appended else None
        if code and int(code[1]) and isinstance(action, Shell):
            return replace(reply, status=Status.FAILED, exit_code=int(code[1]))
        return reply

    def plan(self, asked: PendingCall, reply: Reply) -> PlanChange | None:
        name, given = asked.request.name, asked.request.given
        if name not in claude.PLAN_TOOLS:
            return None
        return claude.plan_change(asked.call.at, name, given, reply.output, {})


class _CodexCalls(Calls):
    def action(self, request: RawCall) -> Action:
        return codex.action_of(request.name, request.given, self.cwd)

    def reply(self, at: Place, call: str, action: Action, result: Result) -> Reply:
        reply = codex.result_of(without_injected(result.output), action).reply(at, call)
        # A converter may have moved the exit code out of the text.
        return super().reply(at, call, action, result) if reply.status is Status.UNSEEN else reply

    def plan(self, asked: PendingCall, reply: Reply) -> PlanChange | None:
        # Codex gives no sign of an error but the lack of these words. A converter may drop them.
        is_accepted = not reply.output.strip() or "Plan updated" in reply.output
        return super().plan(asked, reply) if is_accepted else None


class _CopilotCalls(Calls):
    def __init__(self) -> None:
        super().__init__()
        self._todos = Todos()

    def action(self, request: RawCall) -> Action:
        return copilot_cli.action_of(request.name, request.given, self.cwd)

    def reply(self, at: Place, call: str, action: Action, result: Result) -> Reply:
        _, code, shell = copilot_cli.shell_ending(result.output)
        if isinstance(action, Shell) and (code is not None or shell):
            return copilot_cli.reply_of(at, call, action, {"result": {"content": result.output}})
        return super().reply(at, call, action, result)

    def session(self, output: str) -> str:
        return copilot_cli.shell_ending(output)[2]

    def plan(self, asked: PendingCall, reply: Reply) -> PlanChange | None:
        at, name, given = asked.call.at, asked.request.name, asked.request.given
        if name == "sql" and text(given, "database") in ("", "session"):
            change = self._todos.apply(at, text(given, "query"), reply.output)
            return change if change.steps else None
        return copilot_cli.checklist(at, given) if name == "update_todo" else None


class _GeminiCalls(Calls):
    def action(self, request: RawCall) -> Action:
        return gemini.action_of(request.name, request.given, self.cwd)

    def reply(self, at: Place, call: str, action: Action, result: Result) -> Reply:
        common = super().reply(at, call, action, result)  # the client's own status is lost
        if common.status not in (Status.OK, Status.FAILED) or result.exit_code is not None:
            return common
        status = "success" if common.status is Status.OK else "error"
        recorded = gemini.Result(status, result.output)
        return gemini.reply_of(at, call, recorded, is_shell=isinstance(action, Shell))

    def plan(self, asked: PendingCall, reply: Reply) -> PlanChange | None:
        request = asked.request
        return gemini.plan_change(asked.call.at, request.name, request.given, reply.output)


_CLIENTS: dict[str, type[Calls]] = {
    "claude-code": _ClaudeCalls,
    "codex": _CodexCalls,
    "copilot": _CopilotCalls,
    "github-copilot": _CopilotCalls,
    "gemini": _GeminiCalls,
    "qwen": _GeminiCalls,
}


def _calls_for(agent: str) -> Calls:
    name = agent.lower().replace("_", "-").replace(" ", "-")
    return next((own for client, own in _CLIENTS.items() if name.startswith(client)), Calls)()


_KEYSTROKES = lazy(r"(?s)<keystrokes[^>]{0,80}>(.*?)(?:</keystrokes>|\Z)")
_PROMPT = lazy(r"(?m)^\S[^\n]{0,300}[#$] ?\s*\Z")
_ECHOED = 40  # a longer command may be wrapped on the screen


def _terminus_calls(message: str) -> tuple[str, list[RawCall]]:
    """The words and the calls in a reply that was recorded as the model wrote it."""
    reply = arguments_of(message[message.find("{") : message.rfind("}") + 1])
    if "commands" in reply:
        words, commands = text(reply, "analysis"), mappings(reply["commands"])
        is_done = reply.get("task_complete") is True
    else:
        commands = [{"keystrokes": keys} for keys in _KEYSTROKES.findall(message)]
        is_done = "<task_complete>true" in message
        words = message.partition("<analysis>")[2].partition("</analysis>")[0] or message
    requests = [RawCall("", "bash_command", command) for command in commands]
    return words, requests + [RawCall("", "mark_task_complete", {})] * is_done


def _split_terminus_screen(screen: str, requests: list[RawCall]) -> list[Result]:
    """Cuts the one screen that Terminus gets for all its commands into their results.

    Each command's part begins where the terminal echoes it.
    """
    starts, start = [], 0
    for request in requests:
        typed = text(request.given, "keystrokes").strip().partition("\n")[0][:_ECHOED]
        found = screen.find(f" {typed}", start) if typed else -1
        start = max(start, screen.find("\n", found) + 1) if found >= 0 else start
        starts.append(start if found >= 0 else None)
    results = []
    for index, (request, begins) in enumerate(zip(requests, starts, strict=True)):
        ends = next((later for later in starts[index + 1 :] if later is not None), None)
        part = screen[begins or 0 : ends]
        if "keystrokes" not in request.given:
            results.append(Result("", status=Status.OK))
        elif begins is None:
            results.append(Result(part if len(requests) == 1 else "", status=Status.UNSEEN))
        elif ends is not None:
            results.append(Result(part.rstrip().rpartition("\n")[0]))
        elif prompt := _PROMPT.search(part):
            results.append(Result(part[: prompt.start()]))
        else:  # it may still be running
            results.append(Result(part, status=Status.UNSEEN))
    return results


_MAX_DEPTH = 5
_IDS = ("trajectory_id", "session_id")


def _agent_of(trajectory: Json) -> str:
    return text(mapping(trajectory.get("agent")), "name")


def _by_id(trajectories: list[Json]) -> dict[str, Json]:
    return {text(one, key): one for one in trajectories for key in _IDS if text(one, key)}


class _Reader:
    """Follows a trajectory step by step, with those of its subagents that the file holds."""

    def __init__(self, trajectory: Json, subagents: dict[str, Json], depth: int = 0) -> None:
        self._trajectory = trajectory
        self._agent = _agent_of(trajectory)
        self._calls, self._sidechain = _calls_for(self._agent), _calls_for(self._agent)
        self._subagents = subagents
        self._subagents.update(_by_id(mappings(trajectory.get("subagent_trajectories"))))
        self._depth = depth

    def events(self) -> Iterator[Event]:
        whole = self._trajectory
        agent = mapping(whole.get("agent"))
        continued = whole.get("last_trajectory_ref") or whole.get("parent_trajectory_ref")
        cwd = text(mapping(agent.get("extra")), "cwd")
        yield Session(cwd or None, bool(continued), model=text(agent, "model_name") or None)
        for position, step in enumerate(whole["steps"], 1):
            yield from self._step(Place(position), mapping(step))
        yield from self._calls.close_final_calls()

    def _step(self, at: Place, step: Json) -> Iterator[Event]:
        extra, source = mapping(step.get("extra")), step.get("source")
        self._calls.cwd = text(extra, "cwd") or self._calls.cwd
        yield Session(
            self._calls.cwd or None,
            continued=step.get("is_copied_context") is True,
            model=text(step, "model_name") or None,
            began=text(step, "timestamp") or None,
        )
        if step.get("is_copied_context") is True:
            return
        if extra.get("is_sidechain") is True and not self._is_a_subagents_own():
            if source == "agent":
                yield from subagent_work(self._act(self._sidechain, at, step), "side", lambda _: at)
        elif source == "agent":
            yield from self._act(self._calls, at, step)
        elif source == "user":
            words = joined(step.get("message"))
            if (output := messages.result_in(words)) is not None:
                yield from self._calls.take_result(at, "", Result(output))
            else:
                yield from self._calls.take_user_message(at, words)
        elif source != "system":
            yield unknown(at, source, step)
        else:
            for result in _results(step):
                if call := text(result, "source_call_id"):
                    yield from self._calls.take_result(at, call, _result(result, step))

    def _is_a_subagents_own(self) -> bool:
        return bool(self._depth or self._trajectory.get("parent_trajectory_ref"))

    def _act(self, calls: Calls, at: Place, step: Json) -> Iterator[Event]:
        words, results = joined(step.get("message")), _results(step)
        requests = [_request(call) for call in mappings(step.get("tool_calls"))]
        if not requests and self._agent.startswith("terminus"):
            words, requests = _terminus_calls(words)
        if not requests and results:
            requests = messages.marked_calls(words) or messages.fenced_commands(words)[:1]
        yield from calls.take_agent_message(at, words, requests)
        if len(results) == 1 and any("keystrokes" in request.given for request in requests):
            for part in _split_terminus_screen(content_text(results[0].get("content")), requests):
                yield from calls.take_result(at, "", part)
            return
        for result in results:
            own = list(self._subagents_of(at, result))
            yield from own
            answer = calls.take_result(at, text(result, "source_call_id"), _result(result, step))
            yield from (event for event in answer if not (own and isinstance(event, Gap)))

    def _subagents_of(self, at: Place, result: Json) -> Iterator[Event]:
        for reference in mappings(result.get("subagent_trajectory_ref")):
            name = text(reference, *_IDS)
            own = self._subagents.pop(name, None)  # so that references cannot go in a circle
            if own and isinstance(own.get("steps"), list) and self._depth < _MAX_DEPTH:
                events = _Reader(own, self._subagents, self._depth + 1).events()
                yield from subagent_work(events, name, lambda _: at)
            else:
                yield Gap(at, MISSING_SUBAGENT)


def _request(call: Json) -> RawCall:
    given = arguments_of(call.get("arguments"))
    return RawCall(text(call, "tool_call_id"), text(call, "function_name"), given)


def _results(step: Json) -> list[Json]:
    return mappings(mapping(step.get("observation")).get("results"))


def _result(result: Json, step: Json) -> Result:
    # Converters note the error on the result, or on a step that has only one.
    extra = mapping(result.get("extra") or (len(_results(step)) == 1 and step.get("extra")))
    error = extra.get("tool_result_is_error") is True or extra.get("is_error") is True
    code = number((mapping(extra.get("tool_metadata")) or extra).get("exit_code"))
    return Result(content_text(result.get("content")), error, code)


def _steps_of(value: Any) -> list[Any] | None:
    whole = mapping(value)
    steps = whole.get("steps")
    is_atif = text(whole, "schema_version").startswith("ATIF")
    return steps if is_atif and isinstance(steps, list) else None


def _parent_of(trajectory: Json) -> str:
    return text(mapping(trajectory.get("parent_trajectory_ref")), "trajectory_id", "session_id")


def _recordings(value: Any) -> Iterator[tuple[Json, Recording]]:
    """A subagent's trajectory that is listed beside its parent's is read as a part of that."""
    trajectories = wholes_in(value, _steps_of)
    mains = _by_id([one for one in trajectories if not _parent_of(one)])
    subagents = _by_id([one for one in trajectories if _parent_of(one) in mains])
    for one in trajectories:
        if _parent_of(one) not in mains:
            yield one, Recording(_Reader(one, subagents).events(), agent=_agent_of(one) or None)


def _read(source: TranscriptFile) -> Iterator[Recording]:
    return each_recording(documents(source), _recordings)


FORMATS = (
    Format(
        name="atif",
        title="ATIF trajectories (Harbor)",
        recognises=lambda value: bool(wholes_in(value, _steps_of)),
        read=_read,
        missing=frozenset({Missing.EXIT_CODES, Missing.REFUSALS}),
        has_lines=False,
    ),
)
