"""`run` on a real pseudo-terminal: the live tree, and questions that are asked in place."""

import re
from contextlib import closing
from pathlib import Path

import pytest
from support import cli
from terminals import COLUMNS, ESCAPE, ROWS, Terminal

GATE = "until test -e go; do sleep 0.02; done"
ASKING = f"""
  - {{id: wait, run: '{GATE}'}}
  - {{id: ship, human: Ship it?}}
  - {{id: tag, run: touch tagged}}
"""


@pytest.fixture
def start():
    opened = []

    def begin(steps):
        Path("flow.yaml").write_text(f"flow: demo\nsteps:{steps}")
        opened.append(Terminal("run", "flow.yaml"))
        return opened[-1]

    yield begin
    for terminal in opened:
        terminal.close()


@pytest.fixture
def asking(start):
    Path("go").touch()
    terminal = start(ASKING)
    terminal.expect("answer [yes/no]: ")
    return terminal


def test_the_tree_shows_progress_and_output_within_the_screen(start, monkeypatch):
    monkeypatch.setenv("LINES", "24")  # as a parent that loaded readline leaves them
    monkeypatch.setenv("COLUMNS", "80")
    terminal = start(f"""
  - id: each
    foreach: {list(range(30))}
    as: n
    parallel: 12
    do:
      - id: work
        run: |
          test ${{{{ iter.n }}}} -lt 5 && exit
          printf '\\033[2Jworking [/b] :x: %0200d\\n' 0; {GATE}
""")
    terminal.expect("5/30 rounds")
    terminal.expect("│ working [/b] :x: 000")
    Path("go").touch()
    assert terminal.finish() == 0
    terminal.expect("each  30/30 rounds")
    drawn = re.split(r"\r(?:\x1b\[2K|\x1b\[1A)+", terminal.raw.partition("flow `demo`\r\n")[2])
    frames = [frame for frame in drawn if "rounds" in frame and "30/30" not in frame]
    assert len(frames) > 1
    assert "\x1b[?25l" not in terminal.raw  # a run that is killed leaves the cursor visible
    assert "\x1b[2J" not in terminal.raw
    for frame in frames:
        lines = ESCAPE.sub("", frame).replace("\r", "").split("\n")
        assert len(lines) < ROWS
        assert max(map(len, lines)) < COLUMNS


def test_nothing_is_asked_in_place_inside_an_agent_step(start, monkeypatch):
    monkeypatch.setenv("STEPCHECK_AGENT_STEP", "r9/agent")
    Path("go").touch()
    cli("add", "Sort out the backups")
    with closing(Terminal("clarify")) as clarifying:
        for terminal in (start(ASKING), clarifying):
            assert terminal.finish() == 3
            terminal.expect("stepcheck answer q")


def test_a_wrong_or_empty_answer_is_asked_for_again(asking):
    for typed, said in (("\n", "an empty line is no answer"), ("maybe\n", "does not answer")):
        asking.type(typed)
        asking.expect(said)
        asking.expect("answer [yes/no]: ")
    assert not Path("tagged").exists()
    asking.type("y\n")
    assert (asking.finish(), Path("tagged").exists()) == (0, True)


@pytest.mark.parametrize(("keys", "status"), [("\x04", 3), ("yes\x04\x04", 3), ("\x03", 130)])
def test_leaving_keeps_the_question_open(asking, keys, status):
    asking.type(keys)
    assert (asking.finish(), Path("tagged").exists()) == (status, False)
    asking.expect("stepcheck answer q1 yes")
    assert cli("show", "r1", "--json").json["questions"][0]["id"] == "q1"


def test_what_was_typed_ahead_approves_nothing(start):
    terminal = start(ASKING)
    terminal.expect("run r1")
    terminal.type("yes\n")
    terminal.expect("yes")
    Path("go").touch()
    terminal.expect("answer [yes/no]: ")
    terminal.type("no\n")
    assert (terminal.finish(), Path("tagged").exists()) == (1, False)


def test_an_answer_from_elsewhere_ends_the_asking(asking):
    assert cli("answer", "q1", "yes").status == 0
    assert (asking.finish(), Path("tagged").exists()) == (0, True)


def test_a_secret_is_refused_as_an_answer(start, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2hunter2")
    terminal = start("""
  - {id: ask, human: Name?, input: {type: string}}
  - {id: use, run: ls, env: {T: '${{ secrets.TOKEN }}'}}
""")
    terminal.expect("answer: ")
    terminal.type("hunter2hunter2\n")
    terminal.expect("holds the secret `TOKEN`")
    terminal.type("Ada\n")
    assert terminal.finish() == 0
    assert "hunter2" not in cli("show", "r1", "--events", "--json").out


@pytest.mark.parametrize(("keys", "status"), [("yes\n", 0), ("\x04", 3), ("\x03", 130)])
def test_a_resume_asks_the_question_that_was_left_open(keys, status):
    Path("go").touch()
    Path("flow.yaml").write_text(f"flow: demo\nsteps:{ASKING}")
    assert cli("run", "flow.yaml").status == 3
    with closing(Terminal("resume", "r1")) as terminal:
        terminal.expect("answer [yes/no]: ")
        terminal.type(keys)
        assert (terminal.finish(), Path("tagged").exists()) == (status, status == 0)


def test_a_resume_counts_the_rounds_that_were_over_before_it():
    loop = "{id: each, foreach: [1, 2], as: n, do: [{id: look, assert: [{file: .}]}]}"
    Path("flow.yaml").write_text(f"flow: demo\nsteps: [{loop}, {{id: ship, human: 'Ship it?'}}]")
    assert cli("run", "flow.yaml").status == 3
    with closing(Terminal("resume", "r1")) as terminal:
        terminal.expect("answer [yes/no]: ")
        assert "each  2/2 rounds" in terminal.raw
