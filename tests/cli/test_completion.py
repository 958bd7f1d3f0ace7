"""Help that teaches, and completion in real shells."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import need
from support import REPOSITORY, cli

from stepcheck.cli import main
from stepcheck.cli.catalogue import COMMANDS, SUBCOMMANDS

FLOW = REPOSITORY / "examples" / "flows" / "ship.yaml"
BASH = """
eval "$(stepcheck completion bash)"
COMP_LINE=$1 COMP_POINT=${#1} COMP_TYPE=9
function=$(complete -p stepcheck | sed 's/.*-F \\([^ ]*\\).*/\\1/')
$function stepcheck 2>/dev/null
printf '%s\\n' "${COMPREPLY[@]}"
"""
FISH = "stepcheck completion fish | source; complete --do-complete $argv[1] | cut -f 1"
SHELLS = {"bash": (BASH, "bash"), "fish": (FISH,)}


@pytest.mark.parametrize("name", [*COMMANDS, *SUBCOMMANDS])
def test_every_help_has_an_example_and_fits_a_terminal(name, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    with pytest.raises(SystemExit, match="0"):
        main(["help", *name.split()])
    text = capsys.readouterr().out
    assert f"  stepcheck {name}" in text.partition("examples:\n")[2]
    assert [line for line in text.splitlines() if len(line) > 80] == []


def test_the_bare_program_lists_every_command_and_where_to_start():
    outcome = cli()
    assert outcome == cli("--help") == cli("help")
    assert all(f"\n  {name} " in outcome.out for name in COMMANDS)
    assert "  stepcheck audit " in outcome.out.partition("start here:")[2]


@pytest.fixture
def offers(home, monkeypatch):
    need(os.name == "posix", "it needs a POSIX shell")
    program = home / "stepcheck"
    program.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m stepcheck "$@"\n')
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{home}{os.pathsep}{os.environ['PATH']}")

    def complete(line, shell="bash"):
        need(shutil.which(shell), f"{shell} is not installed")
        command = [shell, "-c", *SHELLS[shell], f"stepcheck {line}"]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
        return sorted(done.stdout.split())

    return complete


@pytest.mark.parametrize("shell", SHELLS)
def test_each_shell_completes_commands_and_ids(offers, shell):
    assert cli("run", FLOW, "--param", "version=$(touch made)").status == 3
    assert offers("do", shell) == ["do", "doctor", "done"]
    assert offers("answer ", shell) == ["q1"]
    assert not Path("made").exists()


def test_what_to_fail_on_is_completed(offers):
    assert offers("audit --fail-on sta") == ["stale"]


def test_zsh_completes_at_its_prompt(offers):
    from terminals import Terminal

    need(shutil.which("zsh"), "zsh is not installed")
    cli("run", FLOW, "--param", "version=1")
    zsh = Terminal("-f", program=["zsh"])
    zsh.type('autoload compinit; compinit -u; eval "$(stepcheck completion zsh)"\n')
    zsh.type("stepcheck ans\t\tyes\nexit\n")
    zsh.expect("recorded: question q1")
    zsh.close()


def test_each_kind_of_argument_gets_its_own_offers(offers):
    cli("run", FLOW, "--param", "version=1")
    cli("add", "Sort out the backups")
    assert offers("resume ") == ["r1"]
    assert offers("done ") == ["i1"]
    assert offers("show ") == ["i1", "r1"]
    assert offers("audit --f") == ["--fail-on", "--format"]
    assert offers("audit --format h") == ["html"]
    assert offers("audit app") == ["app.txt"]
    assert offers("install c") == ["claude-code", "codex", "copilot", "cursor"]
    assert offers("explain stal") == ["stale"]
    assert offers("flow check --st") == ["--strict"]


def test_completion_makes_no_ledger_and_survives_a_bad_one(offers):
    assert offers("resume ") == []
    assert cli("ledger", "path", "--json").json["exists"] is False
    Path("bad.sqlite").write_text("not a database")
    assert offers("resume --ledger bad.sqlite ") == []
