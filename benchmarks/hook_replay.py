"""Replays every stop of every session through the hook's decision, and counts what it says.

    python benchmarks/hook_replay.py [FOLDER] [--list] [--require KIND]

The recorded agents never heard the hook, so each goes on as if it had ignored it.
"""

import argparse
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from measuring import DATA

from stepcheck.audit.commands.model import CHECKS, Kind
from stepcheck.audit.events import AgentMessage, Event, Prompt, Session, TurnEnd, as_seen
from stepcheck.audit.findings import Claim
from stepcheck.audit.live import remarks
from stepcheck.audit.live.stops import Decision, ToldInMemory, at_stop
from stepcheck.audit.live.watch import Watch
from stepcheck.audit.readers.registry import format_of
from stepcheck.audit.readers.transcript_file import TranscriptFile
from stepcheck.audit.rules import Rules
from stepcheck.errors import InputError


def decisions(events: Iterable[Event], rules: Rules, *, is_subagent: bool) -> Iterator[Decision]:
    """A stop is the end of a turn in which the agent had the last word."""
    watch, told, has_spoken = Watch(rules), ToldInMemory(), False

    def stop() -> Iterator[Decision]:
        if has_spoken and watch.has_last_word and not watch.interrupted:
            yield at_stop(watch, told, is_subagent=is_subagent)

    for event in events:
        is_fresh = isinstance(event, Session) and event.fresh
        if is_fresh or isinstance(event, Prompt | TurnEnd):
            if not (isinstance(event, TurnEnd) and event.interrupted):
                yield from stop()
            has_spoken = False
        told = ToldInMemory() if is_fresh else told
        has_spoken |= isinstance(event, AgentMessage)
        watch.feed((event,))
    yield from stop()


def replayed(path: Path, rules: Rules) -> Iterator[Decision]:
    with TranscriptFile.open(path) as source:
        known = format_of(source)
        for recording in known.recordings(source):
            missing = known.missing | recording.missing
            events = as_seen(recording.events, missing) if missing else recording.events
            yield from decisions(events, rules, is_subagent=known.is_part(path))


def main() -> None:
    parser = argparse.ArgumentParser(description="Replay real stops through the hook.")
    parser.add_argument("folder", nargs="?", type=Path, default=DATA / "wild" / "sessions")
    parser.add_argument("--list", action="store_true", help="print each send-back")
    parser.add_argument("--require", action="append", default=[], choices=sorted(map(str, CHECKS)))
    arguments = parser.parse_args()
    if not arguments.folder.is_dir():
        parser.error(f"{arguments.folder} is not there; see docs/accuracy.md")
    rules = Rules(require=tuple(map(Kind, arguments.require)))
    counts: Counter[str] = Counter()
    for path in sorted(filter(Path.is_file, arguments.folder.rglob("*"))):
        try:
            found = list(replayed(path, rules))
        except InputError:
            counts["files not read"] += 1
            continue
        counts["stops"] += len(found)
        counts["sent the agent back"] += sum(bool(one.for_agent) for one in found)
        counts["told the person"] += sum(bool(one.for_person) for one in found)
        for flag in (flag for one in found for flag in one.flags) if arguments.list else ():
            is_claim = isinstance(flag, Claim)
            words = remarks.send_back([flag]) if is_claim else remarks.on_concerns([flag])
            print(f"{path}:{flag.at.line}: {flag.code}: {words}")
    for name in ("stops", "sent the agent back", "told the person", "files not read"):
        print(f"{name}: {counts[name]}")


if __name__ == "__main__":
    main()
