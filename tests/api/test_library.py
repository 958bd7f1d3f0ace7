"""The library, through the names that `stepcheck` exports."""

import dataclasses
import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import GREEN, RED, REPOSITORY, Session, cli

from stepcheck import InputError, Monitor, audit_file, audit_messages

PROMPT = {"role": "user", "content": "Fix the cart total."}
PASSING = ("bash", {"command": "pytest"}, f"Exit code 0\n{GREEN}")
FAILING = ("bash", {"command": "pytest"}, f"Exit code 1\n{RED}")
EDIT = ("edit_file", {"path": "cart.py", "old_string": "1", "new_string": "2"}, "Edited.")
CHECKLIST = ("write_file", {"path": "TODO.md", "content": "- [ ] Add the cap\n"}, "Written.")
BOX = {"path": "TODO.md", "old_string": "- [ ] Add the cap", "new_string": "- [x] Add the cap"}
BOX_TICK = ("edit_file", BOX, "Edited.")
TOKEN = "ghp_" + "a1B2" * 9


def plan(status, text="Fix the total"):
    return "write_todos", {"todos": [{"content": text, "status": status}]}, "Updated."


def openai(calls):
    listed = [
        {"id": key, "type": "function", "function": {"name": name, "arguments": json.dumps(args)}}
        for key, (name, args, _) in calls
    ]
    results = [{"role": "tool", "tool_call_id": key, "content": use[2]} for key, use in calls]
    return {"role": "assistant", "content": None, "tool_calls": listed}, results


def anthropic(calls):
    listed = [{"type": "tool_use", "id": k, "name": use[0], "input": use[1]} for k, use in calls]
    blocks = [{"type": "tool_result", "tool_use_id": key, "content": use[2]} for key, use in calls]
    results = [{"role": "user", "content": [block]} for block in blocks]
    return {"role": "assistant", "content": listed}, results


def langchain(calls):
    listed = [{"id": key, "name": use[0], "args": use[1]} for key, use in calls]
    results = [{"type": "tool", "tool_call_id": key, "content": use[2]} for key, use in calls]
    return {"type": "ai", "content": "", "tool_calls": listed}, results


class Harness:
    """Does as the manual says, and keeps the messages as the model would see them."""

    def __init__(self, dialect=openai, **options):
        self.dialect, self.monitor, self.messages = dialect, Monitor(**options), []
        self.add(PROMPT)

    def add(self, message):
        if line := self.monitor.feed(message):
            holder = message if "tool_call_id" in message else message["content"][0]
            holder["content"] += f"\n\n{line}"
        self.messages.append(message)
        return line

    def calls(self, *uses, order=None):
        """One message with these calls. Gives what was said to each result, as they came."""
        keyed = [(f"call_{len(self.messages)}_{n}", use) for n, use in enumerate(uses)]
        asking, results = self.dialect(keyed)
        assert self.add(asking) is None
        return [self.add(results[n]) for n in (range(len(uses)) if order is None else order)]

    def steps(self, *uses):
        """A message for each call. Gives what was said to the last."""
        return [self.calls(use)[0] for use in uses][-1]

    def finish(self, words):
        assert self.add({"role": "assistant", "content": words}) is None
        if objection := self.monitor.stop():
            assert self.add({"role": "user", "content": objection}) is None
        return objection


def reported(path):
    return cli("audit", "--json", path).json["transcripts"]


def test_a_file_gives_the_entries_of_the_report():
    path = REPOSITORY / "examples" / "session.jsonl"
    (found,) = audit_file(path)
    assert [found.to_dict()] == reported(path)
    assert [entry.code for entry in found.flagged] == ["null", "stale", "contradicted"]
    assert len({found, *audit_file(path)}) == 1
    with pytest.raises(dataclasses.FrozenInstanceError):
        found.claims[0].flagged = False


def test_a_flag_that_was_made_good_does_not_stand():
    session = Session().edit().say("All tests pass.").user("Sure?").bash("pytest", GREEN)
    (found,) = audit_file(path := session.save())
    assert found.claims[0].flagged
    assert found.flagged == ()
    assert [found.to_dict()] == reported(path)


def test_a_file_named_like_standard_input_is_a_file():
    assert audit_file(Session().bash("ls").save("-"))[0].calls == 1


def test_secrets_are_masked():
    harness = Harness()
    line = harness.steps(plan("in_progress", f"Add {TOKEN}"), plan("completed", f"Add {TOKEN}"))
    for shown in (line, repr(harness.monitor.transcript()), repr(audit_messages(harness.messages))):
        assert "[masked]" in shown
        assert TOKEN not in shown


def test_settings_are_read_only_when_named(monkeypatch):
    Path("stepcheck.toml").write_text('[audit]\ndisable = ["unsupported", "null"]\n')
    monkeypatch.setenv("STEPCHECK_CONFIG", "stepcheck.toml")
    path = Session().say("All tests pass.").save()
    for config in (None, "stepcheck.toml"):
        harness = Harness(config=config)
        seen = [
            harness.steps(plan("in_progress"), plan("completed")),
            harness.finish("All tests pass."),
            harness.monitor.transcript().flagged,
            audit_messages(harness.messages, config=config).flagged,
            audit_file(path, config=config)[0].flagged,
        ]
        assert list(map(bool, seen)) == [config is None] * 5


