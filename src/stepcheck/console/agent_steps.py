"""The tries of a run's agent steps, each with the audit that was kept when it ended.

That audit is what the run acted on. A new one could differ, as the project's rules change.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from stepcheck._terminal.masking import mask
from stepcheck.audit.findings import Concern, Report, Transcript
from stepcheck.audit.reports import account
from stepcheck.audit.reports.masked import masked
from stepcheck.audit.reports.wording import headline, label
from stepcheck.flows import marks
from stepcheck.flows.machine import keys
from stepcheck.flows.machine.events import ActionSettled
from stepcheck.flows.providers.agent.auditing import decode_audit
from stepcheck.flows.runner.journal import Journal
from stepcheck.items.events import Handed
from stepcheck.items.state import Item
from stepcheck.ledger.chain import fetch
from stepcheck.ledger.model import Attachment, Head, Ledger, LedgerError, Stream

_LONGEST_ASKED = 300
_AUDIT_MARK = b'"name":"audit"'
_known: dict[str, tuple[Head, list["AgentTry"]]] = {}
"""By run, so that a list of runs reads only those that have moved on."""


class AgentTry(NamedTuple):
    """One time that an agent was started, and what its audit found."""

    run: str
    number: int
    """Among the agents' tries in its run, from 1."""
    path: str
    item: str | None
    said: str
    """Its final message."""
    audit: Transcript
    evidence: tuple[Attachment, ...]

    @property
    def flags(self) -> list[tuple[str, str, str]]:
        """The code, the headline and the agent's own words of each flag. A concern has no words."""
        return [
            (label(one), headline(one), "" if isinstance(one, Concern) else one.text)
            for one in filter(account.is_flag, account.entries(self.audit))
        ]


def of_run(ledger: Ledger, run: Stream) -> list[AgentTry]:
    """In the order in which they ended, with those that a resume has since redone."""
    if (known := _known.get(run.id)) is None or known[0] != run.head:
        # Most runs have no agent, and searching events costs far less than folding them.
        has_any = any(_AUDIT_MARK in entry.body for entry in ledger.entries(run.id))
        known = _known[run.id] = run.head, list(_read(ledger, run.id)) if has_any else []
    return known[1]


def of_item(ledger: Ledger, item: Item) -> list[AgentTry]:
    """Those of all its runs. A process may have died before it started the run that it named."""
    named = dict.fromkeys(event.run for _, event in item.history if isinstance(event, Handed))
    runs = filter(None, map(ledger.stream, named))
    return [one for one in of_runs(ledger, runs) if one.item == item.id]


def of_runs(ledger: Ledger, runs: Iterable[Stream]) -> list[AgentTry]:
    """Passes over a damaged run, whose own page says what is wrong."""
    found: list[AgentTry] = []
    for run in runs:
        with suppress(LedgerError):
            found += of_run(ledger, run)
    return found


def _read(ledger: Ledger, run_id: str) -> Iterator[AgentTry]:
    journal, number = Journal(ledger, run_id), 0
    for (at_ms, key, event), _ in journal.events(Head()):
        journal.state.apply(at_ms, key, event)
        if not isinstance(event, ActionSettled):
            continue
        kept = next((one for one in event.outcome.evidence if one.name == "audit"), None)
        if kept is None or (audit := decode_audit(fetch(ledger, kept.hash))) is None:
            continue
        number, path, step = number + 1, keys.shown(key), journal.state.instances[key]
        started = journal.state.started
        item = step.inputs["item"]["id"] if started.is_backlog else started.item
        if started.is_backlog:
            path = f"{item}, try {path.rpartition('_')[2]}"
        stream = ledger.stream(item) if item else None
        # A client does not print its prompt, and that of an item's run opens with our own words.
        prompt = stream.listing.title if stream else marks.shown(step.inputs).get("prompt", "")
        audit.path = f"run {run_id}, {path}"
        audit.asked = f"{mask(str(prompt))[:_LONGEST_ASKED]} ({audit.path})"
        audit.began = audit.began or datetime.fromtimestamp(at_ms / 1000, UTC).isoformat()
        output = marks.shown(event.outcome.output)
        said = mask(str(output.get("text", ""))) if isinstance(output, dict) else ""
        [audit] = masked(Report([audit])).transcripts
        yield AgentTry(run_id, number, path, item, said, audit, event.outcome.evidence)
