"""Writes the flow of `do --all`: one round for each item. Their words appear only as params."""

from collections.abc import Mapping
from typing import Any

from stepcheck.items.doing.item_flow import (
    CHECK_FAILED,
    AgentOptions,
    Step,
    as_yaml,
    prompt_for,
    reports_up_to,
    value,
)
from stepcheck.items.operations import BACKLOG_FLOW

LOOP = "items"
_ITEM = {"plan": value("params.plan"), "item": value("iter.item")}
_CHECKS = {"checks": value("params.checks")}


def flow_text(params: Mapping[str, Any], options: AgentOptions, jobs: int) -> str:
    """`params` has the `plan`, the `items`, their `checks`, and the items that are `left` out."""
    body: list[Step] = [_action("baseline", "open", _ITEM | _CHECKS), *_try(1, options)]
    for number in range(2, options.tries + 1):
        last = [f"steps.{step}_{number - 1}.output.mendable" for step in ("join", "observe")]
        is_mendable = value(f"coalesce({', '.join(last)}, false)")
        body.append({"id": f"try_{number}", "if": is_mendable, "then": _try(number, options)})
    commit = _latest("commit", options.tries, "''")
    body.append({"id": "joined", "assert": [value(f"{commit} != ''")]})
    loop = {"id": LOOP, "foreach": value("params.items"), "after": "after", "parallel": jobs}
    steps = [_action("start", "start", {"plan": _ITEM["plan"]}), loop | {"do": body}]
    return as_yaml(BACKLOG_FLOW, {**params, **options.agent}, steps)


def _try(number: int, options: AgentOptions) -> list[Step]:
    """The agent, its check, a question if the pass is in doubt, and joining the branch."""
    last, seen = number - 1, f"steps.observe_{number}.output"
    work = _ITEM | {"ground": value(_latest("ground", last, "steps.baseline.output.ground"))}
    prompt = prompt_for(
        "iter.item",
        number,
        options.tries,
        why=value(f'coalesce(steps.join_{last}.output.why, "{CHECK_FAILED}")'),
        output=f"coalesce(steps.join_{last}.output.quoted, steps.observe_{last}.output.quoted)",
    )
    agent = {name: value(f"params.{name}") for name in options.agent} | {"prompt": prompt}
    judged = {"before": value("steps.baseline.output.result"), "report": reports_up_to(number)}
    confirm = {
        "id": f"confirm_{number}",
        "human": f"{value('iter.item.id')}: {value(f'{seen}.doubt')} Does the pass stand?",
        "show": [value("iter.item.title"), f"{value(f'{seen}.listed')}\n{value(f'{seen}.diff')}"],
        "on_fail": "continue",
        "on_unknown": "continue",
    }
    join = _action(f"join_{number}", "join", work | _CHECKS | {"work": value(f"{seen}.work")})
    passes = f"{seen}.result == 'pass'"
    stands = f"coalesce(steps.confirm_{number}.verdict, 'pass') == 'pass'"
    return [
        {"id": f"agent_{number}", "uses": "backlog.agent", "with": work | agent},
        _action(f"observe_{number}", "judge", work | judged),
        {"id": f"doubted_{number}", "if": value(f"{passes} && {seen}.doubt != ''")}
        | {"then": [confirm]},
        {"id": f"passed_{number}", "if": value(f"{passes} && {stands}"), "then": [join]},
    ]


def _action(name: str, action: str, given: Mapping[str, str]) -> Step:
    return {"id": name, "uses": f"backlog.{action}", "with": dict(given), "idempotent": True}


def _latest(field: str, tries: int, otherwise: str) -> str:
    each = [f"steps.join_{number}.output.{field}" for number in range(tries, 0, -1)]
    return f"coalesce({', '.join(each)}, {otherwise})" if each else otherwise
