"""Reads from a backlog's run what has become of each item."""

import shlex
from collections import defaultdict
from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from stepcheck.audit.events import STEM
from stepcheck.flows import marks
from stepcheck.flows.machine import keys
from stepcheck.flows.machine.events import RunFinished
from stepcheck.flows.machine.instances import Asked, Instance
from stepcheck.flows.machine.state import RunState
from stepcheck.flows.providers.backlog.plan import STOPPED, Plan
from stepcheck.flows.providers.item.wording import quoted
from stepcheck.flows.runner import summary
from stepcheck.items.backlog.flow import LOOP
from stepcheck.items.doing.runs import ActionResult, results_of
from stepcheck.ledger.model import Ledger

Status = Literal["closed", "joined", "failed", "waiting", "running", "held", "stopped"]
"""`joined`: its work is on the branch, but it is open. `held`: it waits for another item.
`stopped`: it met a limit, or the end of the run."""


class Lane(Struct, frozen=True):
    """One item's part of the run."""

    id: str
    title: str
    status: Status
    why: str
    actions: list[ActionResult]
    questions: list[Asked]
    unchecked: dict[str, Any] | None
    """The inputs of its last step, if an agent has worked since a check last looked."""

    def outputs(self, action: str) -> list[dict[str, Any]]:
        wanted = f"backlog.{action}"
        return [one.output for one in self.actions if one.action == wanted and one.output]

    def latest(self, action: str, field: str) -> Any:
        return found[-1].get(field) if (found := self.outputs(action)) else None

    @property
    def tries(self) -> int:
        return max(len(self.outputs("agent")), len(self.outputs("judge")))

    @property
    def commit(self) -> str:
        """Its commit on the result branch, or nothing."""
        return self.latest("join", "commit") or ""

    @property
    def patch(self) -> str:
        return self.latest("join", "patch") or self.latest("judge", "patch") or ""

    @property
    def said(self) -> str:
        return (self.latest("agent", "text") or "").strip()

    @property
    def flags(self) -> list[str]:
        """What the audit of its last try flagged."""
        lines = (self.latest("agent", "findings") or "").splitlines()
        return [line.removeprefix(f"{STEM} ") for line in lines]

    @property
    def cost(self) -> float | None:
        costs = [one["cost"] for one in self.outputs("agent") if "cost" in one]
        return sum(costs) if costs else None

    def own_branch(self, plan: Plan) -> str | None:
        """The branch that keeps its work, if it has some that has not joined."""
        name = plan.branches().of_item(self.id)
        has_work = any(one["patch"] for one in self.outputs("judge"))
        is_cut_off = self.unchecked or (self.status == "stopped" and self.outputs("open"))
        is_kept = has_work or (is_cut_off and plan.branches().find(name))
        return name if is_kept and not self.commit else None

    def diff_command(self, plan: Plan) -> str | None:
        if self.commit:
            return f"git show {self.commit[:10]}"
        branch = self.own_branch(plan)
        return branch and f"git diff {plan.branch}...{branch}"


class Record(Struct, frozen=True):
    """A backlog's run, item by item."""

    run: RunState
    plan: Plan
    lanes: list[Lane]
    left: list[dict[str, str]]
    """The open items that it did not take, each with `why`."""
    fault: str
    """Why it could not begin."""

    @property
    def cost(self) -> float | None:
        costs = [lane.cost for lane in self.lanes if lane.cost is not None]
        return sum(costs) if costs else None

    @property
    def review_command(self) -> str | None:
        if not any(lane.commit for lane in self.lanes):
            return None
        words = ["stepcheck", "review", f"{self.plan.base[:10]}..{self.plan.branch}"]
        if any("saved" in one for lane in self.lanes for one in lane.outputs("agent")):
            words += ["--transcripts", str(self.plan.transcripts)]
        return shlex.join(words)


