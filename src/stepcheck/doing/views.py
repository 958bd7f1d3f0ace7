"""How each try went, and what became of the item."""

from collections.abc import Iterator

from stepcheck.doing.record import deeds
from stepcheck.items.state import Item
from stepcheck.reports.as_text import Painter
from stepcheck.runner.machine.state import RunState
from stepcheck.runner.views.commands import Commands
from stepcheck.runner.views.text import advice, clean, listed, remark


def outcome(item: Item, run: RunState, ledger: str | None, paint: Painter) -> Iterator[str]:
    if item.state == "done":
        yield paint("good", "done") + paint("bold", f": item {item.id} is closed")
    elif item.ending:
        yield paint("warning", "dropped") + paint("bold", f": item {item.id} is not done")
    else:
        yield paint("warning", "open") + paint("bold", f": item {item.id} is not done")
    number = 0
    for action, _, output, _ in deeds(run):
        number += action == "item.agent"
        if action == "item.agent" and output:
            if said := output["text"].strip():
                yield from remark(f"try {number}", f"the agent said: {clean(said, 200)}", paint)
            yield from remark(f"try {number}", output["report"], paint, most=None)
        elif action == "item.observe" and output:
            ending = output["ending"].partition("\n")[0]
            yield from remark(f"check {number}", f"{output['result']}: {ending}", paint)
            if output["changed"]:
                yield from remark("changed in the check", listed(output["changed"]), paint)
    if item.ending:
        return
    if run.status == "passed":
        yield from remark("cause", "it was edited meanwhile, or the run's flow was", paint)
    if run.status not in ("waiting", "running"):
        yield from advice("its evidence is in", [Commands(item.id, ledger).show()], paint)
        yield from remark("help", "a new `stepcheck do` gives an agent more tries", paint)
