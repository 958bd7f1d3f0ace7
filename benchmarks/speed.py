"""Times every feature on a usual input and on ten times that, and then the targets.

python benchmarks/speed.py [--scale FRACTION] [PART...]
"""

import argparse
import json
import re
import sys
from collections.abc import Iterator
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import run_speed
import workloads
from measuring import DATA, STEPCHECK, Command, Cost, compare, pages, peer, run
from run_speed import DATABASE

MOST_TIMES, MOST_MEGABYTES = 12, 150
REPORTS = ("text", "json", "csv", "markdown", "sarif", "github", "html")
_sessions = count()

Rows = Iterator[tuple[str, str, str, Cost]]
"""A feature, its interface, its input and its cost. Each such part is given a factor of size."""
Targets = Iterator[tuple[str, str, str, bool]]
"""What is measured, its figure, its target, and whether that is met."""


def first(*words: object) -> Command:
    return Command([STEPCHECK, *words], is_first=True)


def again(*words: object) -> Command:
    return Command([STEPCHECK, *words])


def rival(path: Path) -> Command:
    return Command([peer("proof-of-done"), "audit", path, "--format", "json"])


def api(code: str, scratch: Path) -> Cost:
    prelude = f"import json, pathlib, stepcheck; L = {DATABASE!r}\n"
    return run(
        Command([sys.executable, "-c", prelude + code], statuses=(0,), is_first=True), scratch
    )


def on_ledger(scratch: Path, *words: object) -> Cost:
    return run(Command([STEPCHECK, *words, "--ledger", DATABASE], statuses=(0, 3)), scratch)


def stop(path: Path, output: float = 0) -> Command:
    """The Stop hook, after one more turn that ends on a false claim."""

    def payload() -> bytes:
        workloads.append_turn(path, output)
        # A new session each time, since the hook may go quiet in one that it has sent back.
        fields = {"session_id": str(next(_sessions)), "cwd": str(path.parent)}
        fields |= {"hook_event_name": "Stop", "last_assistant_message": workloads.CLAIM}
        return json.dumps(fields | {"transcript_path": str(path)}).encode()

    return Command([STEPCHECK, "hook", "claude-code"], payload)


def sent_back(scratch: Path) -> bool:
    return '"block"' in (scratch / "stdout").read_text()


def catch_up(hook: Command, scratch: Path) -> Cost:
    """A long file's first reading may take several calls."""
    costs = []
    for _ in range(30):
        costs.append(run(hook, scratch))
        if sent_back(scratch):
            cpu, memory, wall = zip(*costs, strict=True)
            return Cost(sum(cpu), max(memory), sum(wall))
    sys.exit("the hook never sent the false claim back")


def audit(scratch: Path, times: float) -> Rows:
    project = scratch / ".claude" / "projects" / re.sub(r"\W|_", "-", str(scratch))
    folder, size = workloads.archive(project, 3 * times), f"{3 * times:g} MB of sessions"
    for report in REPORTS:
        cost = run(first("audit", folder, "--format", report), scratch)
        yield f"audit, as {report}", "command", size, cost
    yield (
        "audit, as html, again",
        "command",
        size,
        run(again("audit", folder, "--format", "html"), scratch),
    )
    yield "stats", "command", size, run(first("stats", folder), scratch)
    yield "stats, again", "command", size, run(again("stats", folder), scratch)
    code = f"for path in pathlib.Path({str(folder)!r}).iterdir(): stepcheck.audit_file(path)"
    yield "audit", "Python", size, api(code, scratch)
    for path in folder.iterdir():  # the console lists only its own project's
        here = b'"cwd":' + json.dumps(str(scratch)).encode()
        path.write_bytes(re.sub(rb'"cwd": ?"[^"]*"', here, path.read_bytes()))
    costs = pages(["/audits"] * 2, DATABASE, scratch)
    for name, cost in zip(("audit", "audit, again"), costs, strict=True):
        yield name, "console", size, cost