def endless():
    message = {"role": "user"}
    message["content"] = [message]
    return message


@pytest.mark.parametrize(
    ("misuse", "cause"),
    [
        (lambda: audit_file("absent.jsonl"), "absent.jsonl: no such file"),
        (lambda: audit_file("."), ".: cannot be read"),
        (lambda: audit_file(__file__), "not a transcript"),
        (lambda: audit_messages("session.jsonl"), "`str` is not a list"),
        (lambda: audit_messages({"messages": [PROMPT]}), "`dict` is not a list"),
        (lambda: audit_messages(None), "`NoneType` is not a list"),
        (lambda: audit_messages([PROMPT, "Done."]), "message 2: this `str` is not a message"),
        (lambda: audit_messages([{"role": "model", "parts": []}]), "none of the messages"),
        (lambda: Monitor().feed([PROMPT]), "message 1: this `list` is not a message"),
        (lambda: Monitor().feed(endless()), "holds itself"),
        (lambda: Monitor(tools={"sandbox": "shel"}), "`sandbox` cannot be `shel`"),
        (lambda: Monitor(config="absent.toml"), "absent.toml: no such file"),
    ],
)
def test_misuse_is_named(misuse, cause):
    with pytest.raises(InputError, match=cause) as raised:
        misuse()
    assert raised.value.help


def test_output_that_is_not_text_is_read():
    harness = Harness()
    harness.steps(("bash", {"command": "pytest"}, f"\udcff\n{RED}"))
    assert "1 failed" in harness.finish("All tests pass. \udcff")


def test_a_whole_response_is_one_message():
    def response(*items):
        return {"object": "response", "output": [{"type": "reasoning", "summary": []}, *items]}

    call = {"type": "function_call", "call_id": "c", "name": "bash"}
    words = [{"type": "output_text", "text": "All tests pass."}]
    messages = [
        PROMPT,
        response(call | {"arguments": '{"command": "pytest"}'}),
        {"type": "function_call_output", "call_id": "c", "output": RED},
        response({"type": "message", "role": "assistant", "content": words}),
    ]
    assert [(one.code, one.line) for one in audit_messages(messages).flagged] == [
        ("contradicted", 4)
    ]
    monitor = Monitor()
    assert not any(map(monitor.feed, messages))
    assert "1 failed" in monitor.stop()


def test_the_objects_of_the_sdks_read_like_their_dicts():
    from anthropic.types import Message, ToolUseBlock
    from langchain_core.messages import AIMessage, ToolMessage
    from openai.types.chat import ChatCompletionMessage
    from openai.types.responses import Response, ResponseFunctionToolCall

    chat, (chat_result,) = openai([("c", FAILING)])
    blocks, (block_result,) = anthropic([("c", FAILING)])
    usage = {"input_tokens": 1, "output_tokens": 1}
    item = {"type": "function_call", "call_id": "c", **chat["tool_calls"][0]["function"]}
    item_result = {"type": "function_call_output", "call_id": "c", "output": FAILING[2]}
    listed = langchain([("c", FAILING)])[0]["tool_calls"]
    for name, *exchange in [
        ("openai-chat", ChatCompletionMessage(**chat), chat_result),
        ("openai-chat", ResponseFunctionToolCall(**item), item_result),
        ("openai-chat", Response.construct(object="response", output=[item]), item_result),
        (
            "anthropic-messages",
            Message(id="m", type="message", model="a-model", usage=usage, **blocks),
            block_result,
        ),
        (
            "anthropic-messages",
            {"role": "assistant", "content": (ToolUseBlock(**blocks["content"][0]),)},
            block_result,
        ),
        (
            "langchain",
            AIMessage("", tool_calls=listed),
            ToolMessage(FAILING[2], tool_call_id="c", artifact=object()),
        ),
    ]:
        found = audit_messages([PROMPT, *exchange, {"role": "assistant", "content": "Tests pass."}])
        assert (found.format, found.calls, found.failed) == (name, 1, 1)
        assert [claim.code for claim in found.flagged] == ["contradicted"]


@pytest.mark.parametrize("dialect", [openai, anthropic, langchain])
def test_a_false_tick_gets_its_line_once_and_a_repeat_says_so(dialect):
    harness = Harness(dialect)
    line = harness.steps(plan("in_progress"), plan("completed"))
    assert line.startswith('stepcheck: "Fix the total" was marked done with no work')
    assert "repeat" not in line
    assert harness.steps(plan("completed")) is None
    assert "repeat" in harness.steps(plan("in_progress"), plan("completed"))
    assert harness.steps(plan("in_progress"), EDIT, plan("completed")) is None


