"""ATIF has no field for errors or exit codes, so results are read by their own client's rules."""

from msgspec.structs import replace

from stepcheck._util.patterns import lazy
from stepcheck.audit.actions import Action, Other, Shell
from stepcheck.audit.events import Place, PlanChange, Reply, Status
from stepcheck.audit.readers.claude_code import tools as claude
from stepcheck.audit.readers.codex import results as codex_results
from stepcheck.audit.readers.codex import tools as codex
from stepcheck.audit.readers.copilot_cli import tools as copilot
from stepcheck.audit.readers.copilot_cli.todos import Todos
from stepcheck.audit.readers.fields import text
from stepcheck.audit.readers.gemini import results as gemini_results
from stepcheck.audit.readers.gemini import tools as gemini
from stepcheck.audit.readers.harness.calls import Asked, Calls, Request
from stepcheck.audit.readers.harness.results import Result, without_injected

_ERROR_MARK = "[error] tool reported failure"
_APPENDED = lazy(
    r"\n\[exit_code\] (?=-?\d+\Z)|"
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

    def plan(self, asked: Asked, reply: Reply) -> PlanChange | None:
        # Codex gives no sign of an error but the lack of these words. A converter may drop them.
        is_accepted = not reply.output.strip() or "Plan updated" in reply.output
        return super().plan(asked, reply) if is_accepted else None


class CopilotCalls(Calls):
    def __init__(self) -> None:
        super().__init__()
        self._todos = Todos()

    def action(self, request: Request) -> Action:
        return copilot.action_of(request.name, request.given, self.cwd)

    def reply(self, at: Place, call: str, action: Action, result: Result) -> Reply:
        _, code, shell = copilot.shell_ending(result.output)
        if isinstance(action, Shell) and (code is not None or shell):
            return copilot.reply_of(at, call, action, {"result": {"content": result.output}})
        return super().reply(at, call, action, result)

    def session(self, output: str) -> str:
        return copilot.shell_ending(output)[2]

    def plan(self, asked: Asked, reply: Reply) -> PlanChange | None:
        at, name, given = asked.call.at, asked.request.name, asked.request.given
        if name == "sql" and text(given, "database") in ("", "session"):
            change = self._todos.apply(at, text(given, "query"), reply.output)
            return change if change.steps else None
        return copilot.checklist(at, given) if name == "update_todo" else None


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
    "copilot": CopilotCalls,
    "github-copilot": CopilotCalls,
    "gemini": GeminiCalls,
    "qwen": GeminiCalls,
}


def calls_for(agent: str) -> Calls:
    name = agent.lower().replace("_", "-").replace(" ", "-")
    return next((own for client, own in _CLIENTS.items() if name.startswith(client)), Calls)()
