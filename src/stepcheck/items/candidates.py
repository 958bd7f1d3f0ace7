"""What the pipeline is given of an item: the operator's words, and nobody else's."""

from stepcheck._util.patterns import lazy
from stepcheck.items.grading.clauses import split_done
from stepcheck.items.grading.model import Candidate, Exchange, Source
from stepcheck.items.state import Item
from stepcheck.items.texts import as_order, title_of

_WRAP = lazy(r"(?<![.!?\n])\n[ \t]*(?=[a-z])")
"""A line break in the middle of a sentence."""


def source_of(item: Item) -> Source:
    return Source(
        title=title_of(item.words.text),
        raw_input=item.words.text,
        current_next_action=item.own_next_action,
        current_done_condition=item.own_done_condition,
        expected_artifact=item.words.artifact,
        check=item.words.check,
        exchanges=tuple(
            Exchange(one.opened.request.text, one.answer) for one in item.questions if one.answer
        ),
    )


def own_candidate(item: Item) -> Candidate:
    words = item.words
    action, done = split_done(words.text)
    if not action:  # as in "Verify: the backups", which is all action
        action, done = words.text, ""
    stand_ins = (
        words.check and f"`{words.check}` exits 0",
        words.artifact and f"{words.artifact.rstrip('.')} exists",
    )
    return Candidate(
        as_order(item.own_next_action or _WRAP.sub(" ", action).partition("\n")[0].strip()),
        next(filter(None, (item.own_done_condition, done, *stand_ins)), ""),
        words.actor or "operator",
    )
