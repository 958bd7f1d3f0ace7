"""Holds a run that was cut to the uninterrupted one, but for what the specification lets differ."""

from simulation.world import place_of
from stepcheck.flows.machine import events as e


def compare(whole, cut, length):
    """Gives how far the two could be compared. The world has refused repeats in any case."""
    if excuse := _excuse(whole, cut, length):
        return f"excused: {excuse}"
    ours, theirs = whole.state, cut.state
    assert ours.status == theirs.status, f"it ends {theirs.status}, not {ours.status}"
    assert ours.stop.outputs == theirs.stop.outputs, "its outputs differ"
    # Which parallel rounds start before a failure, or finish before an abort, depends on timing.
    racing = tuple({f"{loop}[" for run in (whole, cut) for loop in _stopped_loops(run)})
    adopted = [
        key for key, it in (*ours.instances.items(), *theirs.instances.items()) if it.adoption
    ]
    for key in {**ours.instances, **theirs.instances}:
        pair = ours.instances.get(key), theirs.instances.get(key)
        if place_of(key).startswith(racing) and not all(it and it.exit for it in pair):
            continue
        assert all(pair), f"only one of the runs has `{key}`"
        expected, found = (_result(it, adopted) for it in pair)
        assert expected == found, f"`{key}` gives {found}, not {expected}"
    made = [run.world.counts() for run in (whole, cut)]
    for place, way in made[0] | made[1]:
        counts = [one[place, way] for one in made]
        assert counts[0] == counts[1] or place.startswith(racing), f"`{place}` acted {counts} times"
    return "equal outside a race" if racing else "equal"


def _result(it, adopted):
    verdict = it.verdict and (it.verdict.status, it.verdict.degraded)
    # An adopted step has no output. With no `expect`, the pass of its `done_if` is its verdict,
    # and so that of a call in which nothing else has one.
    holds_adopted = any(key.startswith((f"{it.key}/", f"{it.key}#")) for key in adopted)
    if it.key in adopted or holds_adopted:
        verdict = verdict or ("pass", False)
    output = None if it.key in adopted else it.output
    return it.passed_over, it.exit and it.exit.state, verdict, it.inputs, output


def _excuse(whole, cut, length):
    for key, fate in cut.lost:
        step = cut.program.find(key).step
        # Nobody can know that it would have reported a failure: its effect is there, so is adopted.
        if fate in ("acts-fails", "acts-hangs") and (step.done_if or not step.idempotent):
            return "bad news was lost"
        # Likewise if it was a fallback, and the attempt before it had acted in spite of failing.
        if step.binding.attempts[1:] and not step.done_if and not step.idempotent:
            if any(one.fate == "acts-fails" for one in cut.world.made[place_of(key)]):
                return "bad news was lost"
    lost = {key for key, _ in cut.lost}
    for _, key, event in cut.events(length) if lost else ():
        # The flow itself says to do something about a doubt, which the whole run never had.
        if isinstance(event, e.HandlerTriggered) and event.hook == "onResumeDrift" and key in lost:
            if event.disposition in ("continue", "abort", "repair"):
                return "`on_drift` settled a doubt"
    for run in (whole, cut):
        # The `timeout` of a loop, branch or call starts afresh with each resume.
        for _, _, event in run.events(length):
            if isinstance(event, e.VerdictRecorded) and "`timeout` passed" in event.verdict.summary:
                return "a block ran out of time"
    # A round that aborts the run may never start if another fails first.
    if _aborted_in_race(whole) != _aborted_in_race(cut):
        if any(_stopped_loops(cut if _aborted_in_race(whole) else whole)):
            return "an abort raced a failure"
    return None


def _parallel_loops(run, key):
    return [at.key for at in run.program.trail(key)[:-1] if getattr(at.step, "parallel", None)]


def _stopped_loops(run):
    for key, it in run.state.instances.items():
        if it.halts or it.passed_over == "blocked":
            yield from map(place_of, _parallel_loops(run, key))


def _aborted_in_race(run):
    return bool(_parallel_loops(run, run.stop_key))
