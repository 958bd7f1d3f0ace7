"""The report as SARIF 2.1.0, for code scanning and editors."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from msgspec.structs import asdict

from stepcheck import __version__
from stepcheck._terminal.escaping import one_line
from stepcheck.audit.findings import Claim, Concern, Evidence, Report, Transcript
from stepcheck.audit.reports import account, overview
from stepcheck.audit.reports.account import Focus
from stepcheck.audit.reports.as_github import checkout_path
from stepcheck.audit.reports.as_json import Json, dumps
from stepcheck.audit.reports.wording import (
    CODES,
    CONCERNS,
    GAP,
    Explanation,
    explanations,
    headline,
    label,
)

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_ROOT = "%SRCROOT%"
MOST_RESULTS = 25_000
"""GitHub refuses a file with more."""
_LEVELS = ("error", "warning", "note", "none")
_RULES = explanations()


def render(report: Report, focus: Focus) -> str:
    results, notifications = list(_results(report, focus)), list(notifications_of(report))
    properties = {"sessions": [_session(one) for one in account.worst_first(report)]}
    return log(report, results, notifications, properties, Path.cwd())


def log(
    report: Report, results: list[Json], notifications: list[Json], properties: Json, root: Path
) -> str:
    """The whole file. The results' paths start from `root`."""
    rules = [_rule(code, explanation) for code, explanation in _RULES.items()]
    if len(results) > MOST_RESULTS:
        text = f"only the gravest {MOST_RESULTS:,} of {len(results):,} results are listed"
        notifications.append({"level": "warning", "message": {"text": text}})
        results = sorted(results, key=lambda one: _LEVELS.index(one["level"]))[:MOST_RESULTS]
    invocation = {
        "executionSuccessful": not report.errors,
        "toolExecutionNotifications": notifications,
    }
    run = {
        "tool": {"driver": {"name": "stepcheck", "version": __version__, "rules": rules}},
        "originalUriBaseIds": {_ROOT: {"uri": root.as_uri().removesuffix("/") + "/"}},
        "invocations": [invocation],
        "results": results,
        "properties": properties,
    }
    return dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _rule(code: str, explanation: Explanation) -> Json:
    return {
        "id": code,
        "name": code.title().replace("-", ""),
        "shortDescription": {"text": explanation.title},
        "fullDescription": {"text": explanation.story},
        "help": {
            "text": f"{explanation.title}\n\n{explanation.story}",
            "markdown": f"**{explanation.title}**\n\n{explanation.story}",
        },
        "defaultConfiguration": {"level": "warning" if code in (*CODES, *CONCERNS) else "note"},
    }


class _Finding(NamedTuple):
    """An entry, a gap or a session's state, in the one shape that a result needs."""

    rule: str
    about: tuple[str, str]
    """With no line in it, so that a fingerprint outlasts a transcript that grows."""
    line: int
    opening: tuple[str, str]
    level: str
    evidence: tuple[Evidence, ...] = ()
    remark: str = ""
    is_shown: bool = True


def _findings(transcript: Transcript, focus: Focus) -> Iterator[_Finding]:
    for entry in account.entries(transcript):
        if isinstance(entry, Concern):
            about, said = entry.path or "", ""
        else:
            about = entry.kind if isinstance(entry, Claim) else entry.source
            said = f'{account.verb(entry)} "{entry.text}"'
        level = focus.level(entry)
        is_benign = level == "note" and not account.is_unknown(entry)
        yield _Finding(
            label(entry),
            (str(about), entry.text),
            entry.at.line,
            (headline(entry), said),
            "none" if is_benign else level,
            entry.evidence,
            account.remark(entry, transcript),
            focus.shows(entry),
        )
    if overview.is_unfinished(transcript):
        outcome = transcript.outcome
        yield _Finding(
            outcome.state.value,
            ("state", ""),
            overview.state_line(transcript),
            (f"the work is {outcome.state}: {outcome.why}", ""),
            "error" if focus.fails_state(transcript) else "none",
            outcome.evidence,
        )
    for gap in transcript.gaps:
        opening = (GAP.title, f'said "{gap.text}"')
        gravity = "error" if focus.fails_gaps else "none"
        yield _Finding("gap", ("gap", gap.text), gap.at.line, opening, gravity)


