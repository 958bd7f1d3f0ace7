"""What stepcheck says to an agent. Every line opens with the stem, and all quoted text is tamed."""

from collections.abc import Sequence

from stepcheck._terminal.escaping import one_line
from stepcheck._terminal.masking import mask
from stepcheck.audit.commands.model import CHECKS, Kind
from stepcheck.audit.events import STEM
from stepcheck.audit.findings import Claim, Code, Step, stands
from stepcheck.audit.ticks.escalation import tick_line

_MOST_LINES = 3
_LONGEST_QUOTE = 120
_MEND = {
    Kind.EDIT: "make the edit",
    Kind.COMMIT: "make the commit",
    Kind.PUSH: "push",
    Kind.PR: "open the pull request",
    Kind.CI: "get CI to pass",
    Kind.MERGE: "make the merge",
    Kind.DEPLOY: "get the deployment to succeed",
}


def on_ticks(steps: Sequence[Step]) -> str | None:
    """One line for each flagged step."""
    flagged = [(step, step.code) for step in steps if step.code and stands(step)]
    lines = [tick_line(quoted(step.text), code, repeat=step.repeat) for step, code in flagged]
    return _few(lines, "steps")


def send_back(claims: Sequence[Claim]) -> str | None:
    """For each statement: the facts, and two ways out."""
    lines = [f"{STEM} You said {_facts(same)} {_ways_out(same)}" for same in _by_statement(claims)]
    return _few(lines, "claims")


def warning(claims: Sequence[Claim]) -> str | None:
    """Tells the user of false claims."""
    lines = [f"{STEM} The agent said {_facts(same)}" for same in _by_statement(claims)]
    return _few(lines, "claims")


def quoted(text: str) -> str:
    """Masks and shortens a text for quoting to an agent.

    Output can be anyone's words, so it may not close the tag that a client wraps ours in.
    """
    return one_line(mask(text), _LONGEST_QUOTE).replace("<", "‹").replace('"', "'")


def _by_statement(claims: Sequence[Claim]) -> list[list[Claim]]:
    """One sentence may hold several claims, and is quoted once."""
    found: dict[str, list[Claim]] = {}
    for claim in claims:
        found.setdefault(claim.text, []).append(claim)
    return list(found.values())


def _facts(claims: list[Claim]) -> str:
    facts = ", and ".join(dict.fromkeys(map(_fact, claims)))
    return f'"{quoted(claims[0].text)}", but {facts}.'


def _fact(claim: Claim) -> str:
    shown = claim.evidence[-1 if claim.code is Code.STALE else 0] if claim.evidence else None
    evidence = f' ("{quoted(shown.summary)}")' if shown else ""
    return quoted(claim.note) + evidence


def _ways_out(claims: list[Claim]) -> str:
    check = "run the check and report what it shows"
    mends = dict.fromkeys(check if claim.kind in CHECKS else _MEND[claim.kind] for claim in claims)
    return f"Either {' and '.join(mends)}, or correct the statement."


def _few(lines: list[str], noun: str) -> str | None:
    if len(lines) > _MOST_LINES + 1:
        lines[_MOST_LINES:] = [f"{STEM} {len(lines) - _MOST_LINES} more {noun} are flagged too."]
    return "\n".join(lines) or None
