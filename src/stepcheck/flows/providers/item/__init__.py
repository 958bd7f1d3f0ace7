"""Performs the steps of `stepcheck do`, through the shell and agent providers."""

import os
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from stepcheck._terminal.masking import mask
from stepcheck._util.patterns import lazy
from stepcheck.flows.calls import Outcome
from stepcheck.flows.marks import to_bytes
from stepcheck.flows.providers.agent.provider import AgentProvider
from stepcheck.flows.providers.calls import Call, failed, seen, succeeded
from stepcheck.flows.providers.item import changes, old_baseline, tree, wording
from stepcheck.flows.providers.item.snapshot import LostError, Snapshot
from stepcheck.flows.providers.shell import ShellProvider, answer

_WORD = lazy(r"[\w./+-]+")
_RELATIVE = lazy(r"[^/]+/.+|[^/]+\.[a-z]+")
_MOST_NAMES = 1_000
_UNCHECKED = {"result": "unknown", "ending": "", "mendable": False, "quoted": ""}
_LOST = "the record of the files before the agent began"
_PASSED_BEFORE = "The check passed before the agent began, so its pass proves nothing."
_NO_WORK = "The check passed, but the agent changed nothing that it judges."
_AGENT_FAILED = "The check passed, but the agent failed, and may have left the work half done."
_CONCERNED = "The check passed, but the audit flags how the agent worked."
_ORACLE_CHANGED = "The check passed, but what it judges by has changed."


class ItemProvider:
    """Performs the `item.*` actions: record the tree, run the agent, and run the check."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch

    def perform(self, call: Call) -> Outcome:
        args = call.args
        match call.action:
            case "item.begin":
                return self._begin(call)
            case "item.agent":
                return self._agent(call)
            case "item.judge":
                return self._judge(call)
            case "item.baseline":
                recorded = old_baseline.record(args["command"], call.folder)
                return succeeded({"files": recorded | args.get("unconfirmed", {})})
            case "item.observe":
                files = old_baseline.with_new_overrides(
                    args["baseline"], args["command"], call.folder
                )
                changed, diff = old_baseline.compare(files, call.folder)
                return _with(self.check(call), call, changed=changed, diff=diff)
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
            "report": wording.report(audit, "" if outcome.status == "succeeded" else ending),
            "findings": wording.findings(audit),
        }
        output |= {"audit": audit} if audit else {}
        return Outcome("succeeded", output, ending, evidence=outcome.evidence)

    def _begin(self, call: Call) -> Outcome:
        """The check comes first, so that what it leaves behind is not taken for the agent's."""
        args = call.args
        outcome = self._first_check(call) if "command" in args else succeeded(_UNCHECKED)
        if outcome.status != "succeeded":
            return outcome
        try:
            workspace, is_settled = self._workspace(call), args.get("settled", True)
            key = changes.record(workspace, args.get("earlier", ""), is_settled=is_settled)
        except LostError as error:
            return failed(f"cannot write {_LOST}: {error}", sent=False)
        return replace(outcome, output={"result": outcome.output["result"], "snapshot": key})

    def _first_check(self, call: Call) -> Outcome:
        """One that fails and writes files, as a formatter does, may pass next time by itself."""
        left_out = self._workspace(call).left_out
        before, outcome = tree.stamps(call.folder, left_out), self.check(call)
        has_failed = outcome.status == "succeeded" and outcome.output["result"] == "fail"
        if has_failed and tree.stamps(call.folder, left_out) != before:
            return self.check(call)
        return outcome

    def _judge(self, call: Call) -> Outcome:
        args, has_check = call.args, "command" in call.args
        changed, diff = old_baseline.compare(args.get("unconfirmed", {}), call.folder)
        found, outcome = changes.Findings([], [], ""), succeeded(_UNCHECKED)
        try:
            with closing(Snapshot(call.folder, args["snapshot"])) as snapshot:
                is_settled = args.get("settled", False)
                comparison = changes.Comparison(
                    self._workspace(call), snapshot, is_settled=is_settled
                )
                outcome = self.check(call) if has_check else outcome
                found = comparison.judge(args["task"])
        except LostError as error:
            outcome = self.check(call) if has_check else outcome
            if args["snapshot"]:
                found = found._replace(diff=f"any file may have changed: {_LOST} is lost ({error})")
        diff = "\n".join(filter(None, (diff, found.diff)))
        unproven = _why_unproven(args, has_work=found.has_work, has_diff=bool(diff))
        if concerns := wording.concerns_in(args.get("report", "")):
            unproven = " ".join(filter(None, (unproven, _CONCERNED, *concerns)))
        doubts = [unproven] * bool(unproven) + [_ORACLE_CHANGED] * bool(diff)
        more = len(found.files) - _MOST_NAMES
        files = found.files[:_MOST_NAMES] + [f"and {more:,} more"] * (more > 0)
        return _with(
            outcome,
            call,
            changed=[*changed, *found.oracle][:_MOST_NAMES],
            diff=diff,
            files=files,
            listed=f"the agent changed: {', '.join(files) or 'nothing'}",
            doubt=" ".join(doubts),
            unproven=unproven,
        )

    def _workspace(self, call: Call) -> changes.Workspace:
        # A ledger may lie in the work tree. Its files, and the scratch folder, share its name.
        ledger = os.path.realpath(self._scratch).rpartition("-live-")[0]
        # `guards` are further checks, which run later, and whose oracle counts too.
        checks = [call.args.get("command", ""), *call.args.get("guards", ())]
        script = "\n".join(f"(\n{one}\n)" for one in checks) if checks[1:] else checks[0]
        return changes.Workspace(call.folder, script, (ledger,) * bool(ledger))

    def check(self, call: Call) -> Outcome:
        """Runs `command`. Unless it is interrupted that succeeds, with a `result` of any kind."""
        command = call.args["command"]
        script = replace(call, action="shell.run", args={"script": command})
        outcome = ShellProvider(self._scratch).perform(script)
        if outcome.status == "lost":
            return outcome
        output: dict[str, Any] = {"result": "unknown"}
        texts: dict[str, str] = {}
        evidence = outcome.evidence
        ending, printed, is_mendable = outcome.message, "", False
        if isinstance(ran := outcome.output, dict):
            found = answer(ran["exit_code"], ran["stderr"] or ran["stdout"], script=command)
            if found.status == "succeeded":
                output["result"] = "pass" if found.output["holds"] else "fail"
            is_mendable = output["result"] == "fail" or _lacks_its_script(command, ran)
            output["exit_code"], ending = ran["exit_code"], found.message
            texts |= {"stdout": ran["stdout"], "stderr": ran["stderr"]}
            printed = wording.quoted(ran["stdout"], ran["stderr"])
        output |= {
            "ending": wording.uncut(mask(ending)),
            "mendable": is_mendable,
            "quoted": printed,
        }
        evidence += tuple(call.attach(n, to_bytes(t), "text/plain") for n, t in texts.items() if t)
        return Outcome("succeeded", output, ending, evidence=evidence)


