"""The progress of `do`, told in tries and checks, since its flow's steps are not the user's."""

from collections.abc import Sequence

from stepcheck.cli.flows.progress import Lines
from stepcheck.cli.running import tell
from stepcheck.runner.machine.events import ActionIntent, Draft


class Tries(Lines):
    def __init__(self) -> None:
        super().__init__(lambda program: None, is_verbose=False)
        self._tries = 0

    def recorded(self, events: Sequence[Draft]) -> None:
        for _, _, event in events:
            action = event.action_name if isinstance(event, ActionIntent) else None
            if action == "item.agent":
                self._tries += 1
                tell(f"try {self._tries}: the agent is at work\n")
            elif action == "item.observe":
                tell(f"try {self._tries}: running the check\n")
