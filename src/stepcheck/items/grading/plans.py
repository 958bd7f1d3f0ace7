"""Reads the steps of a Markdown plan as rows to grade, with the plan as their source.

A step that states no done-condition gets one from the result that its own words name.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, takewhile

from stepcheck._language.english import SMALL, stems
from stepcheck.errors import InputError
from stepcheck.items.grading.markdown import Block, blocks, walk
from stepcheck.items.grading.model import Candidate, Submission, TaskSource
from stepcheck.items.grading.rows import BadRow, Row
from stepcheck.items.grading.rules.english import VAGUE
from stepcheck.items.grading.rules.results import result_of
from stepcheck.items.grading.rules.verb import opens_with_verb
from stepcheck.items.texts import DONE, split_done

_MAX_PLAN = 128 << 10
MAX_STEPS = 500
_MOST_CONTEXT = 4_000
"""Characters of other passages in a step's source, lest the work grow as the plan's square."""

_STEP = re.compile(r"(?:step|task)\s+#?\d+(?:\.\d+)*[a-z]?\s*(?:[:.)–—-]\s*|$|(?=\w))", re.I)
_NUMBER = re.compile(r"\d+(?:\.\d+)*[.):]\s+|\d+(?:\.\d+)+\s+")
_DECORATION = re.compile(r"^[^\w`\"'(./~$]+")
_EMPHASIS = re.compile(r"(`[^`]*`)|\*\*|(?<![\w*])\*([^\s*][^*`]*)\*(?![\w*/.])")
_LEAD_IN = re.compile(r"\*\*([^*]+?)(?:[:.]\*\*|\*\*\s*(?:[:.–—]|-\s))\s*(.+)")
_NO_STEPS = re.compile(
    r"(?:(?:key|known|open|other|potential|additional|current|design|technical|implementation|"
    r"important|critical|relevant|affected|main|expected)\s+)*"
    r"(?:context|background|overview|summary|goals?|non-goals?|objectives?|motivation|problem|"
    r"risks?|notes?|assumptions?|constraints?|questions?|references?|links|resources|scope|"
    r"out of scope|not in scope|alternatives?|trade-?offs?|considerations?|decisions?|findings|"
    r"dependencies|prerequisites|requirements|files|state|status|behaviou?r|root cause|rationale|"
    r"why|caveats?|limitations?|edge cases|outcomes?|architecture|tech stack|future work|"
    r"acceptance criteria|success criteria|definition of done|done when|done|appendix)"
    r"(?:\s*$|\s*[:&/(,]|\s+(?:and|to|for|of|considered|statement|changed|affected|involved)\b)",
    re.I,
)
_CHECKS = re.compile(r"(?:verification|validation|testing|test plan|checks)\b", re.I)
"""In such a section, a statement says when the plan is done, and is no step."""
_LABEL_LEVEL = 7  # a line such as `Risks:` heads what follows, below any real heading


def read_plan(lines: Iterable[bytes]) -> Iterator[Row | BadRow]:
    found = blocks(_text(lines))
    planned = list(steps(found))
    if len(planned) > MAX_STEPS:
        raise InputError(f"has more than the limit of {MAX_STEPS} steps", "split the plan")
    passages = _Passages(one.text for block in found for one in walk(block))
    for step in planned:
        source = TaskSource(raw_input="\n".join(passages.related(step)))
        yield Row(str(step.line), step.line, Submission(_candidate(step), source))


class _Passages:
    """Indexed by topic, so that no step is compared with every passage."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._texts = list(dict.fromkeys(texts))
        self._numbers = {text: number for number, text in enumerate(self._texts)}
        self._shortest = min(map(len, filter(None, self._texts)), default=0)
        self._about: defaultdict[str, list[int]] = defaultdict(list)
        for number, text in enumerate(self._texts):
            for topic in _topics(text):
                self._about[topic].append(number)

    def related(self, step: Block) -> list[str]:
        """A wait that concerns something else in the plan must not hold up every step."""
        kept = {self._numbers[text] for text in (step.text, *_details(step))}
        shared = Counter(chain.from_iterable(self._about[topic] for topic in _topics(step.text)))
        room = _MOST_CONTEXT
        for number in sorted(sorted(shared), key=shared.__getitem__, reverse=True):
            if number not in kept and len(self._texts[number]) <= room:
                kept.add(number)
                room -= len(self._texts[number])
            if room < self._shortest:
                break
        return [self._texts[number] for number in sorted(kept)]


def _topics(text: str) -> set[str]:
    return stems(
        " ".join(word for word in text.lower().split() if len(word) > 3 and word not in SMALL)
    )


def _text(lines: Iterable[bytes]) -> str:
    data = bytearray()
    for line in lines:
        data += line
        if len(data) > _MAX_PLAN:
            raise InputError(f"the plan is over the limit of {_MAX_PLAN >> 10} KiB", "split it")
    return data.decode(errors="replace")


