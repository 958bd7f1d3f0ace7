"""Helps someone who has lost a run's id, or a question's."""

from stepcheck.errors import InputError
from stepcheck.flows.runner.summary import KIND
from stepcheck.ledger.mixups import wrong_kind
from stepcheck.ledger.model import Ledger

_MOST = 5


def no_such_run(ledger: Ledger, word: str) -> InputError:
    if mixup := wrong_kind(ledger, word, "run"):
        return mixup
    return InputError(f"there is no run `{word}` in {ledger.name}", latest_runs(ledger))


def no_such_question(ledger: Ledger, word: str) -> InputError:
    if mixup := wrong_kind(ledger, word, "question"):
        return mixup
    names = [question.id for question in ledger.open_questions(limit=2 * _MOST)]
    help = f"these are open: {', '.join(names)}" if names else "none is open"
    return InputError(f"there is no question `{word}` in {ledger.name}", help)


def latest_runs(ledger: Ledger) -> str:
    streams = ledger.streams(KIND, limit=_MOST + 1)
    if not streams:
        return "this project has no runs; go to the folder where the run started, or give --ledger"
    named = (f"{one.id} ({one.listing.title}, {one.listing.status})" for one in streams[:_MOST])
    more = "; `stepcheck runs` lists more" * (len(streams) > _MOST)
    return f"give one of these, newest first: {', '.join(named)}{more}"
