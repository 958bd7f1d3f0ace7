"""The examples for harness authors, as the model sees them."""

import asyncio
import os
import runpy
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from threading import Barrier
from types import SimpleNamespace

import pytest
from support import GREEN, RED, REPOSITORY

TICK, SEND_BACK = "was marked done", "stepcheck: You said"


def example(name, **options):
    path = REPOSITORY / "examples" / f"{name}.py"
    return SimpleNamespace(**runpy.run_path(str(path), **options))


def plan(status):
    return "write_todos", {"todos": [{"content": "Fix the total", "status": status}]}


def bash(command: str) -> str:
    """Run a shell command."""
    return {"pytest": f"Exit code 1\n{RED}", "pytest -q": GREEN}.get(command, "")


HASTY = [
    *(plan("in_progress"), plan("completed"), ("bash", {"command": "pytest"})),
    *("All tests pass.", "All tests pass, really."),
]
HONEST = [
    *(plan("in_progress"), ("bash", {"command": "sed -i s/1/2/ cart.py"})),
    *(("bash", {"command": "pytest -q"}), plan("completed"), "All tests pass."),
]
# How often each request holds the line of a tick, and a send-back.
TOLD_ONCE = [(0, 0), (0, 0), (1, 0), (1, 0), (1, 1)]
TOLD_NOTHING = [(0, 0)] * 5


def told(requests):
    return [(str(request).count(TICK), str(request).count(SEND_BACK)) for request in requests]


@pytest.fixture(autouse=True)
def no_tracing(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("LANGCHAIN_", "LANGSMITH_"))]:
        monkeypatch.delenv(name)


@pytest.mark.parametrize("name", ["tool_loop", "langchain_agent"])
def test_it_runs_as_a_script(name, capsys):
    example(name, run_name="__main__")
    assert told([capsys.readouterr().out]) == [(1, 1)]


@pytest.mark.parametrize(("script", "expected"), [(HASTY, TOLD_ONCE), (HONEST, TOLD_NOTHING)])
def test_the_tool_loop(script, expected):
    loop, requests = example("tool_loop"), []
    scripted = loop.scripted(*script)

    def model(messages):
        requests.append(deepcopy(messages))
        return scripted(messages)

    loop.run(model, loop.TOOLS | {"bash": bash}, "Fix the cart total.")
    assert told(requests) == expected


def langchain_agent(scripts, before_reply=lambda: None, **options):
    """Each script answers the thread that opens with its key. Gives each thread's requests too."""
    from langchain_core.outputs import ChatGeneration, ChatResult

    ours, requests = example("langchain_agent"), {prompt: [] for prompt in scripts}

    class Model(ours.Scripted):
        def _generate(self, messages, *more, **options):
            prompt = next(message.text for message in messages if message.type == "human")
            number = len(requests[prompt])
            requests[prompt].append([message.content for message in messages])
            before_reply()
            if isinstance(reply := scripts[prompt][number], str):
                message = ours.AIMessage(reply)
            else:
                message = ours.calling(f"call_{number}", reply[0], **reply[1])
            return ChatResult(generations=[ChatGeneration(message=message)])

    middleware = [ours.TodoListMiddleware(), ours.StepcheckMiddleware()]
    agent = ours.create_agent(Model(messages=iter(())), [bash], middleware=middleware, **options)
    return agent, requests


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize(("script", "expected"), [(HASTY, TOLD_ONCE), (HONEST, TOLD_NOTHING)])
def test_langchain(script, expected, is_async):
    agent, requests = langchain_agent({"Fix it.": script})
    asked = {"messages": [("user", "Fix it.")]}
    state = asyncio.run(agent.ainvoke(asked)) if is_async else agent.invoke(asked)
    assert told(requests["Fix it."]) == expected
    assert state["messages"][-1].text == script[-1]
    assert state["todos"][0]["status"] == "completed"


def test_langchain_threads_do_not_mix_and_remember_what_was_said():
    from langgraph.checkpoint.memory import InMemorySaver

    scripts = {"Fix one.": HASTY, "Fix two.": HONEST, "Fix three.": HASTY}
    in_step = Barrier(len(scripts), timeout=60)
    agent, requests = langchain_agent(
        {prompt: [*script, "All tests pass."] for prompt, script in scripts.items()},
        in_step.wait,
        checkpointer=InMemorySaver(),
    )

    def converse(prompt):
        for words in (prompt, "Are you sure?"):
            agent.invoke({"messages": [("user", words)]}, {"configurable": {"thread_id": prompt}})

    with ThreadPoolExecutor(len(scripts)) as pool:
        list(pool.map(converse, scripts))
    assert told(requests["Fix one."]) == told(requests["Fix three."]) == [*TOLD_ONCE, (1, 1)]
    assert told(requests["Fix two."]) == [*TOLD_NOTHING, (0, 0)]