def steps(found: list[Block]) -> Iterator[Block]:
    """The open steps. One that is a heading has its section as its children."""
    has_named_steps = any(_STEP.match(_plain(block.text)) for block in found)
    aside: int | None = None  # the level of the section that holds no steps
    resume, is_checking = 0, False
    for index, block in enumerate(found):
        if index < resume:
            continue
        title, level = _plain(block.text), _level(block)
        is_checking = bool(_CHECKS.match(_unnumbered(title))) if level else is_checking
        if level and aside is not None and (level <= aside or _STEP.match(title)):
            aside = None
        if aside is not None:
            # Whatever its section is called, an open box is work. A label covers bullets only.
            if block.box or (aside == _LABEL_LEVEL and _is_numbered_apart(found, index)):
                yield from _item_steps(block)
        elif block.kind == "item":
            yield from (one for one in _item_steps(block) if not is_checking or _is_order(one))
        elif not level:
            continue
        elif _NO_STEPS.match(title[number.end() :] if (number := _NUMBER.match(title)) else title):
            is_plans_title = index == 0 and level == 1
            aside = None if is_plans_title else level
        elif _STEP.match(title) or (number and not has_named_steps):
            body = _body(found, index, level)
            if not any(one.box or (one.level and _is_step_title(one)) for one in body):
                if _STEP.match(title) or _is_order(block):
                    yield block._replace(children=body)
                    resume = index + 1 + len(body)


def _is_order(step: Block) -> bool:
    action = _action(step.text)
    return opens_with_verb(action) or bool(VAGUE.match(action.lower()))


def _level(block: Block) -> int:
    """Of a heading, or of a paragraph that serves as one; else 0."""
    text = block.text
    if block.kind == "paragraph":
        is_label = text.endswith((":", "**")) or _STEP.match(_plain(text))
        return _LABEL_LEVEL if is_label else 0
    return block.level


def _is_step_title(block: Block) -> bool:
    return bool(_STEP.match(title := _plain(block.text)) or _NUMBER.match(title))


def _body(found: list[Block], index: int, level: int) -> tuple[Block, ...]:
    def belongs(block: Block) -> bool:
        if block.kind == "paragraph":
            return level < _LABEL_LEVEL or not _STEP.match(_plain(block.text))
        return not 0 < block.level <= level

    return tuple(takewhile(belongs, map(found.__getitem__, range(index + 1, len(found)))))


def _is_numbered_apart(found: list[Block], index: int) -> bool:
    """In a numbered list that follows a label's bullets."""
    while found[index].is_numbered:
        index -= 1
        if found[index].kind == "item" and not found[index].is_numbered:
            return True
    return False


def _item_steps(item: Block) -> Iterator[Block]:
    title = _plain(item.text)
    inner = [child for child in item.children if child.kind == "item"]
    if not item.box and not item.is_numbered and DONE.match(title):
        return
    if inner and not item.box and _NO_STEPS.match(title) and len(title.split()) < 4:
        return
    is_label = not title or title.endswith(":") or re.fullmatch(r"\*\*[^*]+\*\*", item.text)
    has_done = any(DONE.match(child.text) for child in item.children)
    if inner and is_label and not has_done and not _is_order(item):
        for child in inner:
            yield from _item_steps(child)
        return
    boxes = [one for child in item.children for one in _outermost_boxes(child)]
    if title and item.box != "closed" and (item.box or has_done or not boxes):
        yield item
    for box in boxes:
        yield from _item_steps(box)


def _outermost_boxes(block: Block) -> Iterator[Block]:
    if block.box:
        yield block
    else:
        for child in block.children:
            yield from _outermost_boxes(child)


def _details(step: Block) -> list[str]:
    """All that stands under a step, but for the boxes, which are steps of their own."""
    kept = [child for child in step.children if not child.box]
    return [one.text for child in kept for one in walk(child) if one.text and not one.box]


def _candidate(step: Block) -> Candidate:
    texts = [step.text, *_details(step)]
    if not _action(step.text) and len(texts) > 1:  # a bare `Step 1`
        del texts[0]
    done = None
    for index, text in enumerate(texts):
        # A step may itself open with `Verify:`.
        before, stated = split_done(text, 0 if index else len("**."))
        if before != text:
            done = _unmarked(stated or "; ".join(texts[index + 1 :]))
            texts[index] = before.rstrip(" |→")
            break
    action = _action(texts[0])
    if done is None:
        done = result_of(action, [_plain(text) for text in texts[1:]])
    return Candidate(action, done, "coding-agent")


def _action(text: str) -> str:
    """Without its number, or a lead-in that is only a label."""
    if lead := _LEAD_IN.search(text):
        label, rest = _unnumbered(lead[1]), _plain(lead[2])
        if not _unnumbered(text[: lead.start()]):
            is_kept = opens_with_verb(label) and not (opens_with_verb(rest) and " " not in label)
            return f"{label}: {rest}" if is_kept else rest
    action = _unnumbered(text).rstrip(":")
    label, _, rest = action.partition(": ")
    return (
        rest
        if len(label.split()) < 3 and not opens_with_verb(label) and opens_with_verb(rest)
        else action
    )


def _unnumbered(text: str) -> str:
    text = _plain(text)
    number = _STEP.match(text) or _NUMBER.match(text)
    return text[number.end() :] if number else text


def _plain(text: str) -> str:
    return _DECORATION.sub("", _unmarked(text))


def _unmarked(text: str) -> str:
    return _EMPHASIS.sub(lambda found: found[1] or found[2] or "", text).strip()
