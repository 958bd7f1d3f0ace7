"""Runs an item's agent within the backlog's limits, and waits out rate limits."""

import time
from itertools import count

from msgspec.structs import replace

from stepcheck.flows.calls import Outcome
from stepcheck.flows.providers.agent import auditing, clients
from stepcheck.flows.providers.backlog import limits
from stepcheck.flows.providers.backlog.plan import STOPPED, WAITING, Task
from stepcheck.flows.providers.backlog.workplace import Workplace, ground_of, keep
from stepcheck.flows.providers.backlog.worktrees import Worktree
from stepcheck.flows.providers.calls import Call, failed
from stepcheck.flows.providers.item import wording
from stepcheck.ledger.model import Attachment

_STREAM_END = 20_000


def run_agent(site: Workplace, call: Call) -> Outcome:
    """Runs the agent, and again after each rate limit."""
    site.refuse_past_limits()
    task, worktree = site.restored(call)
    site.hold_branch()
    streams, spent, began = list[bytes](), list[float](), time.monotonic()

    def attach(name: str, content: bytes, kind: str) -> Attachment:
        streams.extend([content] * (name == auditing.PATH))
        return call.attach(name, content, kind)

    args = {name: call.args[name] for name in ("prompt", "client", "command") if name in call.args}
    for earlier in count():
        own = site.timed(call, worktree.folder / task.check.folder, "item.agent", args)
        deadline = min(own.deadline or 0, site.allowance.deadline)
        outcome = site.items.perform(replace(own, attach=attach, deadline=deadline))
        stream = streams.pop() if streams else b""
        if (cost := clients.cost_of(stream)) is not None:
            site.allowance.spend(cost)
            spent.append(cost)
        if outcome.status != "succeeded":
            return outcome
        output = outcome.output | ({"cost": sum(spent)} if spent else {})
        if output.get("audit", {}).get("calls"):
            output["saved"] = _save(site, f"{task.id}-{call.call_id}-{earlier}", stream)
        # Where a client states its error, or was cut off, the last words are the model's own.
        is_plain = not output.get("audit", {}).get("calls") and time.monotonic() < deadline
        said = output["text"][-500:] if is_plain and not clients.error_ending(stream) else ""
        failure = f"{outcome.message}\n{said}"
        end = stream[-_STREAM_END:].decode(errors="replace")
        pause = limits.pause_after(failure, end, earlier, time.time())
        if pause is None or not output["report"].startswith(wording.FAILED):
            break
        until = min(time.monotonic() + pause, site.allowance.deadline)
        if until - began > limits.LONGEST_WAIT_S:
            return _put_off(worktree, task, call, "the rate limit lasts too long to wait for")
        call.show(f"{WAITING}{pause:,.0f}s\n")
        if call.stop.wait(until - time.monotonic()):
            return call.cut_short()
        if why := site.allowance.why_used_up():
            return _put_off(worktree, task, call, why)
    return replace(outcome, output=output)


def _save(site: Workplace, name: str, stream: bytes) -> str:
    """Keeps a stream where `stepcheck review` can read it."""
    site.plan.transcripts.mkdir(0o700, exist_ok=True)
    (path := site.plan.transcripts / f"{name}.jsonl").write_bytes(stream)
    return str(path)


def _put_off(worktree: Worktree, task: Task, call: Call, why: str) -> Outcome:
    """Ends an agent's step that only met a rate limit, so that a resume begins the same try."""
    keep(worktree, task, ground_of(call))
    return failed(STOPPED + why, sent=False)
