"""The one model client: OpenAI's chat protocol, on the one route that the user has named."""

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
