"""Run paths: their JSON, their text and their instance keys."""

import msgspec
import pytest

from stepcheck.flow.ir.paths import RunPath, instance_key, path_text
from stepcheck.flow.ir.wire import to_json

ROOT = {"kind": "flow", "flowId": "release", "irHash": "sha256:" + "ab" * 32}
CALL = {"kind": "call", "calleeFlowId": "deploy", "calleeIrHash": "sha256:" + "01" * 32}
ATTEMPT = {"kind": "attempt", "n": 2}


def step(name):
    return {"kind": "step", "stepId": name}


@pytest.mark.parametrize(
    ("frames", "text", "key"),
    [
        (
            [
                *(step("each"), {"kind": "iteration", "index": 2}, CALL | {"stepId": "sub"}),
                *(step("push"), ATTEMPT, {"kind": "phase", "phase": "assert"}),
                {"kind": "assertion", "assertId": "c1"},
            ],
            "/each[2]/sub/call→deploy@01010101/push#2:assert!c1",
            "/each[2]/sub/push",
        ),
        (
            [step("a"), {"kind": "hook", "hook": "onFail", "trigger": 1}, CALL, step("fix")],
            "/a/hook:onFail:1/call→deploy@01010101/fix",
            "/a/hook:onFail:1/fix",
        ),
        (
            [CALL | {"stepId": "sub"}, ATTEMPT, step("push")],
            "/sub/call→deploy@01010101#2/push",
            "/sub#2/push",
        ),
    ],
)
def test_text_and_instance_key(frames, text, key):
    path = msgspec.convert([ROOT, *frames], RunPath)
    assert (path_text(path), instance_key(path)) == (f"release@abababab{text}", key)
    assert to_json(path) == [ROOT, *frames]


@pytest.mark.parametrize("frame", [step("a") | {"note": 1}, ATTEMPT | {"n": 0}, {"kind": "loop"}])
def test_a_frame_of_another_shape_is_refused(frame):
    with pytest.raises(msgspec.ValidationError):
        msgspec.convert([frame], RunPath)
