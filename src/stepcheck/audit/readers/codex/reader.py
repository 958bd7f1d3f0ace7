"""Follows a rollout line by line, and hands each record to the part that knows it."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from stepcheck.audit.events import AgentMessage, Event, Gap, Place, Session, TurnEnd
from stepcheck.audit.readers.arguments import json_in
from stepcheck.audit.readers.codex import items, results
from stepcheck.audit.readers.codex.calls import Calls
from stepcheck.audit.readers.codex.places import cwd_in
from stepcheck.audit.readers.codex.rollbacks import taken_back, without_words_in
from stepcheck.audit.readers.codex.subagents import Subagents
from stepcheck.audit.readers.codex.talk import Talk
from stepcheck.audit.readers.fields import Json, joined, mapping, number, text
from stepcheck.audit.readers.jsonl import LineReader, unknown
from stepcheck.audit.readers.sparse import decoder_of, shape
from stepcheck.audit.readers.voices import MISSING_SUBAGENT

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
    """With `script_plans` off, `update_plan` in a script gives neither a call nor a plan change.

    That is for a caller who learns of those calls first-hand, as a hook does.
    """

    decoder = decoder_of(f"{_FIELDS} ordinal record_type", payload=shape(_PAYLOAD_FIELDS))

    def __init__(self, path: Path | None = None, *, script_plans: bool = True) -> None:
        super().__init__()
        self._path, self._script_plans = path, script_plans
        self._thread: str | None = None
        self._is_fork = False
        self._own_from = 0  # the rows before it were copied from the parent
        self._inherited: frozenset[str] = frozenset()  # the same, as ids of calls
        self._model = self._stamp = ""
        self._calls = Calls(script_plans=script_plans)
        self._talk = Talk()
        self._subagents = Subagents(path)

    def _for_subagent(self, subagents: Subagents) -> "Reader":
        reader = Reader(script_plans=False)
        reader._subagents, reader._inherited = subagents, frozenset(self._calls.known)
        return reader

    def matters(self, record: Json) -> bool:
        return record.get("type") in ("response_item", "event_msg")

    def read_all(self, lines: Iterable[bytes]) -> Iterator[Event]:
        stretches, events = taken_back(self._path, Reader().read), super().read_all(lines)
        return without_words_in(stretches, events) if stretches else events

    def finish(self) -> Iterator[Event]:
        yield from self._end_turn(Place(self.line))

    def read_row(self, row: Json, at: Place) -> Iterable[Event]:
        kind, payload = text(row, "type", "record_type"), row.get("payload", row)
        if kind == "session_meta" or is_early_header(row):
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
            self._calls, self._talk = Calls(script_plans=self._script_plans), Talk()
            self._subagents, self._model = Subagents(self._path), ""
        self._thread, self._calls.cwd = thread, text(facts, "cwd")
        self._is_fork = bool(facts.get("forked_from_id"))
        self._own_from = number(facts.get("subagent_history_start_ordinal")) or 0
        is_subagent = "subagent" in mapping(facts.get("source"))
        continued = bool(
            facts.get("history_base") or self._own_from or (self._is_fork and is_subagent)
        )
        began = text(facts, "timestamp") or None
        yield Session(self._calls.cwd or None, continued, fresh, began=began)

    def _item(self, kind: str, payload: Json, at: Place) -> Iterator[Event]:
        if text(payload, "call_id") in self._inherited:
            return
        if kind in _CALLS:
            yield from self._talk.before_call()
            yield from self._catch_up(at)
            yield from self._calls.ask(payload, at)
        elif kind in _OUTPUTS:
            if (tool := self._calls.known.get(text(payload, "call_id"))) in _SUBAGENT_TOOLS:
                yield from self._subagent_result(tool, payload, at)
            yield from self._calls.answer(payload, at)
        elif kind == "message":
            yield from self._message(payload, at)
        elif kind in ("agent_message", "inter_agent_communication"):  # from another agent
            yield from self._hear_subagents(at)
        elif kind == "turn_context":
            self._calls.cwd = text(payload, "cwd") or self._calls.cwd
            if (model := text(payload, "model")) != self._model:
                self._model = model
                yield Session(self._calls.cwd or None, model=model or None)
        else:
            yield unknown(at, kind, self.raw)

    def _message(self, payload: Json, at: Place) -> Iterator[Event]:
        content, role = payload.get("content"), payload.get("role")
        if role == "assistant":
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
        words = text(payload, "message", "last_agent_message") or joined(payload.get("content"))
        match kind:
            case _ if kind in items.WORK:
                if text(payload, "call_id", "id") not in self._inherited:
                    yield from self._calls.report(kind, payload, at)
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
        answer = json_in(results.output_text(payload.get("output")))
        if answer and tool in ("spawn_agent", "spawn_agents_on_csv"):
            self._subagents.spawned += 1
            self._subagents.expect(text(answer, "agent_id"))
        else:
            yield from self._hear_subagents(at)

    def _catch_up(self, at: Place) -> Iterator[Event]:
        return self._subagents.catch_up(self._for_subagent, at, self._stamp)

    def _hear_subagents(self, at: Place) -> Iterator[Event]:
        yield from self._catch_up(at)
        yield from self._subagents.unseen(at)
