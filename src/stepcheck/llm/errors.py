"""The ways in which a model call fails. No message holds a key."""


class ModelError(Exception):
    """The call gave no answer that can be used."""


class UnreachableError(ModelError):
    """No connection, no answer by the deadline, or a server that stayed busy or broken."""


class RefusedError(ModelError):
    """The server or the model turned the request down, so asking again would not help."""


class TruncatedError(ModelError):
    """The model ran out of tokens. `text` is what it had written by then."""

    def __init__(self, message: str, text: str) -> None:
        super().__init__(message)
        self.text = text


class UnusableError(ModelError):
    """An answer came, but it is too large or not of the form asked for."""
