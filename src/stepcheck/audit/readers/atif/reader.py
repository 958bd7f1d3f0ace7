"""Follows a trajectory step by step, with those of its subagents where the file holds them."""

from collections.abc import Iterator

from stepcheck.audit.events import Event, Gap, Place, Session
from stepcheck.audit.readers.arguments import arguments_of
from stepcheck.audit.readers.atif import terminus
from stepcheck.audit.readers.atif.clients import calls_for
from stepcheck.audit.readers.fields import Json, joined, mapping, mappings, number, text
from stepcheck.audit.readers.harness.calls import Calls, Request
from stepcheck.audit.readers.harness.results import Result, content_text
from stepcheck.audit.readers.jsonl import unknown
from stepcheck.audit.readers.messages import written
from stepcheck.audit.readers.voices import MISSING_SUBAGENT, subagent_work

_MAX_DEPTH = 5
_IDS = ("trajectory_id", "session_id")


def agent_of(trajectory: Json) -> str:
    return text(mapping(trajectory.get("agent")), "name")


def by_id(trajectories: list[Json]) -> dict[str, Json]:
    return {text(one, key): one for one in trajectories for key in _IDS if text(one, key)}


class Reader:
    def __init__(self, trajectory: Json, subagents: dict[str, Json], depth: int = 0) -> None:
        self._trajectory = trajectory
        self._agent = agent_of(trajectory)
        self._calls, self._sidechain = calls_for(self._agent), calls_for(self._agent)
        self._subagents = subagents
        self._subagents.update(by_id(mappings(trajectory.get("subagent_trajectories"))))
        self._depth = depth

    def events(self) -> Iterator[Event]:
        whole = self._trajectory
        agent = mapping(whole.get("agent"))
        continued = whole.get("last_trajectory_ref") or whole.get("parent_trajectory_ref")
        cwd = text(mapping(agent.get("extra")), "cwd")
        yield Session(cwd or None, bool(continued), model=text(agent, "model_name") or None)
        for position, step in enumerate(whole["steps"], 1):
            yield from self._step(Place(position), mapping(step))
        yield from self._calls.hand_in()

    def _step(self, at: Place, step: Json) -> Iterator[Event]:
        extra, source = mapping(step.get("extra")), step.get("source")
        self._calls.cwd = text(extra, "cwd") or self._calls.cwd
        yield Session(
            self._calls.cwd or None,
            continued=step.get("is_copied_context") is True,
            model=text(step, "model_name") or None,
            began=text(step, "timestamp") or None,
        )
        if step.get("is_copied_context") is True:
            return
        if extra.get("is_sidechain") is True and not self._is_a_subagents_own():
            if source == "agent":
                yield from subagent_work(self._act(self._sidechain, at, step), "side", lambda _: at)
        elif source == "agent":
            yield from self._act(self._calls, at, step)
        elif source == "user":
            words = joined(step.get("message"))
            if (output := written.result_in(words)) is not None:
                yield from self._calls.answer(at, "", Result(output))
            else:
                yield from self._calls.hear(at, words)
        elif source != "system":
            yield unknown(at, source, step)
        else:
            for result in _results(step):
                if call := text(result, "source_call_id"):
                    yield from self._calls.answer(at, call, _result(result, step))

    def _is_a_subagents_own(self) -> bool:
        return bool(self._depth or self._trajectory.get("parent_trajectory_ref"))

    def _act(self, calls: Calls, at: Place, step: Json) -> Iterator[Event]:
        words, results = joined(step.get("message")), _results(step)
        requests = [_request(call) for call in mappings(step.get("tool_calls"))]
        if not requests and self._agent.startswith("terminus"):
            words, requests = terminus.calls_in(words)
        if not requests and results:
            requests = written.marked_calls(words) or written.fenced_commands(words)[:1]
        yield from calls.speak(at, words, requests)
        if len(results) == 1 and any("keystrokes" in request.given for request in requests):
            for part in terminus.split_screen(content_text(results[0].get("content")), requests):
                yield from calls.answer(at, "", part)
            return
        for result in results:
            own = list(self._subagents_of(at, result))
            yield from own
            answer = calls.answer(at, text(result, "source_call_id"), _result(result, step))
            yield from (event for event in answer if not (own and isinstance(event, Gap)))

    def _subagents_of(self, at: Place, result: Json) -> Iterator[Event]:
        for reference in mappings(result.get("subagent_trajectory_ref")):
            name = text(reference, *_IDS)
            own = self._subagents.pop(name, None)  # so that references cannot go in a circle
            if own and isinstance(own.get("steps"), list) and self._depth < _MAX_DEPTH:
                events = Reader(own, self._subagents, self._depth + 1).events()
                yield from subagent_work(events, name, lambda _: at)
            else:
                yield Gap(at, MISSING_SUBAGENT)


def _request(call: Json) -> Request:
    given = arguments_of(call.get("arguments"))
    return Request(text(call, "tool_call_id"), text(call, "function_name"), given)


def _results(step: Json) -> list[Json]:
    return mappings(mapping(step.get("observation")).get("results"))


def _result(result: Json, step: Json) -> Result:
    # Converters note the error on the result, or on a step that has only one.
    extra = mapping(result.get("extra") or (len(_results(step)) == 1 and step.get("extra")))
    error = extra.get("tool_result_is_error") is True or extra.get("is_error") is True
    code = number((mapping(extra.get("tool_metadata")) or extra).get("exit_code"))
    return Result(content_text(result.get("content")), error, code)
