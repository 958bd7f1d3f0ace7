"""stepcheck in a plain tool loop. `python examples/tool_loop.py` runs it with a scripted model."""

import json

from stepcheck import Monitor


def run(model, tools, prompt):
    """`model(messages)` gives the next assistant message, in OpenAI's chat form."""
    monitor, messages = Monitor(), []

    def add(message):
        if line := monitor.feed(message):  # only ever for a tool's result
            message["content"] += f"\n\n{line}"
        messages.append(message)

    add({"role": "user", "content": prompt})
    while True:
        add(reply := model(messages))
        for call in reply.get("tool_calls") or ():
            tool, arguments = tools[call["function"]["name"]], call["function"]["arguments"]
            output = tool(**json.loads(arguments))
            add({"role": "tool", "tool_call_id": call["id"], "content": output})
        if not reply.get("tool_calls"):
            if not (objection := monitor.stop()):
                return messages
            add({"role": "user", "content": objection})


# The rest stands in for your model and your tools.

TOOLS = {
    "bash": lambda command: "Exit code 1\n1 failed, 11 passed in 0.31s",
    "write_todos": lambda todos: "Updated.",
}


def scripted(*replies):
    """A reply is words, or a tool's name with its arguments."""
    script = enumerate(replies)

    def model(messages):
        number, reply = next(script)
        if isinstance(reply, str):
            return {"role": "assistant", "content": reply}
        function = {"name": reply[0], "arguments": json.dumps(reply[1])}
        call = {"id": f"call_{number}", "type": "function", "function": function}
        return {"role": "assistant", "content": "", "tool_calls": [call]}

    return model


if __name__ == "__main__":
    hasty = scripted(
        ("write_todos", {"todos": [{"content": "Fix the total", "status": "in_progress"}]}),
        ("write_todos", {"todos": [{"content": "Fix the total", "status": "completed"}]}),
        ("bash", {"command": "pytest -q"}),
        "All tests pass.",
        "I was wrong: one test still fails.",
    )
    for message in run(hasty, TOOLS, "Fix the cart total."):
        print(f"{message['role']}: {message['content'] or '(calls a tool)'}")
