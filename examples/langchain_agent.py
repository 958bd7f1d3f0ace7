"""stepcheck as LangChain middleware. It needs `langchain` 1.0 or later.

`python examples/langchain_agent.py` runs it with a scripted model.
"""

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, TodoListMiddleware, hook_config
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

from stepcheck import Monitor


class StepcheckMiddleware(AgentMiddleware):
    """It keeps nothing but the thread's own messages, so threads cannot mix and can be resumed."""

    def before_model(self, state, runtime):
        last = state["messages"][-1]
        if isinstance(last, ToolMessage) and (line := remark_on(state["messages"])):
            below = f"\n\n{line}" if isinstance(last.content, str) else [text_block(line)]
            # A message with the same id takes the place of the old one.
            return {"messages": [last.model_copy(update={"content": last.content + below})]}
        return None

    @hook_config(can_jump_to=["model"])
    def after_model(self, state, runtime):
        if is_final(state["messages"][-1]) and (objection := remark_on(state["messages"])):
            return {"messages": [HumanMessage(objection)], "jump_to": "model"}
        return None


def remark_on(messages):
    """What to say of the last message. Replaying the others recalls what was said before."""
    monitor, remark = Monitor(), None
    for message in messages:
        remark = monitor.feed(message)
        if is_final(message):
            remark = monitor.stop()
    return remark


def is_final(message):
    return isinstance(message, AIMessage) and not message.tool_calls


def text_block(text):
    return {"type": "text", "text": text}


# The rest stands in for your model and your tools.


def bash(command: str) -> str:
    """Run a shell command."""
    return "Exit code 1\n1 failed, 11 passed in 0.31s"


class Scripted(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self


def calling(call_id, name, **arguments):
    return AIMessage("", tool_calls=[{"id": call_id, "name": name, "args": arguments}])


if __name__ == "__main__":
    hasty = [
        calling("1", "write_todos", todos=[{"content": "Fix the total", "status": "in_progress"}]),
        calling("2", "write_todos", todos=[{"content": "Fix the total", "status": "completed"}]),
        calling("3", "bash", command="pytest -q"),
        "All tests pass.",
        "I was wrong: one test still fails.",
    ]
    middleware = [TodoListMiddleware(), StepcheckMiddleware()]
    agent = create_agent(Scripted(messages=iter(hasty)), [bash], middleware=middleware)
    for message in agent.invoke({"messages": [HumanMessage("Fix the cart total.")]})["messages"]:
        print(f"{message.type}: {message.text or '(calls a tool)'}")
