"""The progress of `do`, told in tries and checks, since its flow's steps are not the user's."""

from collections.abc import Sequence

from stepcheck.cli.flows.progress import Lines
from stepcheck.cli.running import tell
from stepcheck.flows.machine.events import ActionIntent, Draft


class Tries(Lines):
    def __init__(self, *, has_check: bool) -> None:
        super().__init__(lambda program: None, is_verbose=False)
        self._tries, self._has_check = 0, has_check

    def recorded(self, events: Sequence[Draft]) -> None:
        for _, _, event in events:
            action = event.action_name if isinstance(event, ActionIntent) else None
            if action == "item.agent":
                self._tries += 1
                tell(f"try {self._tries}: the agent is at work\n")
            elif action == "item.begin" and self._has_check:
                tell("running the check before the agent begins\n")
            elif action == "item.judge" and self._has_check:
                tell(f"try {self._tries}: running the check\n")
