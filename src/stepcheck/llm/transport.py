"""One request to a model. Hanging up at the deadline also stops the model's work."""

from http.client import IncompleteRead
from typing import NamedTuple
from urllib.request import Request

from stepcheck._util.network import Line, is_loopback


class Response(NamedTuple):
    status: int
    retry_after: str
    body: bytes


def post(request: Request, *, until: float, most_bytes: int) -> Response:
    """Raises `OSError` or `HTTPException`. A body past `most_bytes` is cut one byte after them."""
    line = Line(until)

    def exchange() -> Response:
        with line.send(request, direct=is_loopback(request.full_url)) as response:
            body = response.read(most_bytes + 1)
            if response.length and len(body) <= most_bytes:
                raise IncompleteRead(body, response.length)
            return Response(response.status, response.headers.get("Retry-After", ""), body)

    return line.run(exchange)