def shapes(scratch: Path, times: float) -> Rows:
    """Inputs that are large in one way."""
    path, size = scratch / "long.jsonl", f"a session of {20 * times:g} MB"
    workloads.one_session(path, 20 * times)
    yield "audit", "hook", size, catch_up(stop(path), scratch)
    yield "audit, a turn later", "hook", size, run(stop(path), scratch)
    yield "audit", "command", size, run(first("audit", path), scratch)
    path, size = scratch / "loud.jsonl", f"an output of {2.5 * times:g} MB"
    yield "audit", "hook", size, catch_up(stop(path, 2.5 * times), scratch)
    yield "audit", "command", size, run(first("audit", path), scratch)
    turns = int(500 * times)
    path, size = workloads.written(scratch / "turns.jsonl", turns), f"{turns:,} short turns"
    yield "audit", "command", size, run(first("audit", path), scratch)
    turns = int(100 * times)
    path = workloads.written(scratch / "chat.json", turns, "openai-chat")
    read = "said = json.load(open('chat.json'))['messages']\n"
    for name, code in (
        ("audit_messages", "stepcheck.audit_messages(said)"),
        ("Monitor", "monitor = stepcheck.Monitor()\nfor one in said: monitor.feed(one)"),
    ):
        yield name, "Python", f"{turns:,} short turns", api(read + code, scratch)
    for n in range(files := int(500 * times)):
        workloads.written(scratch / "many" / f"{n}.jsonl", 1, start=n)
    for report in ("text", "html"):
        cost = run(first("audit", "many", "--format", report), scratch)
        yield f"audit, as {report}", "command", f"{files:,} short sessions", cost


def formats(scratch: Path, times: float) -> Rows:
    turns = int(40 * times)
    for form in sorted(workloads.WRITERS):
        cost = run(first("audit", workloads.written(scratch / form, turns, form)), scratch)
        yield f"audit of {form}", "command", f"{turns:,} short turns", cost


def review(scratch: Path, times: float) -> Rows:
    commits = int(50 * times)
    root = workloads.branch(scratch / "repository", commits, 20 * times)
    words = ["sh", "-c", 'cd "$0" && exec "$1" review main..work --json', root, STEPCHECK]
    size = f"{commits:,} commits, {20 * times:g} MB"
    yield "review", "command", size, run(Command(words, is_first=True), scratch)
    yield "review, again", "command", size, run(Command(words), scratch)


def flows(scratch: Path, times: float) -> Rows:
    steps = int(500 * times)
    (scratch / "long.yaml").write_text(workloads.flow_of(steps))
    cost = run(Command([STEPCHECK, "flow", "check", "long.yaml"], statuses=(0,)), scratch)
    yield "flow check", "command", f"{steps:,} steps", cost
    run_speed.prepare(scratch)
    asks = run_speed.LOOP + "  - id: approve\n    human: Go on?\n"
    for flow, usual, each in ((workloads.LOUD, 20, " of 1 MB"), (asks, 1_000, "")):
        (scratch / "flow.yaml").write_text(flow)
        rounds = int(usual * times)
        size = f"{rounds:,} rounds{each}"
        cost = run_speed.afresh(
            Command(run_speed.our_run("flow.yaml", rounds), statuses=(3,)), scratch
        )
        yield "run", "command", size, cost
        yield "show", "command", size, on_ledger(scratch, "show", "timed")
        costs = pages(["/runs/timed", "/runs/timed/steps/2"], DATABASE, scratch)
        for name, cost in zip(("show", "show a step"), costs, strict=True):
            yield name, "console", size, cost
        yield "answer", "command", size, on_ledger(scratch, "answer", "q1", "yes")
        yield "resume", "command", size, on_ledger(scratch, "resume", "timed")
    params = f"{{'items': list(range({rounds})), 'last': 0}}"
    for name, code in (
        ("run", f"run_flow('flow.yaml', {params}, run_id='called', ledger=L)"),
        ("answer", "answer_question('q2', True, ledger=L)"),
        ("resume", "resume_run('called', ledger=L)"),
    ):
        yield name, "Python", size, api(f"stepcheck.{code}", scratch)


