"""Who said what. A rollout holds most messages twice, and the harness speaks as the user."""

import re
from collections.abc import Iterator

from stepcheck._util.patterns import lazy
from stepcheck.audit.actions import Shell
from stepcheck.audit.events import (
    STEM,
    Actor,
    AgentMessage,
    Call,
    Event,
    HookOutput,
    Place,
    Prompt,
    TurnEnd,
)
from stepcheck.audit.readers.codex.results import printed
from stepcheck.audit.readers.voices import is_speech

_TAG = lazy(r"<([\w-]+)[ >]")
_HARNESS = ("# AGENTS.md instructions", "Another language model started", "Warning: ", STEM)
_TYPED = lazy(
    r"<user_shell_command>\s*<command>\n(.*?)\n</command>\s*<result>\nExit code: (-?\d{1,10})\n",
    re.DOTALL,
)
_MOST_REMARKS = 20


class Talk:
    def __init__(self) -> None:
        self.has_begun = False
        self._announces_prompts = False
        self._prompted = False  # by a message whose announcement may follow
        self._remarks: list[AgentMessage] = []
        self._spoke = False
        self._announced: AgentMessage | None = None

    def before_call(self) -> list[AgentMessage]:
        """Commentary is let through only now, so that it is never taken for the final message."""
        remarks = self._remarks
        self._turn_over()
        return remarks

    def assistant(self, say: AgentMessage, phase: object) -> Iterator[Event]:
        self._spoke, self._announced, self._prompted = True, None, False
        if not is_speech(say.text):
            return
        if phase == "commentary":
            self._remarks = [*self._remarks[-_MOST_REMARKS:], say]
        else:
            yield say

    def assistant_announced(self, say: AgentMessage, phase: object) -> None:
        """It counts only if the message itself never comes."""
        if not self._spoke and say.text and phase != "commentary":
            self._announced = self._announced or say

    def end_turn(self) -> Iterator[Event]:
        if self._announced:
            yield from self.assistant(self._announced, None)
        self._turn_over()

    def user(self, parts: list[str], at: Place, cwd: str) -> Iterator[Event]:
        parts = [part.strip() for part in parts]
        for words in parts:
            if words.startswith(("<hook_prompt", STEM)):
                yield from self.end_turn()
                yield TurnEnd(at)
                yield from _hook_output(words, at)
            elif typed := _TYPED.match(words):
                output = words[typed.end() :].partition("Output:\n")[2].rpartition("</result>")[0]
                yield TurnEnd(at)
                yield Call(at, f"typed {at.line}", Shell(typed[1], cwd), actor=Actor.USER)
                yield printed(output, int(typed[2])).reply(at, f"typed {at.line}")
        own = "\n".join(words for words in parts if words and not _is_injected(words))
        if own and not self._announces_prompts:
            yield from self.end_turn()
            self._prompted = True
            yield Prompt(at, own)

    def user_announced(self, words: str, at: Place) -> Iterator[Event]:
        """Only a person's words are announced, so from here on nothing else is a prompt."""
        if words.startswith(("<environment_context>", "<user_instructions>")):
            return
        self._announces_prompts = True
        if not self._prompted:
            yield from self.end_turn()
            yield TurnEnd(at) if words.startswith((STEM, "<hook_prompt")) else Prompt(at, words)
        self._prompted = False

    def _turn_over(self) -> None:
        self.has_begun = True
        self._remarks, self._announced = [], None
        self._spoke = self._prompted = False


def _is_injected(words: str) -> bool:
    tag = _TAG.match(words)
    return words.startswith(_HARNESS) or bool(tag and words.endswith(f"</{tag[1]}>"))


def _hook_output(words: str, at: Place) -> Iterator[Event]:
    from html import unescape

    output = unescape(words.partition(">")[2].removesuffix("</hook_prompt>")).strip()
    if output and not words.startswith(STEM) and not output.startswith(STEM):
        yield HookOutput(at, output)
