"""Follows a Codex rollout line by line: who speaks, and which turns were taken back."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from stepcheck._util.patterns import lazy
from stepcheck.audit.events import (
    STEM,
    Actor,
    AgentMessage,
    Call,
    Event,
    Gap,
    HookOutput,
    Place,
    Prompt,
    Session,
    Shell,
    TurnEnd,
)
from stepcheck.audit.readers.attribution import MISSING_SUBAGENT, is_speech
from stepcheck.audit.readers.codex import tools
from stepcheck.audit.readers.codex.calls import Calls, Subagents
from stepcheck.audit.readers.codex.places import cwd_in
from stepcheck.audit.readers.codex.tools import printed
from stepcheck.audit.readers.fields import Json, joined, mapping, number, text
from stepcheck.audit.readers.jsonl import (
    LineReader,
    json_in,
    partial_decoder,
    partial_shape,
    unknown,
)
from stepcheck.audit.readers.lookahead import lines_ahead, record_on
from stepcheck.errors import InputError

_TAG = lazy(r"<([\w-]+)[ >]")
_HARNESS = ("# AGENTS.md instructions", "Another language model started", "Warning: ", STEM)
_TYPED = lazy(
    r"<user_shell_command>\s*<command>\n(.*?)\n</command>\s*<result>\nExit code: (-?\d{1,10})\n",
    re.DOTALL,
)
_MOST_REMARKS = 20


class _Speakers:
    """Tells who said what. Most messages are written twice, and the harness writes as the user."""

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


def _is_from_an_agent(words: str) -> bool:
    """Whether a message is another agent's. Some releases store those as the agent's own."""
    if words.startswith('{"author"'):
        return "recipient" in json_in(words)
    return words.startswith("<subagent_notification>")


def _hook_output(words: str, at: Place) -> Iterator[Event]:
    from html import unescape

    output = unescape(words.partition(">")[2].removesuffix("</hook_prompt>")).strip()
    if output and not words.startswith(STEM) and not output.startswith(STEM):
        yield HookOutput(at, output)


_LONGEST_ROW = 400  # bytes; a rollback holds only a number


def _rolled_back_turns(
    path: Path | None, read: Callable[[Iterable[bytes]], Iterator[Event]]
) -> list[range]:
    """The lines of the turns that were taken back. `read` gives the file's events."""
    rollbacks = list(_rollbacks(path))
    if not rollbacks:
        return []
    marks: list[tuple[int, int]] = list(rollbacks)
    with suppress(InputError):
        events = read(line for _, line in islice(lines_ahead(path), rollbacks[-1][0]))
        marks += ((event.at.line, 0) for event in events if isinstance(event, Prompt))
    starts: list[int] = []
    stretches: list[range] = []
    for line, turns in sorted(marks):
        if not turns:
            starts.append(line)
        elif undone := starts[-turns:]:
            del starts[-turns:]
            while stretches and stretches[-1].start > undone[0]:  # an earlier rollback, within it
                stretches.pop()
            stretches.append(range(undone[0], line))
    return stretches


def _without_words_in(stretches: list[range], events: Iterable[Event]) -> Iterator[Event]:
    """Work in them still happened, but what was said there is no claim."""
    ahead = stretches[::-1]
    for event in events:
        if isinstance(event, AgentMessage):
            while ahead and event.at.line >= ahead[-1].stop:
                ahead.pop()
            if ahead and event.at.line in ahead[-1]:
                continue
        yield event


def _rollbacks(path: Path | None) -> Iterator[tuple[int, int]]:
    """Each one's line, and how many turns it takes back."""
    for at, line in lines_ahead(path):
        if len(line) < _LONGEST_ROW and b'"thread_rolled_back"' in line:
            turns = number(mapping(record_on(line).get("payload")).get("num_turns")) or 0
            if turns > 0:
                yield at, turns


