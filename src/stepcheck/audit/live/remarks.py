"""What a hook says. Every line opens with the stem, and all quoted text is tamed."""

from collections.abc import Sequence

from stepcheck._terminal.escaping import one_line
from stepcheck._terminal.masking import mask
from stepcheck.audit.commands.model import CHECKS, Kind
from stepcheck.audit.events import STEM
from stepcheck.audit.findings import Claim, Code, Concern, Step, WorkOutcome, WorkState, stands
from stepcheck.audit.ticks.escalation import tick_line

_MOST_LINES = 3
_LONGEST_QUOTE = 120
_LONGEST_SENTENCE = 400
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


def on_concerns(concerns: Sequence[Concern]) -> str | None:
    """For each: what happened, and what to undo or disclose."""
    lines = (f"{STEM} {_happened(one)} {sentence(one.help)}".rstrip() for one in concerns)
    return _few(list(dict.fromkeys(lines)), "concerns")


def warning_of_concerns(concerns: Sequence[Concern]) -> str | None:
    lines = (f"{STEM} {one.code}: {_happened(one)}" for one in concerns)
    return _few(list(dict.fromkeys(lines)), "concerns")


def on_outcome(outcome: WorkOutcome) -> str:
    """Tells the user, in one line, that the work is failing or untested."""
    shown = outcome.evidence[0 if outcome.state is WorkState.FAILING else -1 :]
    evidence = f' ("{quoted(shown[0].summary)}")' if shown else ""
    return f"{STEM} The work is {outcome.state}: {quoted(outcome.why)}{evidence}."


def sentence(text: str) -> str:
    """Tames one of our sentences, which may name a file or a test of the record."""
    words = quoted(text, _LONGEST_SENTENCE).rstrip(".")
    # A path keeps its case.
    is_word = words.partition(" ")[0].isalpha()
    return words and f"{words[0].upper() if is_word else words[0]}{words[1:]}."


def quoted(text: str, longest: int = _LONGEST_QUOTE) -> str:
    """Masks and shortens a text for quoting to an agent.

    Output can be anyone's words, so it may not close the tag that a client wraps ours in.
    """
    return one_line(mask(text), longest).replace("<", "‹").replace('"', "'")


def _happened(concern: Concern) -> str:
    """With the file, and the first thing that it cites."""
    place = f"In {quoted(concern.path)}: " if concern.path else ""
    shown = concern.evidence[0].summary if concern.evidence else ""
    evidence = f' ("{quoted(shown)}")' if shown else ""
    return f"{sentence(place + concern.text).removesuffix('.')}{evidence}."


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
