"""One LangGraph node in a loop, with each checkpoint written before the next step starts.

python on_langgraph.py DATABASE STEPS
"""

import sys
from typing import TypedDict

from actions import act
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph

database, steps = sys.argv[1], int(sys.argv[2])


class State(TypedDict):
    index: int


def step(state: State) -> State:
    act(state["index"], steps - 1)
    return {"index": state["index"] + 1}


graph = StateGraph(State)
graph.add_node("step", step)
graph.add_edge(START, "step")
graph.add_conditional_edges("step", lambda state: "step" if state["index"] < steps else END)
with SqliteSaver.from_conn_string(database) as saver:
    settings = {"configurable": {"thread_id": "rounds"}, "recursion_limit": steps + 1}
    graph.compile(checkpointer=saver).invoke({"index": 0}, settings, durability="sync")