def read(run: RunState) -> Record:
    params = marks.shown(run.started.params_snapshot)
    steps: defaultdict[str, list[Instance]] = defaultdict(list)
    for it in run.current():
        steps["/".join(it.key.split("/", 2)[:2])].append(it)
    lanes: dict[str, Lane] = {}
    for index, item in enumerate(params["items"]):
        own = steps[keys.of_round(f"/{LOOP}", index)]
        actions = results_of(own)
        asked = [it.question for it in own if it.question and it.question.is_open]
        earlier = [lanes[name] for name in item["after"]]
        status, why = _standing(run, own, actions, asked, earlier)
        lanes[item["id"]] = Lane(
            item["id"], item["title"], status, why, actions, asked, _unchecked(own)
        )
    fault = "".join(one.fault for one in results_of(steps["/start"]))
    return Record(
        run, msgspec.convert(params["plan"], Plan), [*lanes.values()], params["left"], fault
    )


def with_items(record: Record, ledger: Ledger) -> Record:
    """Tells apart the lanes whose work has joined without closing their item."""

    def checked(lane: Lane) -> Lane:
        item = ledger.stream(lane.id) if lane.commit else None
        if item is None or item.listing.status == "done":
            return lane
        cause = "it has been edited, dropped or reopened, or the run was cut off"
        return replace(lane, status="joined", why=f"{lane.id} is still open: {cause}")

    return replace(record, lanes=list(map(checked, record.lanes)))


def _unchecked(own: list[Instance]) -> dict[str, Any] | None:
    sent = [it for it in own if any(one.outcome is None or one.outcome.sent for one in it.tries)]
    if not sent:
        return None
    last = sent[-1].tries[-1]
    has_looked = last.outcome is not None and last.outcome.status == "succeeded"
    actions = ("backlog.agent",) if has_looked else ("backlog.agent", "backlog.judge")
    return marks.shown(sent[-1].inputs) if last.intent.action_name in actions else None


def _standing(
    run: RunState,
    own: list[Instance],
    actions: list[ActionResult],
    asked: list[Asked],
    earlier: list[Lane],
) -> tuple[Status, str]:
    last = actions[-1] if actions else None
    if last and last.output and last.output.get("commit"):
        return "closed", ""
    if blocking := next((one for one in earlier if one.status != "closed"), None):
        return "held", f"it waits for {blocking.id}"
    if last and last.fault.startswith(STOPPED):
        return "stopped", last.fault.removeprefix(STOPPED)
    if last and any(it.exit and it.exit.state == "halted" for it in own):
        return "failed", _why_failed(last, own)
    if isinstance(run.stop, RunFinished):
        return "stopped", "the run was cancelled" if run.cancellation else "the run ended first"
    if asked:
        return "waiting", asked[0].request.prompt
    if run.stop:
        return "stopped", "it goes on with the run"
    return ("running", "") if own else ("held", "it waits for its turn")


def _why_failed(last: ActionResult, own: list[Instance]) -> str:
    if fault := next((it.input_error for it in own if it.input_error), ""):
        return fault
    if last.output is None:
        return last.fault
    if last.action == "backlog.join":
        return f"{last.output['why']}\n{last.output['quoted']}"
    if (result := last.output.get("result")) != "pass":
        how = "failed" if result == "fail" else "could not tell"
        printed = last.output.get("quoted", "").removesuffix(quoted())
        return f"its check {how}: {last.output.get('ending', '')}\n{printed}".rstrip()
    is_refused = any(
        it.kind == "human" and it.verdict and it.verdict.status == "fail" for it in own
    )
    return "you did not confirm its pass" if is_refused else "nobody confirmed its pass in time"


def as_data(record: Record) -> dict[str, Any]:
    plan = record.plan
    items = [
        {
            **{name: getattr(lane, name) for name in ("id", "title", "status", "why", "tries")},
            "commit": lane.commit or None,
            "branch": plan.branch if lane.commit else lane.own_branch(plan),
            "files": lane.latest("judge", "files") or [],
            "diff": lane.patch,
            "said": lane.said,
            "flags": lane.flags,
            "cost": lane.cost,
            "questions": [summary.question(record.run, one) for one in lane.questions],
        }
        for lane in record.lanes
    ]
    found = {"branch": plan.branch, "base": plan.base, "items": items, "left_out": record.left}
    return found | {"cost": record.cost, "review": record.review_command}
