"""The rules that tie one field of an object to another.

They are data, so that the decoder and the JSON Schema both follow from them.
"""

from typing import Any, NamedTuple

from stepcheck.flows.ir.model import Assertion, Attempt, Escalate, Handler, HumanStep, Selector

Json = dict[str, Any]


class Field(NamedTuple):
    """The field at `path` is there. If they are given, it is one of `among`, or lists `listing`."""

    path: str
    among: tuple[Any, ...] = ()
    listing: str | None = None

    def holds(self, value: Any) -> bool:
        for key in self.path.split("/"):
            if key not in value:
                return False
            value = value[key]
        if self.listing:
            return self.listing in value
        return not self.among or value in self.among

    def schema(self) -> Json:
        schema: Json = {"enum": list(self.among)} if self.among else {}
        if self.listing:
            schema = {"contains": {"const": self.listing}}
        for key in reversed(self.path.split("/")):
            schema = {"required": [key]} | ({"properties": {key: schema}} if schema else {})
        return schema


class Rule(NamedTuple):
    """An object is refused if all of `given` hold and none of `needs` does."""

    given: tuple[Field, ...]
    needs: tuple[Field, ...]
    at: str
    """Where the fault is shown, relative to the object."""
    message: str
    help: str

    def refuses(self, value: Json) -> bool:
        applies = all(field.holds(value) for field in self.given)
        return applies and not any(field.holds(value) for field in self.needs)

    def schema(self) -> Json:
        needed = {"anyOf": [field.schema() for field in self.needs]} if self.needs else False
        given = {"allOf": [field.schema() for field in self.given]} if self.given else True
        return {"description": self.message, "if": given, "then": needed}


def _predicate(*types: str) -> Field:
    return Field("predicate/type", types)


def _only_via(kind: str, *channels: str) -> Rule:
    written = "[" + ", ".join(f'"{channel}"' for channel in channels) + "]"
    return Rule(
        (_predicate(kind),),
        (Field("verifyVia", (list(channels),)),),
        "/verifyVia",
        f"`verifyVia` must be `{written}` for a predicate of type `{kind}`",
        f'write `"verifyVia": {written}`',
    )


_ELEMENT = _predicate("elementState", "elementText")
_VISION = Field("verifyVia", listing="vision")
_ELEMENT_CHANNELS = "list one or more of `dom`, `uiTree` and `vision`"

RULES: dict[type, tuple[Rule, ...]] = {
    Assertion: (
        _only_via("expr"),
        _only_via("visual", "vision"),
        _only_via("probe", "api"),
        Rule(
            (_ELEMENT, Field("verifyVia", ([],))),
            (),
            "/verifyVia",
            "an element predicate needs a channel in `verifyVia`",
            _ELEMENT_CHANNELS,
        ),
        Rule(
            (_ELEMENT, Field("verifyVia", listing="api")),
            (),
            "/verifyVia",
            "only a probe is verified through `api`",
            _ELEMENT_CHANNELS,
        ),
        Rule(
            (_ELEMENT, _VISION),
            (Field("visionPrompt"),),
            "/verifyVia",
            "an element predicate that lists `vision` needs a `visionPrompt`",
            "add `visionPrompt`, or take `vision` out",
        ),
        Rule(
            (Field("visionPrompt"),),
            (_ELEMENT,),
            "/visionPrompt",
            "only an element predicate takes a `visionPrompt`",
            "remove `visionPrompt`",
        ),
        Rule(
            (_ELEMENT, Field("visionPrompt")),
            (_VISION,),
            "/visionPrompt",
            "`visionPrompt` needs `vision` in `verifyVia`",
            "remove `visionPrompt`, or list `vision`",
        ),
        Rule(
            (Field("poll"),),
            (_predicate("probe"),),
            "/poll",
            "only a probe can be polled",
            "remove `poll`",
        ),
    ),
    Selector: (
        Rule(
            (),
            tuple(map(Field, Selector.__struct_encode_fields__)),
            "",
            "a selector needs at least one field",
            "add `css`, `identifier`, `role`, `name`, `value`, `text` or `context`",
        ),
    ),
    Attempt: (
        Rule(
            (Field("channel", ("api",)),),
            (Field("acceptExecutionModes", (["nativeSemantic"],)),),
            "/acceptExecutionModes",
            "the channel `api` has only the mode `nativeSemantic`",
            'write `"acceptExecutionModes": ["nativeSemantic"]`',
        ),
    ),
    HumanStep: (
        Rule(
            (Field("mode", ("provideInput",)),),
            (Field("outputSchema"),),
            "/mode",
            "the mode `provideInput` needs an `outputSchema`",
            "add `outputSchema`, a JSON Schema for the answer",
        ),
    ),
    Handler: (
        Rule(
            (Field("errorClasses"),),
            (Field("hook", ("onError",)),),
            "/errorClasses",
            "only an `onError` handler takes `errorClasses`",
            "remove `errorClasses`, or make the hook `onError`",
        ),
    ),
    Escalate: (
        Rule(
            (Field("human/mode", ("provideInput",)),),
            (),
            "/human/mode",
            "a handler cannot ask for input, as it yields no data",
            "use the mode `judge`, `confirm` or `repairWorld`",
        ),
    ),
}
