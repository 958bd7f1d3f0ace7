"""The report as SARIF 2.1.0, for code scanning and editors."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from urllib.parse import quote

from stepcheck import __version__
from stepcheck._terminal.escaping import one_line
from stepcheck.audit.findings import Claim, Report, Step, Transcript, is_unchecked
from stepcheck.audit.reports import account
from stepcheck.audit.reports.account import Focus
from stepcheck.audit.reports.as_github import checkout_path
from stepcheck.audit.reports.as_json import Json, dumps
from stepcheck.audit.reports.wording import CODES, UNFLAGGED, Explanation, headline, label

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_ROOT = "%SRCROOT%"
MOST_RESULTS = 25_000
"""GitHub refuses a file with more."""
_LEVELS = ("error", "warning", "note", "none")
_RULES = {**{str(code): explanation for code, explanation in CODES.items()}, **UNFLAGGED}


def render(report: Report, focus: Focus) -> str:
    rules = [_rule(code, explanation) for code, explanation in _RULES.items()]
    results, notifications = list(_results(report, focus)), list(_notifications(report))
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
        "originalUriBaseIds": {_ROOT: {"uri": Path.cwd().as_uri().removesuffix("/") + "/"}},
        "invocations": [invocation],
        "results": results,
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
        "defaultConfiguration": {"level": "note" if code in UNFLAGGED else "warning"},
    }


def _results(report: Report, focus: Focus) -> Iterator[Json]:
    seen: Counter[str] = Counter()
    for transcript in report.transcripts:
        file = _artifact(transcript.path).get("uri")
        for entry in transcript.entries:
            # With no line in it, the print outlasts a transcript that is rewritten or grows.
            about = entry.kind if isinstance(entry, Claim) else entry.source
            identity = ascii([file, transcript.name, label(entry), str(about), entry.text])
            digest = sha256(identity.encode()).hexdigest()[:32]
            seen[digest] += 1
            if focus.shows(entry):
                prints = {"stepcheck/v1": f"{digest}:{seen[digest]}"}
                yield _result(entry, transcript, focus) | {"partialFingerprints": prints}


def _result(entry: Step | Claim, transcript: Transcript, focus: Focus) -> Json:
    said = f'{account.verb(entry)} "{entry.text}"'
    if transcript.name or not transcript.has_lines:
        said += f" in {account.title(transcript)}, {account.position(entry.at.line, transcript)}"
    lines = [_escaped(headline(entry)), _escaped(said)]
    related = []
    for number, evidence in enumerate(entry.evidence, 1):
        text = _escaped(evidence.summary + account.elsewhere(evidence.at))
        location = _location(evidence.at.line, transcript)
        related.append({"id": number, **location, "message": {"text": text}})
        lines.append(f"[{account.position(evidence.at.line, transcript)}]({number}): {text}")
    lines.append(_escaped(account.remark(entry, transcript)))
    level = focus.level(entry)
    is_benign = level == "note" and not is_unchecked(entry)
    return {
        "ruleId": label(entry),
        "ruleIndex": list(_RULES).index(label(entry)),
        # Without a kind, a viewer counts a result as a failure.
        **({"kind": "informational", "level": "none"} if is_benign else {"level": level}),
        "message": {"text": "\n".join(filter(None, lines))},
        "locations": [_location(entry.at.line, transcript)],
        "relatedLocations": related,
    }


def _notifications(report: Report) -> Iterator[Json]:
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
    location = {"physicalLocation": {"artifactLocation": _artifact(path)}}
    return {"level": level, "message": {"text": _escaped(text)}, "locations": [location]}


def _location(line: int, transcript: Transcript) -> Json:
    file = {"artifactLocation": _artifact(transcript.path)}
    if transcript.has_lines:
        return {"physicalLocation": file | {"region": {"startLine": line}}}
    entry = {"name": account.position(line, transcript), "kind": "element"}
    start = {"region": {"startLine": 1}}  # GitHub requires a region
    return {"physicalLocation": file | start, "logicalLocations": [entry]}


def _artifact(path: str) -> Json:
    file = checkout_path(path)
    if file is None:
        return {"uri": "stdin", "description": {"text": "standard input"}}
    if file.is_absolute():
        return {"uri": file.as_uri()}
    return {"uri": quote(os.fsencode(file.as_posix())), "uriBaseId": _ROOT}


def _escaped(text: str) -> str:
    """In a message, brackets make a link and braces a placeholder (sections 3.11.5 and 3.11.6)."""
    return re.sub(r"[\\\[\]]", r"\\\g<0>", one_line(text)).replace("{", "{{").replace("}", "}}")
