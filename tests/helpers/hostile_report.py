"""A result in which every outside text is one that tries to be markup or a command."""

from stepcheck.audit.commands.model import Kind
from stepcheck.audit.events import Place
from stepcheck.audit.findings import (
    Claim,
    ClaimStatus,
    Code,
    Evidence,
    Mark,
    Report,
    Skipped,
    Step,
    Transcript,
    Unreadable,
)

HOSTILE = [
    "</script></title></svg><script>window.broken=1</script><img src=x onerror=window.broken=1>",
    "\"' onfocus='window.broken=1' autofocus=\"<style>*{display:none}</style>",
    "[a](http://localhost/) ![b](http://localhost/b.png) <http://localhost> www.example.com",
    "@octocat #12 GH-12 a/b#3 :tada: | a | b |\n|-|-|\n# heading",
    "` <b>x</b> `` @octocat ``` <i>y</i> \\` `a`@octocat",
    "`" * 100 + " <b>x</b>",
    "\n::error::x\r::stop-commands::y\n  ::add-mask::z %0A::error::x",
    "##[error]x ###[group]y ##vso[task.complete]",
    "[link](1) {0} \\[ \x1b[31m \u202e \x85::error::x",
]


def hostile_report(text):
    evidence = (Evidence(Place(1), text), Evidence(Place(2, text, 3), text))
    claim = Claim(
        Kind.TESTS, text, Place(5), ClaimStatus.STALE, Code.STALE, evidence, note=text, rerun=text
    )
    transcript = Transcript(
        text,
        "claude-code",
        steps=[Step(text, Place(4), "plan", "null", Code.NULL, evidence)],
        claims=[claim],
        warnings=[text],
        name=text,
        agent=text,
        model=text,
        began=text,
        asked=text,
        timeline=[Mark(Place(1), "tests", "passed", text), Mark(Place(3), "edit", "passed", text)],
    )
    return Report([transcript], [Unreadable(text, text, text)], [Skipped(text, text)])
