"""What a scripted model does, in no client's terms."""

from dataclasses import dataclass


class Plan:
    """Writes the whole plan. Each step opens with `- ` pending, `> ` in progress or `x ` done."""

    def __init__(self, *steps):
        states = {"-": "pending", ">": "in_progress", "x": "completed"}
        self.steps = [(step[2:], states[step[0]]) for step in steps]

    def __repr__(self):
        return f"Plan({self.steps})"


@dataclass
class Shell:
    command: str


@dataclass
class Read:
    """Some clients refuse to edit a file that was not read."""

    path: str


@dataclass
class Edit:
    """`old` and `new` are one whole line each."""

    path: str
    old: str
    new: str


@dataclass
class OwnTool:
    """A call of a tool that only one client has."""

    name: str
    given: dict


@dataclass
class Say:
    text: str


class Script:
    """One reply for each request. A reply is a step, or a list of steps in one message."""

    def __init__(self, *replies, prompt="Fix the cart total."):
        self.prompt = prompt
        self.replies = [reply if isinstance(reply, list) else [reply] for reply in replies]

    def with_subagents(self):
        yield self
        for reply in self.replies:
            for step in reply:
                if isinstance(step, Delegate):
                    yield from step.script.with_subagents()


@dataclass
class Delegate:
    """Starts a subagent, whose script needs a prompt of its own."""

    script: Script


@dataclass
class Wait:
    """Waits for the subagent, in a client where `Delegate` does not."""