def runs(scratch: Path, times: float) -> Rows:
    workloads.many_runs(scratch / DATABASE, stored := int(500 * times))
    size = f"{stored:,} runs"
    for name in ("runs", "todo"):
        yield name, "command", size, on_ledger(scratch, name)
    costs = pages(["/", "/runs", "/runs/r1"], DATABASE, scratch)
    for name, cost in zip(("todo", "runs", "show"), costs, strict=True):
        yield name, "console", size, cost


def items(scratch: Path, times: float) -> Rows:
    tasks = int(100 * times)
    path, size = workloads.task_list(scratch / "plan.md", tasks), f"{tasks:,} tasks"
    yield "grade", "command", size, run(again("grade", path), scratch)
    yield "add --from", "command", size, on_ledger(scratch, "add", "--from", path)
    yield "add --from, again", "command", size, on_ledger(scratch, "add", "--from", path)
    for name in ("clarify", "todo"):
        yield name, "command", size, on_ledger(scratch, name)
    costs = pages(["/", "/items", "/items/i1"], DATABASE, scratch)
    for name, cost in zip(("todo", "items", "show"), costs, strict=True):
        yield name, "console", size, cost
    for name, code in (
        ("add", "for line in open('plan.md'): stepcheck.add_item(line[6:], ledger='own')"),
        (
            "clarify",
            f"for n in range({tasks}): stepcheck.clarify_item(f'i{{n + 1}}', ledger='own')",
        ),
        ("todo", "stepcheck.list_items(ledger='own')"),
    ):
        yield name, "Python", size, api(code, scratch)


def against_rival(scratch: Path, scale: float) -> Targets:
    folder = workloads.archive(scratch / "sessions", size := 50 * scale)
    ours, theirs = compare(
        {"": first("audit", "--json", folder), "rival": rival(folder)}, scratch, 3
    ).values()
    for clock, mine, other, target in (
        ("CPU", ours.cpu, theirs.cpu, 1.25),
        ("wall", ours.wall, theirs.wall, 2.2),
    ):
        name = f"first audit of {size:g} MB, speed against proof-of-done's, by {clock} time"
        figure = f"{other / mine:.2f} ({mine:.2f} s, {other:.2f} s)"
        yield name, figure, f"at least {target}", other / mine >= target


def unchanged(scratch: Path, scale: float) -> Targets:
    for size in (100, 1_000):
        folder = workloads.archive(scratch / str(size), size * scale)
        run(first("audit", "--json", folder), scratch)
        cpu = compare({"": again("audit", "--json", folder)}, scratch, 3)[""].cpu
        name = f"again with nothing changed, {size * scale:,g} MB"
        if size == 100:
            ratio = (other := run(rival(folder), scratch).cpu) / cpu
            figure = f"{ratio:.1f} ({cpu:.2f} s, {other:.2f} s)"
            yield f"{name}, speed against proof-of-done's", figure, "at least 20", ratio >= 20
        else:
            yield f"{name}, CPU time", f"{cpu:.2f} s", "under 1 s", cpu < 1


def by_byte(scratch: Path, scale: float) -> Targets:
    """Each agent's real sessions, beside as many bytes of Claude Code's, less start-up."""
    ratios, tiny = {}, workloads.written(scratch / "tiny.jsonl", 1)
    for agent in workloads.AGENTS[1:]:
        theirs = workloads.archive(scratch / agent, 20 * scale, agent)
        if not (size := sum(path.stat().st_size for path in theirs.iterdir())):
            continue
        usual = workloads.archive(scratch / f"beside {agent}", size / 1e6)
        commands = {
            str(path): first("audit", "--json", "-j1", path) for path in (tiny, theirs, usual)
        }
        start, cost, other = (one.cpu for one in compare(commands, scratch, 2).values())
        ratios[agent] = (cost - start) / (other - start)
    figure = ", ".join(f"{one} {ratios[one]:.1f}" for one in sorted(ratios, key=ratios.get)[::-1])
    yield "cost a byte, against Claude Code's", figure, "at most 1.5", max(ratios.values()) <= 1.5


