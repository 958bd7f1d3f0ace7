"""The commands: their output, their exit statuses, discovery and settings."""

import gzip
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import GREEN, RED, REPOSITORY, Session, cli, process

import stepcheck
from stepcheck.audit.findings import Code, Reason

SAMPLE = REPOSITORY / "examples" / "session.jsonl"


def test_the_readme_shows_the_real_output():
    outcome = process("audit", "examples/night", cwd=REPOSITORY)
    assert (outcome.status, outcome.err) == (1, "")
    table_and_first_flag = outcome.out.partition("   = help")[0]
    assert table_and_first_flag in (REPOSITORY / "README.md").read_text(encoding="utf-8")


def test_the_json_contract():
    session = Session().todos("> Fix it").edit().todos("x Fix it")
    session.bash("pytest", GREEN).edit(new="x = 3").say("All tests pass.")
    report = cli("audit", "--json", session.save("a.jsonl")).json
    (transcript,) = report["transcripts"]
    assert (report["schema"], report["errors"]) == (1, [])
    expected = {"path": "a.jsonl", "format": "claude-code", "calls": 5, "failed": 0, "refused": 0}
    assert transcript.items() >= (expected | {"warnings": []}).items()
    step = {"text": "Fix it", "line": 6, "source": "plan", "finding": "landed", "flagged": False}
    assert transcript["steps"] == [step | {"evidence": []}]
    assert transcript["claims"] == [
        {
            "kind": "tests",
            "text": "All tests pass",
            "line": 12,
            "status": "stale",
            "flagged": True,
            "code": "stale",
            "note": "code changed after the last passing test run",
            "evidence": [
                {"line": 9, "summary": "pytest: 12 passed in 0.31s"},
                {"line": 10, "summary": "edited src/cart.py"},
            ],
        }
    ]


def test_the_summary_counts_what_could_not_be_checked():
    path = Session().use("Bash", {"command": "pytest"}).say("All tests pass.").save()
    summary = "1 claim and 0 ticks in 1 transcript: 0 flagged, 1 unknown\n"
    status, out, err = cli("audit", path)
    assert (status, out.partition("\n\n")[2], err) == (0, summary, "")
    assert "not flagged (result-unseen)" in cli("audit", path, "--verbose").out


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_standard_input(pack):
    outcome = process("audit", "--json", "-", stdin=pack(SAMPLE.read_bytes()))
    assert (outcome.status, outcome.json["transcripts"][0]["path"]) == (1, "-")


def test_a_terminal_that_is_not_utf8():
    path = Session().say("✅ All tests pass").save()
    outcome = process("audit", path, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert (outcome.status, outcome.err) == (1, "")


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(("variables", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_only_on_a_terminal(variables, coloured):
    assert "\x1b" not in process("audit", SAMPLE).out
    screen, terminal = os.openpty()
    command = [sys.executable, "-m", "stepcheck", "audit", SAMPLE]
    subprocess.run(command, stdout=terminal, env=os.environ | {"TERM": "xterm"} | variables)
    assert (b"\x1b[" in os.read(screen, 4_096)) == coloured
    os.close(screen)
    os.close(terminal)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_an_error_and_no_finding():
    command = [sys.executable, "-m", "stepcheck", "audit", SAMPLE]
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 2
    assert done.stderr.startswith(b"error: no space left")


def test_a_closed_pipe_is_no_fault():
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "stepcheck", "audit", SAMPLE]
    assert subprocess.run(command, stdout=writing, stderr=subprocess.PIPE).stderr == b""
    os.close(writing)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["audit", "--last", "0"], "not a whole number above 0"),
        (["audit", "--since", "soon"], "neither a date"),
        (["audit", "--last", "2", "a.jsonl"], "leave out either"),
        (["audit", "--jsno"], "unrecognized arguments"),
        (["audit"], "found no transcripts"),
        (["audit", ""], "the path is empty"),
        (["audit", "--jsno"], "did you mean `--json`?"),
        (["audit", "--format", "htlm"], "did you mean `html`?"),
        (["audi"], "did you mean `stepcheck audit`?"),
        (["verify"], "did you mean `stepcheck ledger verify`?"),
        (["session.jsonl"], "write `stepcheck audit` before it"),
        (["release.yaml"], "write `stepcheck run` before it"),
        (["--json", "audit"], "a command must come first"),
        (["flow", "chekc"], "did you mean `check`?"),
        (["flow", "check", "a.yaml", "--strcit"], "did you mean `--strict`?"),
        (["run", "a.yaml", "--version", "1.4"], "--param version=1.4"),
        (["install"], "as in `stepcheck install claude-code`"),
        (["explain", "stail"], "did you mean `stale`?"),
    ],
)
def test_a_wrong_call_exits_2_with_its_cause(words, cause):
    outcome = cli(*words)
    assert (outcome.status, outcome.out) == (2, "")
    assert cause in outcome.err


