"""Finds the finished steps that `--from` and `--repeat` send round again, and all after them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from stepcheck.flows.ir.model import ForeachStep
from stepcheck.flows.machine import keys
from stepcheck.flows.machine.consent import Consent, names_of, own_names
from stepcheck.flows.machine.context import Context
from stepcheck.flows.machine.instances import Instance


def started_from(cx: Context) -> list[str]:
    """The keys of the steps that `--from` names."""
    if (name := cx.consent.start) is None:
        return []
    return [it.key for it in _current(cx) if name in own_names(it.key)]


def named_for_repeat(cx: Context) -> dict[str, list[Instance]]:
    """The actions that each `--repeat` names, the narrowest name first."""
    named = defaultdict(list)
    for it in _current(cx) if cx.consent.names else ():
        if it.kind == "action":
            for name in cx.consent.names.intersection(names_of(cx.program, it.key)):
                named[name].append(it)
    return dict(sorted(named.items(), key=lambda pair: (len(pair[1]), pair[0])))


def made_stale(cx: Context, dropped: Collection[str], consent: Consent) -> dict[str, None]:
    """The dropped steps that the user has named, those after them, and those inside either."""
    if not (consent.names or consent.start):
        return {}
    points = [key for key in dropped if cx.program.find(key) and consent.names_step(key)]
    after = {*points, *(key for key, _ in steps_after(cx, points))}
    stale: dict[str, None] = {}
    for key in dropped:
        if key in after or keys.parent_of(key) in stale:
            stale[key] = None
    return stale


def steps_after(cx: Context, points: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each step that comes after one of the points, with that point. Inner steps are not listed."""
    steps: dict[str, tuple[float, str]] = {}
    rounds: dict[str, tuple[int, str]] = {}
    for point in points:
        for at in cx.program.trail(point):
            prefix, found = keys.prefix_of(at.key), (cx.program.position(at.key), point)
            steps[prefix] = min(steps.get(prefix, found), found)
            holder = cx.program.find(loop := keys.parent_of(at.key))
            if holder and isinstance(holder.step, ForeachStep) and holder.step.is_in_order:
                first = keys.rank_below(loop, at.key)[1], point
                rounds[loop] = min(rounds.get(loop, first), first)
    for key in cx.state.instances:
        if (step := steps.get(keys.prefix_of(key))) and cx.program.position(key) > step[0]:
            yield key, step[1]
        elif round_ := rounds.get(loop := keys.parent_of(key)):
            is_repair, index = keys.rank_below(loop, key)
            if index > round_[0] and not is_repair:
                yield key, round_[1]


def _current(cx: Context) -> Iterator[Instance]:
    return (it for it in cx.state.current() if not it.passed_over and cx.program.find(it.key))