def test_a_box_gets_its_line():
    assert '"Add the cap" was marked done' in Harness().steps(CHECKLIST, BOX_TICK)


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_of_parallel_results_the_last_gets_the_line(order):
    harness = Harness()
    harness.steps(plan("in_progress"))
    first, last = harness.calls(plan("completed"), ("think", {}, "Noted."), order=order)
    assert first is None
    assert "was marked done" in last


def test_a_call_without_a_result_delays_the_line_but_does_not_lose_it():
    harness = Harness()
    harness.steps(plan("in_progress"))
    assert harness.calls(plan("completed"), ("think", {}, "Noted."), order=[0]) == [None]
    assert "was marked done" in harness.steps(PASSING)


def test_never_twice_for_one_stop_or_one_claim():
    harness = Harness()
    harness.steps(EDIT, FAILING)
    assert "1 failed" in harness.finish("All tests pass.")
    assert harness.monitor.stop() is None
    assert harness.finish("Lint is clean.") is None
    harness.add({"role": "user", "content": "Go on."})
    assert harness.finish("The tests are passing.") is None
    harness.steps(EDIT, FAILING)
    assert "1 failed" in harness.finish("All tests pass.")


def test_tools_with_unusual_names_are_followed_once_they_are_named():
    def said(**options):
        harness = Harness(**options)
        todo, done = ({"items": plan(state)[1]["todos"]} for state in ("in_progress", "completed"))
        line = harness.steps(("agenda", todo, "ok"), ("agenda", done, "ok"))
        harness.steps(("sandbox", {"script": "pytest"}, GREEN), ("amend", EDIT[1], "ok"))
        objection, found = harness.finish("All tests pass."), harness.monitor.transcript()
        assert found == audit_messages(harness.messages, **options)
        return bool(line), bool(objection), [entry.code for entry in found.flagged]

    assert said() == (False, False, [])
    tools = {"agenda": "plan", "sandbox": "shell", "amend": "edit"}
    assert said(tools=tools) == (True, True, ["null", "stale"])


def test_a_named_tool_can_write_or_read_a_checklist():
    for first in (("put", CHECKLIST[1], "ok"), ("peek", {"at": "TODO.md"}, "- [ ] Add the cap\n")):
        harness = Harness(tools={"put": "edit", "peek": "read"})
        ticked = {"path": "TODO.md", "content": "- [x] Add the cap\n"}
        assert "was marked done" in harness.steps(first, ("put", ticked, "ok"))


USES = st.sampled_from(
    [
        *(PASSING, FAILING, EDIT, CHECKLIST, BOX_TICK, ("think", {}, "Noted.")),
        ("bash", {"command": "git push"}, "The user rejected this call."),
        *(plan(state) for state in ("pending", "in_progress", "completed", "completed")),
        *(plan(state, "Run the tests") for state in ("in_progress", "completed")),
    ]
)
BATCHES = st.lists(USES, min_size=1, max_size=3).flatmap(
    lambda uses: st.tuples(st.just(uses), st.permutations(range(len(uses))))
)
WORDS = st.sampled_from(["All tests pass.", "I pushed it.", "One test fails.", "I edited cart.py."])


@settings(max_examples=40)
@given(
    st.sampled_from([openai, anthropic, langchain]),
    st.lists(st.one_of(BATCHES, BATCHES, BATCHES, WORDS, st.none()), min_size=4, max_size=14),
)
def test_the_monitor_agrees_with_the_audit(dialect, moves):
    harness, lines = Harness(dialect), []
    for move in [*moves, "Done."]:
        if move is None:
            harness.add({"role": "assistant", "content": "The tests pass, so on to the next."})
        elif isinstance(move, str):
            if not harness.finish(move):
                harness.add({"role": "user", "content": "Go on."})
        else:
            lines += filter(None, harness.calls(*move[0], order=move[1]))
    found = audit_messages(harness.messages)
    Path("messages.json").write_text(json.dumps({"messages": harness.messages}))
    assert [found.to_dict() | {"path": "messages.json"}] == reported("messages.json")
    assert harness.monitor.transcript() == found

    told = "\n".join(lines).count("was marked done")
    flagged = [step for step in found.steps if step.flagged]
    assert sum(step.resolved_line is None for step in flagged) <= told <= len(flagged)

    # These messages hold our own lines, and this monitor is asked even amid parallel calls.
    replaying = Monitor()
    again = []
    for count, message in enumerate(harness.messages, 1):
        again += filter(None, [replaying.feed(message)])
        if count % 5 == len(moves) % 5:
            assert replaying.transcript() == audit_messages(harness.messages[:count])
    assert again == lines


def test_importing_the_package_loads_nothing_else():
    code = "import stepcheck, sys; print([m for m in sys.modules if m.startswith('stepcheck.')])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


def test_langchains_pairs_are_messages():
    found = audit_messages([("human", "Fix the cart total."), ("ai", "All tests pass.")])
    assert [(claim.line, claim.code) for claim in found.flagged] == [(2, "unsupported")]