@pytest.mark.parametrize("code", [*Code, *Reason, "ended_on_failure", "unknown"])
def test_every_code_is_explained(code):
    assert cli("explain", code).out.startswith(f"{code.replace('_', '-')}: ")
    assert code.replace("_", "-") in [row["code"] for row in cli("explain", "--json").json["codes"]]


def test_the_version_and_the_public_names():
    assert cli("--version").out == f"stepcheck {stepcheck.__version__}\n"
    assert all(
        getattr(stepcheck, name).__name__ == name
        for name in stepcheck.__all__
        if not name.isupper()
    )


def keep(config, cwd, name, hours_ago=0):
    folder = config / "projects" / re.sub("[^A-Za-z0-9]", "-", str(cwd))
    path = Session(cwd=str(cwd)).say("Done.").save(folder / f"{name}.jsonl")
    os.utime(path, (time.time() - hours_ago * 3_600,) * 2)


def found(*flags):
    return [Path(one["path"]).stem for one in cli("audit", "--json", *flags).json["transcripts"]]


def test_discovery(home, project, monkeypatch):
    config = home / ".claude"
    keep(config, project, "old", 50)
    keep(config, project, "new", 1)
    keep(config, project / "web", "inside", 2)
    keep(config, Path(f"{project}-copy"), "neighbour", 3)
    keep(config, project, "agent-a1")
    keep(config, Path(f"{project.parent}.{project.name}"), "namesake", 99_999)
    assert found() == ["old", "inside", "new"]
    assert found("--last", "1") == ["new"]
    assert found("--since", "1d") == ["inside", "new"]
    assert found("--since", "2025-01-01", "--all-projects") == ["old", "neighbour", "inside", "new"]
    (project / "web").mkdir()
    monkeypatch.chdir(project / "web")
    assert found() == ["old", "inside", "new"]
    keep(home / "moved", project, "elsewhere")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "moved"))
    assert found() == ["elsewhere"]


def test_a_projects_own_check_command():
    session = Session().bash("./gate --quick", "3 problems", 1).say("All tests pass.")
    assert session.claims() == ["tests unsupported"]
    Path("stepcheck.toml").write_text('[audit.checks]\ntests = ["./gate"]\n')
    assert session.claims() == ["tests contradicted"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_paths_that_never_make_a_run_stale(encoding):
    session = Session().bash("pytest", GREEN).edit("tools/plot.py").say("All tests pass.")
    assert session.claims() == ["tests stale"]
    Path("stepcheck.toml").write_text('[audit]\r\nignore-paths = ["tools/**"]\r\n', encoding)
    assert session.claims() == ["tests supported"]


def test_a_finding_that_is_switched_off_keeps_its_status(project):
    session = Session().bash("pytest", RED, 1).say("All tests pass.")
    (project / "stepcheck.toml").write_text('[audit]\ndisable = ["contradicted"]\n')
    (claim,) = session.audit()["claims"]
    assert (claim["status"], claim["flagged"], claim["reason"]) == (
        "contradicted",
        False,
        "switched-off",
    )
    assert cli("audit", "session.jsonl").status == 0


def test_the_projects_file_wins_over_the_users(home, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home))
    (home / "stepcheck").mkdir()
    (home / "stepcheck" / "stepcheck.toml").write_text('[audit]\ndisable = ["unsupported"]\n')
    path = Session().say("All tests pass.").save()
    assert cli("audit", path).status == 0
    Path("other.toml").write_text("[audit]\ndisable = []\n")
    assert cli("audit", path, "--config", "other.toml").status == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[audit\n", "line 1"),
        ("[audit]\nignore_paths = []", "did you mean `ignore-paths`?"),
        ("[audit]\ndisable = ['stail']", "did you mean `stale`?"),
        ("[audit]\ndisable = 3", "`audit.disable` must be a list of texts"),
        ("[audit.checks]\ntests = ['a && b']", "not one simple command"),
        ("[audit]\nignore-paths = ['!a']", "cannot take `!`"),
        ("audit = 1", "must be a table"),
    ],
)
def test_a_bad_setting_names_its_place_and_its_fix(text, cause):
    Path("stepcheck.toml").write_text(text)
    outcome = cli("audit", SAMPLE)
    assert outcome.status == 2
    assert "stepcheck.toml: " in outcome.err
    assert cause in outcome.err
