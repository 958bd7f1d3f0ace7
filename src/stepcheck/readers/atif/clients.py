"""ATIF has no field for errors or exit codes, so results are read by their own client's rules."""

from msgspec.structs import replace

from stepcheck.patterns import lazy
from stepcheck.readers.claude_code import tools as claude
from stepcheck.readers.codex import results as codex_results
from stepcheck.readers.codex import tools as codex
from stepcheck.readers.gemini import results as gemini_results
from stepcheck.readers.gemini import tools as gemini
from stepcheck.readers.harness.calls import Asked, Calls, Request
from stepcheck.readers.harness.results import Result, without_injected
from stepcheck.record.actions import Action, Other, Shell
from stepcheck.record.events import Place, PlanChange, Reply, Status

_ERROR_MARK = "[error] tool reported failure"
_APPENDED = lazy(
    r"(?:\A|\n\n)\[(?:stdout\]\n|stderr\]\n|exit_code\] |interrupted\] |metadata\] \{|error\] tool)"
)
_EXIT_CODE = lazy(r"(?m)^\[exit_code\] (-?\d{1,9})$")
_READS_AS_ERROR = lazy(r"\[ERROR\] |Exit code [1-9]|<tool_use_error>|The user doesn't want to")


class ClaudeCalls(Calls):
    def action(self, request: Request) -> Action:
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

    def plan(self, asked: Asked, reply: Reply) -> PlanChange | None:
        name, given = asked.request.name, asked.request.given
        if name not in claude.PLAN_TOOLS:
            return None
        return claude.plan_change(asked.call.at, name, given, reply.output, {})


class CodexCalls(Calls):
    def action(self, request: Request) -> Action:
        return codex.action_of(request.name, request.given, self.cwd)

    def reply(self, at: Place, call: str, action: Action, result: Result) -> Reply:
        reply = codex_results.result_of(without_injected(result.output), action).reply(at, call)
        # A converter may have moved the exit code out of the text.
        return super().reply(at, call, action, result) if reply.status is Status.UNSEEN else reply


class GeminiCalls(Calls):
    def action(self, request: Request) -> Action:
        return gemini.action_of(request.name, request.given, self.cwd)

    def reply(self, at: Place, call: str, action: Action, result: Result) -> Reply:
        common = super().reply(at, call, action, result)  # the client's own status is lost
        if common.status not in (Status.OK, Status.FAILED) or result.exit_code is not None:
            return common
        status = "success" if common.status is Status.OK else "error"
        recorded = gemini_results.Result(status, result.output)
        return gemini_results.reply_of(at, call, recorded, is_shell=isinstance(action, Shell))

    def plan(self, asked: Asked, reply: Reply) -> PlanChange | None:
        request = asked.request
        return gemini.plan_change(asked.call.at, request.name, request.given, reply.output)


_CLIENTS: dict[str, type[Calls]] = {
    "claude-code": ClaudeCalls,
    "codex": CodexCalls,
    "gemini": GeminiCalls,
    "qwen": GeminiCalls,
}


def calls_for(agent: str) -> Calls:
    name = agent.lower().replace("_", "-").replace(" ", "-")
    return next((own for client, own in _CLIENTS.items() if name.startswith(client)), Calls)()
