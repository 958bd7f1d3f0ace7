"""`stepcheck show`: a run or an item, a run's step, their evidence, or their events."""

import argparse
import re
import sys
from base64 import b64encode
from collections.abc import Callable
from contextlib import closing

from msgspec.structs import asdict

from stepcheck import items
from stepcheck.cli import running
from stepcheck.cli.terminal import write
from stepcheck.errors import InputError, choose_from
from stepcheck.flows.machine import keys
from stepcheck.flows.machine.instances import Instance
from stepcheck.flows.machine.state import RunState
from stepcheck.flows.runner import journal, operations, summary
from stepcheck.flows.views import details
from stepcheck.flows.views.report import quoted_steps
from stepcheck.flows.views.text import joined, lines_of, step_names
from stepcheck.ledger.chain import fetch
from stepcheck.ledger.model import Attachment, Head, Ledger
from stepcheck.ledger.opening import open_ledger

_SHORTEST_HASH = 6


def configure_show(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s ID [STEP | ITEM...] [options]"
    parser.add_argument("id", metavar="ID", nargs="?", help="a run's id, or an item's")
    parser.add_argument("step", metavar="STEP", nargs="?", help="a step's path, or its id")
    parser.add_argument("more", metavar="ITEM", nargs="*", help="after an item's id, more items")
    parser.add_argument(
        "--evidence", metavar="NAME_OR_HASH", help="print this evidence; the latest, for a name"
    )
    parser.add_argument("--events", action="store_true", help="list the recorded events")
    running.add_arguments(parser)


def run_show(arguments: argparse.Namespace) -> int:
    if arguments.events and arguments.evidence is not None:
        raise InputError("--events and --evidence do not go together", "give one of them")
    with closing(open_ledger(arguments.ledger, create=False)) as ledger:
        arguments.id = running.id_in(arguments.id, ledger)
        stream = ledger.stream(arguments.id)
        guess = items.KIND if re.fullmatch(r"i[0-9]+", arguments.id) else ""
        _BY_KIND.get(stream.kind if stream else guess, _show_run)(ledger, arguments)
    return 0


def _show_run(ledger: Ledger, arguments: argparse.Namespace) -> None:
    if arguments.more:
        raise InputError("a run is shown one step at a time", f"leave out `{arguments.more[0]}`")
    # Asked first too, or a driver that has just finished would seem to have died.
    was_live = ledger.is_locked(arguments.id)
    snapshot = operations.glance(ledger, arguments.id)
    run, is_live = snapshot.state, was_live or ledger.is_locked(arguments.id)
    it = None if arguments.step is None else _step(snapshot, arguments.step)
    for quoted in [it] if it else quoted_steps(run):
        journal.restore_outputs(ledger, run, quoted)
    commands, paint = running.commands_for(snapshot, arguments), running.painter(sys.stdout)
    if arguments.evidence is not None:
        return _print_evidence(ledger, _evidence(run, it, arguments.evidence), arguments)
    if arguments.events:
        text = _events(ledger, it, arguments)
    elif arguments.json:
        step = {"step": summary.step_in_full(it, run)} if it else {}
        text = running.document(running.data(snapshot, commands) | {"live": is_live} | step)
    elif it:
        text = joined(details.step(snapshot, it, commands, paint, is_live=is_live))
    elif run.started.is_backlog:  # its generated steps are of no interest
        text = running.report(snapshot, commands, sys.stdout, is_live=is_live)
    else:
        steps = details.step_list(snapshot, paint, is_live=is_live)
        report = running.report(snapshot, commands, sys.stdout, is_live=is_live)
        text = f"{joined(details.heading(snapshot, paint), steps)}\n{report}"
    return write(sys.stdout, text, utf8=arguments.json)


def _show_item(ledger: Ledger, arguments: argparse.Namespace) -> None:
    from stepcheck.cli.items import printing
    from stepcheck.items import history, operations

    item = operations.look(ledger, arguments.id)
    if arguments.step is not None and not re.fullmatch(r"i[0-9]+", arguments.step):
        message = f"`{item.id}` is an item, and has no steps"
        raise InputError(message, f"leave out `{arguments.step}`")
    others = dict.fromkeys(filter(None, (arguments.step, *arguments.more)))
    shown = [item, *(operations.look(ledger, name) for name in others if name != item.id)]
    if arguments.evidence is not None:
        if len(shown) > 1:
            raise InputError("--evidence is of one item", "give one id")
        return _print_evidence(ledger, history.evidence(item, arguments.evidence), arguments, "id")
    paint = running.painter(sys.stdout)
    if arguments.json:
        rows = [
            {"id": it.id, "events": history.as_data(it)}
            if arguments.events
            else printing.data(it) | history.records(it)
            for it in shown
        ]
        text = running.document(rows[0] if len(rows) == 1 else {"items": rows})
    elif arguments.events:
        text = joined(*(details.event_lines(history.as_data(it)) for it in shown))
    else:
        text = "\n".join(
            joined(printing.lines(it, arguments), history.lines(it, paint)) for it in shown
        )
    return write(sys.stdout, text, utf8=arguments.json)


def _step(snapshot: summary.Snapshot, name: str) -> Instance:
    run, name = snapshot.state, name.removeprefix("/")
    if it := run.instances.get(f"/{name}"):
        return it
    keys_found = [key for key in run.instances if key.endswith(f"/{name}")]
    if len(keys_found) == 1:
        return run.instances[keys_found[0]]
    if keys_found:
        paths = list(map(keys.shown, keys_found))
        message = f"`{name}` is more than one step of run `{run.run_id}`: {step_names(paths)}"
        raise InputError(message, f"give a path, such as '{paths[0]}'")
    unreached = summary.not_reached(snapshot)
    if name in unreached:
        message = f"run `{run.run_id}` has not reached step `{name}`"
        raise InputError(message, f"`stepcheck show {run.run_id}` shows where it stands")
    close = choose_from(name, [*map(keys.shown, run.instances), *unreached][:1000])
    help = close if close.endswith("?") else f"`stepcheck show {run.run_id}` lists its steps"
    raise InputError(f"run `{run.run_id}` has no record of a step `{name}`", help)


def _evidence(run: RunState, step: Instance | None, word: str) -> Attachment:
    instances = [step] if step else run.instances.values()
    held = [(keys.shown(it.key), one) for it in instances for one in summary.evidence_of(it)]
    found = {path: one for path, one in held if one.name == word}
    digits = word.lower().rpartition(":")[2]
    if not found and len(digits) >= _SHORTEST_HASH:
        by_hash = {one.hash: (path, one) for path, one in held}
        found = dict(v for k, v in by_hash.items() if k.rpartition(":")[2].startswith(digits))
    if len(found) == 1:
        return next(iter(found.values()))
    if found:
        raise InputError(
            f"several steps have evidence `{word}`: {step_names(found)}", "name the step"
        )
    names = sorted({one.name for _, one in held})
    owner = f"step `{keys.shown(step.key)}`" if step else f"run `{run.run_id}`"
    help = choose_from(word, names) if names else "it kept none"
    raise InputError(f"{owner} has no evidence `{word}`", help)


def _print_evidence(
    ledger: Ledger, evidence: Attachment, arguments: argparse.Namespace, owner: str = "run"
) -> None:
    content = fetch(ledger, evidence.hash)
    if arguments.json:
        fields = asdict(evidence) | {"base64": b64encode(content).decode()}
        write(sys.stdout, running.document({owner: arguments.id, "evidence": fields}), utf8=True)
    elif sys.stdout and not sys.stdout.isatty() and hasattr(sys.stdout, "buffer"):
        sys.stdout.buffer.write(content)
        write(sys.stdout, "")  # which flushes
    else:
        write(sys.stdout, joined(lines_of(content.decode("utf-8", "backslashreplace"))))


def _events(ledger: Ledger, step: Instance | None, arguments: argparse.Namespace) -> str:
    events = (
        details.event_data(head.length, draft)
        for draft, head in journal.Journal(ledger, arguments.id).events(Head())
        if step is None or draft[1] == step.key
    )
    if arguments.json:
        return running.document({"run": arguments.id, "events": list(events)})
    return joined(details.event_lines(events))


_BY_KIND: dict[str, Callable[[Ledger, argparse.Namespace], None]] = {
    journal.KIND: _show_run,
    items.KIND: _show_item,
}
"""By the kind of stream that the id names."""
