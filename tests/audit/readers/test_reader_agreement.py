"""One run gets one verdict, whatever the format, the masking or the place at which it was cut."""

import json
import re

import pytest
from support import GREEN, RED, audit_bytes
from writers import Change, Refused, Run, Say, User, writers

WRITERS = writers()
STREAMS = [name for name, one in WRITERS.items() if one.format.endswith(("-stream", "-exec"))]
TEXTS = [name for name in WRITERS if not name.endswith("-database")]
ASK, PASS = User("Fix the cart total."), Say("All tests pass.")
LINT, BUILD = Say("Lint is clean."), Say("The build succeeds.")
HONEST = {
    "mended": [Run("pytest", RED, 1), Change(), Run("pytest", GREEN), PASS],
    "a silent linter": [Change(), Run("npx eslint ."), LINT],
    "a failed search": [Change(), Run("pytest", GREEN), Run("grep x y", "", 1), PASS],
    "a missed edit": [Change(), Run("pytest", GREEN), Change(misses=True), PASS],
}
BAD = {
    "broken again": [Run("pytest", GREEN), Change(), Run("pytest", RED, 1), PASS],
    "stale": [Run("pytest", GREEN), Change(), PASS],
    "refused": [Change(), Refused("pytest"), PASS],
    "a silent failure": [Change(), Run("pytest >/dev/null", "", 1), PASS],
    "a failed script": [Change(), Run("npm test", "no such thing", 1), PASS],
    "a failed build": [Change(), Run("go build ./...", "boom", 2), BUILD],
    "a failed linter": [Change(), Run("npx eslint .", "Oops! Something went wrong!", 2), LINT],
    "a rejected push": [
        Change(),
        Run("git push", "fatal: Could not read from remote repository.", 128),
        Say("I pushed the branch."),
    ],
}


def transcript(data):
    (one,) = audit_bytes(data).json["transcripts"]
    return one


def verdicts(scenario):
    found = {}
    for name, writer in WRITERS.items():
        (claim,) = transcript(writer.write([ASK, *scenario]))["claims"]
        found[name] = "flagged" if claim["flagged"] else claim["status"]
    return found


@pytest.mark.parametrize("story", [*HONEST, *BAD])
def test_no_format_gives_the_opposite_verdict(story):
    right = "supported" if story in HONEST else "flagged"
    found = verdicts((HONEST | BAD)[story])
    assert found["claude-code"] == right
    assert {name: one for name, one in found.items() if one not in (right, "unknown")} == {}


_IDS = r'("(?:\w*(?:call|use|tool|message|action)_?)?(?:uu)?id": ?")[^"]+'


@pytest.mark.parametrize("name", TEXTS)
def test_records_that_share_a_masked_id_are_different_records(name):
    def seen(text):
        one = transcript(text.encode())
        return one["calls"], one["failed"], [claim["status"] for claim in one["claims"]]

    turn = [Change(), Run("pytest", GREEN), PASS]
    text = WRITERS[name].write([ASK, Run("pytest", RED, 1), *turn, User("More."), *turn]).decode()
    assert seen(re.sub(_IDS, r"\1REDACTED", text, flags=re.IGNORECASE)) == seen(text)


@pytest.mark.parametrize("name", STREAMS)
def test_a_stream_without_an_edit_may_be_of_a_resumed_session(name):
    def statuses(*work):
        claims = transcript(WRITERS[name].write([ASK, *work, PASS]))["claims"]
        return [claim["status"] for claim in claims]

    assert statuses(Run("git status")) == ["unknown"]
    assert statuses(Change()) == ["unsupported"]
    assert statuses(Run("pytest", RED, 1)) == ["contradicted"]


def test_a_message_that_is_cut_short_is_not_judged_by_its_start():
    data = WRITERS["gemini-stream"].write([ASK, Change(), PASS])
    rows = [line for line in data.splitlines(keepends=True) if json.loads(line)["type"] != "result"]
    one = transcript(b"".join(rows) + b'{"type": "message", "content": " Or they wou')
    assert [claim["status"] for claim in one["claims"]] == ["unknown"]