_FIELDS = (
    "type id timestamp role content phase name namespace call_id arguments input action output "
    "status instructions"
)
_PAYLOAD_FIELDS = (
    f"{_FIELDS} cwd model source forked_from_id history_base subagent_history_start_ordinal "
    "message last_agent_message item command process_id aggregated_output exit_code stdout stderr "
    "success changes invocation result agent_thread_id new_thread_id"
)
_CALLS = frozenset(
    "function_call custom_tool_call local_shell_call web_search_call image_generation_call "
    "tool_search_call".split()
)
_OUTPUTS = frozenset(
    "function_call_output custom_tool_call_output local_shell_call_output "
    "tool_search_output".split()
)
_PASSED_OVER = frozenset(
    "compacted world_state token_usage_record inter_agent_communication_metadata state "
    "reasoning additional_tools ghost_snapshot compaction compaction_summary context_compaction "
    "compaction_trigger guardian_warning "
    "token_count agent_reasoning agent_reasoning_raw_content context_compacted error warning "
    "thread_settings_applied thread_goal_updated thread_name_updated guardian_assessment "
    "web_search_end image_generation_end view_image_tool_call exec_command_begin "
    "patch_apply_begin mcp_tool_call_begin dynamic_tool_call_request dynamic_tool_call_response "
    "collab_waiting_end collab_close_end collab_resume_end collab_agent_interaction_end "
    "entered_review_mode item_started plan_update turn_diff Reasoning Plan WebSearch ImageView "
    "ImageGeneration ContextCompaction HookPrompt CollabAgentToolCall DynamicToolCall Extension "
    "EnteredReviewMode Sleep task_started turn_started".split()
)
_SUBAGENT_TOOLS = ("spawn_agent", "wait_agent", "wait", "close_agent", "spawn_agents_on_csv")


def is_early_header(record: Json) -> bool:
    """The earliest releases wrote the session's facts, and then each payload, bare."""
    return "type" not in record and {"id", "timestamp", "instructions"} <= record.keys()