def _why_unproven(args: Mapping[str, Any], *, has_work: bool, has_diff: bool) -> str:
    """Why a pass would not show the agent's work, even with the oracle as it was."""
    if "before" not in args:  # no agent has worked since an earlier run found this
        return str(args.get("unproven", ""))
    if args["before"] == "pass":
        return _PASSED_BEFORE
    if has_diff:
        return ""
    if not has_work:
        return _NO_WORK
    return _AGENT_FAILED if args.get("report", "").startswith(wording.FAILED) else ""


def _with(checked: Outcome, call: Call, **found: Any) -> Outcome:
    """Adds what changed to the outcome of a check."""
    if checked.status != "succeeded":
        return checked
    texts = {"diff": found["diff"], "changed-files": "\n".join(found.get("files", ()))}
    kept = (call.attach(name, text.encode(), "text/plain") for name, text in texts.items() if text)
    return replace(checked, output=checked.output | found, evidence=(*checked.evidence, *kept))


def _lacks_its_script(command: str, ran: dict[str, Any]) -> bool:
    """Writing `./build.sh` may be the task. A program that is not on PATH is no agent's to mend."""
    if ran["exit_code"] not in (126, 127):
        return False
    named, blamed = (set(_WORD.findall(text)) for text in (command, ran["stderr"]))
    return any(_RELATIVE.fullmatch(word) for word in named & blamed)


def _has_ended(outcome: Outcome) -> bool:
    return outcome.sent and outcome.gone and outcome.status in ("succeeded", "failed", "timedOut")