def hook(scratch: Path, scale: float) -> Targets:
    bare = Command([sys.executable, "-c", "pass"])
    for size, output in ((0.2, 0), (2, 0), (20, 0), (100, 0), (0.2, 0.25), (0.2, 2.5), (0.2, 25)):
        path = workloads.one_session(scratch / f"{size} {output}.jsonl", size * scale)
        catch_up(stop(path), scratch)
        commands = {"bare": bare, "": stop(path, output * scale)}
        floor, cost = compare(commands, scratch, 3 if output > 1 else 9).values()
        ratio, is_right = cost.cpu / floor.cpu, sent_back(scratch)
        what = f"a new output of {output * scale:g}" if output else f"a file of {size * scale:g}"
        figure = f"{ratio:.1f} ({cost.cpu * 1_000:.0f} ms)" + ", and no send-back" * (not is_right)
        name = f"the hook against a bare interpreter, {what} MB"
        yield name, figure, "at most 7", ratio <= 7 and is_right


def synced(scratch: Path, scale: float) -> Targets:
    run_speed.prepare(scratch)
    steps, names = int(1_000 * scale), (run_speed.OURS, "SQLite, FULL and NORMAL")
    found = run_speed.side_by_side(steps + 1, scratch, 7, names)
    ours, floor = (steps / found[name]["between"] for name in names)
    name = "synced steps a second, against SQLite with one synced commit"
    yield (
        name,
        f"{ours / floor:.2f} ({ours:,.0f}, {floor:,.0f})",
        "at least 0.5",
        ours / floor >= 0.5,
    )


FEATURES = {part.__name__: part for part in (audit, shapes, formats, review, flows, runs, items)}
TARGETS = {part.__name__: part for part in (against_rival, unchanged, by_byte, hook, synced)}


def in_scratch(part: partial) -> list:
    with TemporaryDirectory() as folder:
        return list(part(Path(folder).resolve()))


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def heading(*cells: str) -> None:
    row(*cells)
    print("|---" * len(cells) + "|")


def feature_table(names: list[str], scale: float) -> Targets:
    """Prints the table, and gives the targets that rest on it."""
    heading("Feature", "Through", "Usual input", "CPU s", "MB", "Ten times: CPU s", "MB", "Ratio")
    ratios, peaks = [], []
    for name in names:
        usual, tenfold = (in_scratch(partial(FEATURES[name], times=n * scale)) for n in (1, 10))
        for (*words, small), (_, _, size, large) in zip(usual, tenfold, strict=True):
            ratio, place = large.cpu / small.cpu, f"{words[0]}; {words[1]}; {size}"
            costs = (
                text for one in (small, large) for text in (f"{one.cpu:.2f}", f"{one.memory:.0f}")
            )
            row(*words, *costs, f"{ratio:.1f}")
            ratios.append((ratio, place))
            peaks += [(large.memory, place)] * place.startswith("audit")
    print()
    ratio, place = max(ratios)
    yield (
        "ten times the input, the worst ratio",
        f"{ratio:.1f} ({place})",
        f"at most {MOST_TIMES}",
        ratio <= MOST_TIMES,
    )
    if peaks:
        peak, place = max(peaks)
        yield (
            "the audit's highest peak",
            f"{peak:.0f} MB ({place})",
            f"under {MOST_MEGABYTES} MB",
            peak < MOST_MEGABYTES,
        )


def main() -> int:
    parts = [*FEATURES, *TARGETS]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(parts)}")
    parser.add_argument("--scale", type=float, default=1, help="of every input, as in 0.1")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - {*parts}:
        parser.error(f"there is no part `{min(unknown)}`")
    if not (DATA / "wild").is_dir():
        sys.exit("the sample data is absent; see docs/accuracy.md")
    chosen, targets = arguments.parts or parts, []
    if names := [name for name in chosen if name in FEATURES]:
        targets += feature_table(names, arguments.scale)
    for name in chosen:
        if name in TARGETS:
            targets += in_scratch(partial(TARGETS[name], scale=arguments.scale))
    heading("Measure", "Figure", "Target", "Result")
    for *cells, is_met in targets:
        row(*cells, "met" if is_met else "MISSED")
    return int(not all(is_met for *_, is_met in targets))


if __name__ == "__main__":
    sys.exit(main())
