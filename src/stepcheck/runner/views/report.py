"""Where a run stands, and how to go on."""

from stepcheck.runner.summary import Snapshot


def render(snapshot: Snapshot) -> str:
    return f"{snapshot.state.status}: run {snapshot.state.run_id}\n"
