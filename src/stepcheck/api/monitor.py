"""The audit of a conversation that is still going on."""

from collections.abc import Mapping
from copy import deepcopy
from os import PathLike

from stepcheck.api.arguments import record_of, roles_of, rules_of
from stepcheck.api.results import Transcript, published
from stepcheck.audit.events import Reply
from stepcheck.audit.files import label
from stepcheck.audit.live import remarks, stops
from stepcheck.audit.live.watch import Watch
from stepcheck.audit.readers.format import Recording
from stepcheck.audit.readers.harness.tools import Role
from stepcheck.audit.readers.messages import format_named
from stepcheck.audit.readers.messages.conversation import Conversation
from stepcheck.audit.readers.messages.dialects import parse


class Monitor:
    """Follows one conversation, and words what the agent should be told. Not thread-safe.

    `tools` and `config` are those of `audit_messages`.
    """

    def __init__(
        self,
        *,
        tools: Mapping[str, Role] | None = None,
        config: str | PathLike[str] | None = None,
    ) -> None:
        self._conversation = Conversation(roles_of(tools))
        self._watch = Watch(rules_of(config))
        self._told = _Told()
        self._ticks_told = 0

    def feed(self, message: object) -> str | None:
        """Take the next message. For a tool's result, return any text to add below it.

        A tick is judged with the calls beside it, so of parallel calls the last result gets it.
        """
        record = record_of(message, self._conversation.position + 1)
        events = list(self._conversation.feed(record))
        self._watch.feed(events)
        has_result = any(isinstance(event, Reply) for event in events)
        if not has_result or parse(record).role == "assistant":  # a server's own tools
            return None
        steps, self._ticks_told = self._watch.ticks_after(self._ticks_told)
        return remarks.on_ticks(steps)

    def stop(self) -> str | None:
        """The agent has finished. Return any text to send it back with, as a user message.

        It is sent back at most once for a claim, and at most once for a prompt.
        """
        self._watch.feed(self._conversation.finish())
        return remarks.send_back(stops.to_send_back(self._watch, self._told))

    def transcript(self) -> Transcript:
        """The findings, were the conversation to end here. Asking changes nothing."""
        conversation, watch = deepcopy((self._conversation, self._watch))
        watch.feed(conversation.finish())
        found = watch.finish()
        label(found, Recording(()), format_named(conversation.dialect))
        return published(found)


class _Told:
    def __init__(self) -> None:
        self._keys: set[str] = set()

    def has(self, key: str) -> bool:
        return key in self._keys

    def claim(self, key: str) -> bool:
        is_new = key not in self._keys
        self._keys.add(key)
        return is_new