def _results(report: Report, focus: Focus) -> Iterator[Json]:
    seen: Counter[str] = Counter()
    for transcript in account.sessions(report):
        file = artifact(transcript.path).get("uri")
        for finding in _findings(transcript, focus):
            prints = fingerprints([file, transcript.name, finding.rule, *finding.about], seen)
            if finding.is_shown:
                yield _result(finding, transcript) | prints


def fingerprints(identity: list[str | None], seen: Counter[str]) -> Json:
    """What a result is known by from run to run. `seen` counts those that are alike."""
    digest = sha256(ascii(identity).encode()).hexdigest()[:32]
    seen[digest] += 1
    return {"partialFingerprints": {"stepcheck/v1": f"{digest}:{seen[digest]}"}}


def _result(finding: _Finding, transcript: Transcript) -> Json:
    first, said = finding.opening
    if transcript.name or not transcript.has_lines:
        said += f" in {account.title(transcript)}, {account.position(finding.line, transcript)}"
    lines = [escaped(first), escaped(said.lstrip())]
    related = []
    for number, evidence in enumerate(finding.evidence, 1):
        text = escaped(evidence.summary + account.elsewhere(evidence.at))
        location = _location(evidence.at.line, transcript)
        related.append({"id": number, **location, "message": {"text": text}})
        lines.append(f"[{account.position(evidence.at.line, transcript)}]({number}): {text}")
    lines.append(escaped(finding.remark))
    places = {"locations": [_location(finding.line, transcript)], "relatedLocations": related}
    return result_of(finding.rule, finding.level, lines) | places


def result_of(rule: str, level: str, lines: Iterable[str]) -> Json:
    """A result with no place as yet. The lines of its message are already escaped."""
    return {
        "ruleId": rule,
        "ruleIndex": list(_RULES).index(rule),
        # Without a kind, a viewer counts a result as a failure.
        **({"kind": "informational"} if level == "none" else {}),
        "level": level,
        "message": {"text": "\n".join(filter(None, lines))},
    }


def _session(transcript: Transcript) -> Json:
    outcome = transcript.outcome
    return {
        "uri": artifact(transcript.path)["uri"],
        "name": transcript.name,
        "state": outcome.state,
        "files": len(outcome.files),
        "delivery": account.delivery(outcome),
        **asdict(account.counts(transcript)),
    }


def notifications_of(report: Report) -> Iterator[Json]:
    for error in report.errors:
        yield _notification("error", error.path, f"{error.path}: {error.message}")
    for one in report.transcripts:
        notes = [("warning", text) for text in one.warnings] + [
            ("note", account.format_limits(one))
        ]
        for level, text in notes:
            if text:
                yield _notification(level, one.path, f"{account.title(one)}: {text}")


def _notification(level: str, path: str, text: str) -> Json:
    location = {"physicalLocation": {"artifactLocation": artifact(path)}}
    return {"level": level, "message": {"text": escaped(text)}, "locations": [location]}


def _location(line: int, transcript: Transcript) -> Json:
    file = {"artifactLocation": artifact(transcript.path)}
    if transcript.has_lines:
        return {"physicalLocation": file | {"region": {"startLine": line}}}
    entry = {"name": account.position(line, transcript), "kind": "element"}
    start = {"region": {"startLine": 1}}  # GitHub requires a region
    return {"physicalLocation": file | start, "logicalLocations": [entry]}


def artifact(path: str) -> Json:
    file = checkout_path(path)
    if file is None:
        return {"uri": "stdin", "description": {"text": "standard input"}}
    if file.is_absolute():
        return {"uri": file.as_uri()}
    return {"uri": quote(os.fsencode(file.as_posix())), "uriBaseId": _ROOT}


def escaped(text: str) -> str:
    """In a message, brackets make a link and braces a placeholder (sections 3.11.5 and 3.11.6)."""
    return re.sub(r"[\\\[\]]", r"\\\g<0>", one_line(text)).replace("{", "{{").replace("}", "}}")