class Reader(LineReader[Json]):
    """Turns the rows of a rollout into events.

    With `script_plans` off, `update_plan` in a script gives neither a call nor a plan change.

    That is for a caller who learns of those calls first-hand, as a hook does.
    """

    decoder = partial_decoder(
        f"{_FIELDS} ordinal record_type", payload=partial_shape(_PAYLOAD_FIELDS)
    )

    def __init__(self, path: Path | None = None, *, script_plans: bool = True) -> None:
        super().__init__()
        self._path, self._script_plans = path, script_plans
        self._thread: str | None = None
        self._is_fork = False
        self._has_no_parent = True  # so any other agent that writes to it is its subagent
        self._own_from = 0  # the rows before it were copied from the parent
        self._inherited: frozenset[str] = frozenset()  # the same, as ids of calls
        self._model = self._stamp = ""
        self._calls = Calls(script_plans=script_plans)
        self._talk = _Speakers()
        self._subagents = Subagents(path)

    def _for_subagent(self, subagents: Subagents) -> "Reader":
        reader = Reader(script_plans=False)
        reader._subagents, reader._inherited = subagents, frozenset(self._calls.known)
        return reader

    def matters(self, record: Json) -> bool:
        return record.get("type") in ("response_item", "event_msg")

    def has_rewinds(self) -> bool:
        return any(_rollbacks(self._path))

    def read_all(self, lines: Iterable[bytes]) -> Iterator[Event]:
        stretches, events = _rolled_back_turns(self._path, Reader().read), super().read_all(lines)
        return _without_words_in(stretches, events) if stretches else events

    def finish(self) -> Iterator[Event]:
        yield from self._end_turn(Place(self.line))

    def read_row(self, row: Json, at: Place) -> Iterable[Event]:
        kind, payload = text(row, "type", "record_type"), row.get("payload", row)
        if kind == "session_meta" or ("type" not in row and is_early_header(row)):
            return self._session(payload, at)
        if self._own_from and (number(row.get("ordinal")) or self._own_from) < self._own_from:
            return ()
        self._stamp = text(row, "timestamp")
        is_event = kind == "event_msg"
        if is_event and payload.get("type") == "item_completed":
            payload = mapping(payload.get("item"))
        if is_event or kind == "response_item":
            kind = text(payload, "type")
        if kind in _PASSED_OVER:
            return ()
        events = (self._event if is_event else self._item)(kind, payload, at)
        if self._thread is None:  # the head of the file is missing
            self._thread = ""
            return (Session(continued=True), *events)
        return events

    def _session(self, facts: Json, at: Place) -> Iterator[Event]:
        thread = text(facts, "id")
        fresh = bool(self._thread) and thread != self._thread
        if self._thread and (not fresh or self._is_fork or not self._talk.has_begun):
            return  # it was resumed, or this is a copy of its parent's first row
        if fresh:
            yield from self._end_turn(at)
            self._calls, self._talk = Calls(script_plans=self._script_plans), _Speakers()
            self._subagents, self._model = Subagents(self._path), ""
        self._thread, self._calls.cwd = thread, text(facts, "cwd")
        self._is_fork = bool(facts.get("forked_from_id"))
        self._own_from = number(facts.get("subagent_history_start_ordinal")) or 0
        is_subagent = "subagent" in mapping(facts.get("source"))
        self._has_no_parent = not is_subagent
        continued = bool(
            facts.get("history_base") or self._own_from or (self._is_fork and is_subagent)
        )
        began = text(facts, "timestamp") or None
        yield Session(self._calls.cwd or None, continued, fresh, began=began, id=thread)

    def _item(self, kind: str, payload: Json, at: Place) -> Iterator[Event]:
        if self._inherited and text(payload, "call_id") in self._inherited:
            return
        if kind in _CALLS:
            yield from self._talk.before_call()
            yield from self._catch_up(at)
            yield from self._calls.ask(payload, at)
        elif kind in _OUTPUTS:
            if (tool := self._calls.tool_of(payload)) in _SUBAGENT_TOOLS:
                yield from self._subagent_result(tool, payload, at)
            yield from self._calls.take_result(payload, at)
        elif kind == "message":
            yield from self._message(payload, at)
        elif kind in ("agent_message", "inter_agent_communication"):  # from another agent
            yield from self._hear_subagents(at, is_report=self._has_no_parent)
        elif kind == "turn_context":
            self._calls.cwd = text(payload, "cwd") or self._calls.cwd
            if (model := text(payload, "model")) != self._model:
                self._model = model
                yield Session(self._calls.cwd or None, model=model or None)
        else:
            yield unknown(at, kind, self.raw)

    def _message(self, payload: Json, at: Place) -> Iterator[Event]:
        content, role = payload.get("content"), payload.get("role")
        if _is_from_an_agent(joined(content)):
            yield from self._hear_subagents(at, is_report=self._has_no_parent)
        elif role == "assistant":
            if payload.get("phase") != "commentary":
                yield from self._calls.close_scripts(at)
                yield from self._hear_subagents(at)
            yield from self._talk.assistant(AgentMessage(at, joined(content)), payload.get("phase"))
        elif role == "user":
            parts = [
                joined([part]) for part in (content if isinstance(content, list) else [content])
            ]
            if not self._calls.cwd and (cwd := "".join(map(cwd_in, parts))):
                self._calls.cwd = cwd
                yield Session(cwd)
            yield from self._talk.user(parts, at, self._calls.cwd)

    def _event(self, kind: str, payload: Json, at: Place) -> Iterator[Event]:
        if kind in tools.WORK_ITEMS:
            if text(payload, "call_id", "id") not in self._inherited:
                yield from self._calls.report(kind, payload, at)
            return
        words = text(payload, "message", "last_agent_message") or joined(payload.get("content"))
        match kind:
            case "user_message" | "UserMessage":
                yield from self._talk.user_announced(words, at)
            case "agent_message" | "AgentMessage":
                self._talk.assistant_announced(AgentMessage(at, words), payload.get("phase"))
            case "task_complete" | "turn_complete" | "turn_aborted":
                self._talk.assistant_announced(AgentMessage(at, words), None)
                yield from self._end_turn(at)
                yield TurnEnd(at, interrupted=kind == "turn_aborted")
            case "SubAgentActivity" | "sub_agent_activity" | "collab_agent_spawn_end":
                self._subagents.expect(text(payload, "agent_thread_id", "new_thread_id"))
            case "exited_review_mode" | "ExitedReviewMode":  # a reviewer's words follow
                yield Gap(at, MISSING_SUBAGENT)
            case "thread_rolled_back" | "undo_completed":
                yield TurnEnd(at)
                yield Gap(at, "earlier turns were undone, and their edits may have been too")
            case _:
                yield unknown(at, kind, self.raw)

    def _end_turn(self, at: Place) -> Iterator[Event]:
        yield from self._calls.close_scripts(at)
        yield from self._talk.end_turn()

    def _subagent_result(self, tool: str | None, payload: Json, at: Place) -> Iterator[Event]:
        answer = json_in(tools.output_text(payload.get("output")))
        if answer and tool in ("spawn_agent", "spawn_agents_on_csv"):
            self._subagents.spawned += 1
            self._subagents.expect(text(answer, "agent_id"))
        else:
            yield from self._hear_subagents(at)

    def _catch_up(self, at: Place) -> Iterator[Event]:
        return self._subagents.catch_up(self._for_subagent, at, self._stamp)

    def _hear_subagents(self, at: Place, *, is_report: bool = False) -> Iterator[Event]:
        yield from self._catch_up(at)
        yield from self._subagents.unseen(at, is_report=is_report)
