"""The one model client, which speaks OpenAI's chat protocol.

It uses only the route that the user has named.
"""

from stepcheck.llm.answers import (
    ModelError,
    RefusedError,
    TruncatedError,
    UnreachableError,
    UnusableError,
)
from stepcheck.llm.client import Completion, Message, Shape, complete
from stepcheck.llm.routes import Profile, Route, find_route, require_route

__all__ = [
    "Completion",
    "Message",
    "ModelError",
    "Profile",
    "RefusedError",
    "Route",
    "Shape",
    "TruncatedError",
    "UnreachableError",
    "UnusableError",
    "complete",
    "find_route",
    "require_route",
]
