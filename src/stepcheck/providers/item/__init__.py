"""Performs the steps of `stepcheck do`, through the shell and agent providers."""

from pathlib import Path
from typing import Any

from msgspec.structs import replace

from stepcheck.flow.outcomes import Outcome
from stepcheck.patterns import lazy
from stepcheck.providers.agent import AgentProvider
from stepcheck.providers.calls import Call, failed, seen, succeeded
from stepcheck.providers.item import baseline, wording
from stepcheck.providers.item.executed import TooManyError
from stepcheck.providers.shell import ShellProvider, answer

_WORD = lazy(r"[\w./+-]+")
_RELATIVE = lazy(r"[^/]+/.+|[^/]+\.[a-z]+")


class ItemProvider:
    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch

    def perform(self, call: Call) -> Outcome:
        args = call.args
        try:
            match call.action:
                case "item.baseline":
                    files = baseline.record(args["command"], call.folder)
                    return succeeded({"files": files | args.get("unconfirmed", {})})
                case "item.agent":
                    return self._agent(call)
                case "item.observe":
                    return self._check(call)
        except TooManyError as error:
            return failed(str(error), sent=False)
        if args["result"] == "unknown":
            return failed(args["ending"])
        return seen(args["result"] == "pass", args["ending"])

    def close(self) -> None:
        """No process outlasts its call."""

    def _agent(self, call: Call) -> Outcome:
        """However an agent ends, it may have done the work, so only one that never began fails."""
        outcome = AgentProvider(self._scratch).perform(replace(call, action="agent.run"))
        if not _has_ended(outcome):
            return outcome
        given = outcome.output if isinstance(outcome.output, dict) else {}
        audit, ending = given.get("audit"), outcome.message
        output = {
            "text": given.get("text", ""),
            "flagged": bool(audit and audit["flagged"]),
            "report": wording.report(audit, ending),
            "findings": wording.findings(audit),
        }
        output |= {"audit": audit} if audit else {}
        return Outcome("succeeded", output, ending, evidence=outcome.evidence)

    def _check(self, call: Call) -> Outcome:
        command = call.args["command"]
        # Before it runs: a check may rewrite its own files, or put them back.
        changed, diff = baseline.compare(call.args["baseline"], command, call.folder)
        script = replace(call, action="shell.run", args={"script": command})
        outcome = ShellProvider(self._scratch).perform(script)
        if outcome.status == "lost":
            return outcome
        output: dict[str, Any] = {"result": "unknown", "changed": changed, "diff": diff}
        texts, evidence = {"diff": diff}, outcome.evidence
        ending, printed, is_mendable = outcome.message, "", False
        if isinstance(ran := outcome.output, dict):
            found = answer(ran["exit_code"], ran["stderr"] or ran["stdout"])
            if found.status == "succeeded":
                output["result"] = "pass" if found.output["holds"] else "fail"
            is_mendable = output["result"] == "fail" or _lacks_its_script(command, ran)
            output["exit_code"], ending = ran["exit_code"], found.message
            texts |= {"stdout": ran["stdout"], "stderr": ran["stderr"]}
            printed = wording.quoted(ran["stdout"], ran["stderr"])
        output |= {"ending": wording.uncut(ending), "mendable": is_mendable, "quoted": printed}
        evidence += tuple(call.attach(n, t.encode(), "text/plain") for n, t in texts.items() if t)
        return Outcome("succeeded", output, ending, evidence=evidence)


def _lacks_its_script(command: str, ran: dict[str, Any]) -> bool:
    """Writing `./build.sh` may be the task. A program that is not on PATH is no agent's to mend."""
    if ran["exit_code"] not in (126, 127):
        return False
    named, blamed = (set(_WORD.findall(text)) for text in (command, ran["stderr"]))
    return any(_RELATIVE.fullmatch(word) for word in named & blamed)


def _has_ended(outcome: Outcome) -> bool:
    return outcome.sent and outcome.gone and outcome.status in ("succeeded", "failed", "timedOut")
