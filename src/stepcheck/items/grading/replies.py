"""Reads the models' replies. A server may ignore the schema, so no field is taken on trust."""

import unicodedata
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple, TypeVar, get_args

from stepcheck._util.bounded import shortened
from stepcheck.items.grading.model import CRITERIA, Actor, Candidate, GapType, Grade, Request
from stepcheck.items.grading.prompts import LONGEST, MOST_CHOICES, MOST_SUBTASKS
from stepcheck.items.grading.rules import one_question

Fields = Mapping[str, object]
_Word = TypeVar("_Word", bound=str)
_Confidence = Literal["high", "medium", "low"]
_GAPS: tuple[GapType, ...] = get_args(GapType)
_JOINERS = "\u200c\u200d"  # unseen, but part of the spelling in Persian and in emoji
_NO_FINISH = Request(
    "What would show someone else that this task is finished?",
    "missing-success-criteria",
    "done_condition",
)
# For each gap that has an extra: its name here, its field in a reply, and how many are kept.
_EXTRAS: dict[GapType, tuple[str, str, int]] = {
    "missing-decision": ("criteria", "criteria", MOST_CHOICES),
    "missing-external-input": ("draft_ask", "draftAsk", 1),
    "missing-definition": ("decomposition", "decomposition", MOST_SUBTASKS),
}


class UnusableReplyError(Exception):
    """A model's reply is not in the form asked for.

    Its message never quotes the reply, so it is safe to show and to put in a prompt.
    """


class Draft(NamedTuple):
    """A candidate that the generator wrote."""

    candidate: Candidate
    confidence: _Confidence
    justification: str


class Question(NamedTuple):
    """What the generator asked in place of writing a candidate."""

    request: Request
    extras: dict[str, list[str]]


def draft_in(fields: Fields) -> Draft | Question:
    """What the generator said."""
    verdict = _one_of(fields.get("verdict"), ("clarified", "question_open"))
    if verdict is None:
        raise UnusableReplyError("`verdict` is neither clarified nor question_open")
    if verdict == "question_open":
        return _question_in(fields)
    if not (action := _whole(fields, "nextAction")):
        raise UnusableReplyError("`nextAction` is blank")
    if not (done := _whole(fields, "doneCondition")):
        return Question(_NO_FINISH, {})
    return Draft(
        Candidate(action, done, _one_of(fields.get("actor"), get_args(Actor)) or "operator"),
        _one_of(fields.get("confidence"), get_args(_Confidence)) or "low",
        _cut(fields.get("source")) or "unspecified",
    )


def grade_in(fields: Fields) -> Grade:
    """What the grader said."""
    verdict = _one_of(fields.get("grade"), ("pass", "fail"))
    if verdict is None:
        raise UnusableReplyError("`grade` is neither pass nor fail")
    named = {_one_of(entry, CRITERIA) for entry in _entries(fields.get("failedCriteria"))}
    failed = tuple(criterion for criterion in CRITERIA if criterion in named)
    reason = _cut(fields.get("reason")) or "no reason given"
    if verdict == "pass":
        if failed:
            raise UnusableReplyError("the grade is a pass, yet it lists failed criteria")
        return Grade(reason=reason)
    if not failed:
        raise UnusableReplyError("the grade is a fail, yet it names none of the criteria")
    gap = _one_of(fields.get("gapType"), _GAPS) or "missing-definition"
    return Grade(reason=reason, failed_criteria=failed, request=_request(fields, "request", gap))


def _question_in(fields: Fields) -> Question:
    gap = _one_of(fields.get("gapType"), _GAPS)
    if gap is None:
        raise UnusableReplyError("`gapType` is not a type of gap")
    extras = {}
    if gap in _EXTRAS:
        name, field, most = _EXTRAS[gap]
        if texts := list(filter(None, map(_cut, _entries(fields.get(field)))))[:most]:
            extras[name] = texts
    return Question(_request(fields, "question", gap), extras)


def _request(fields: Fields, name: str, gap: GapType) -> Request:
    if not (text := _whole(fields, name)):
        raise UnusableReplyError(f"`{name}` is blank")
    if not one_question(text):
        raise UnusableReplyError(f"`{name}` is not one question about one thing")
    return Request(text, gap, "done_condition" if gap == "missing-success-criteria" else "fact")


def _one_of(value: object, words: Iterable[_Word]) -> _Word | None:
    said = _text(value).lower()
    return next((word for word in words if word == said), None)


def _entries(value: object) -> list[object]:
    return list(value) if isinstance(value, list | dict) else [value]


def _whole(fields: Fields, name: str) -> str:
    """For text that is acted on. At the limit, a server that enforces the schema has cut it off."""
    value = fields.get(name)
    if isinstance(value, str) and len(value) >= LONGEST:
        raise UnusableReplyError(f"`{name}` is not shorter than {LONGEST} characters")
    return _text(value)


def _cut(value: object) -> str:
    """For text that is only shown."""
    return shortened(_text(value), LONGEST)


def _text(value: object) -> str:
    """On one line, with nothing that steers a terminal or hides from a reader."""
    if not isinstance(value, str):
        return ""
    return " ".join("".join(filter(_is_kept, value)).split())


def _is_kept(character: str) -> bool:
    is_unseen = unicodedata.category(character) in ("Cc", "Cf", "Cs")
    return not is_unseen or character.isspace() or character in _JOINERS
