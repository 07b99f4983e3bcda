"""What a call can raise, and how the server's three error formats map to it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .details import Details


class DegError(Exception):
    """The base of this package's errors."""

    index: int | None = None
    """The state at fault, where `decide_batch` can tell."""

    def __str__(self) -> str:
        message = super().__str__()
        return message if self.index is None else f"states[{self.index}]: {message}"


class APIConnectionError(DegError, ConnectionError):
    """The server could not be reached, or broke off."""


class APITimeoutError(APIConnectionError, TimeoutError):
    """The server was silent for longer than the timeout."""


class AbstainedError(DegError):
    """Fields that cannot be None are under `min_confidence`. `details.values` has the model's best guesses."""

    fields: list[str]
    details: Details[Any]


class APIError(DegError):
    """The server refused the request, or its reply made no sense."""

    status: int | None = None
    code: str | None = None
    pointer: str | None = None
    """A JSON pointer into the schema, the options, the value or the request, where the server gave one."""
    request_id: str | None = None
    body: Any = None


class BadRequestError(APIError, ValueError):
    """The request is malformed."""


class SchemaError(BadRequestError):
    """The schema is invalid or unsupported at `pointer`."""


class LimitError(BadRequestError):
    """The request is over one of the server's limits."""


class UnfillableError(APIError):
    """The text has no value for the required field at `pointer`."""

    @property
    def partial(self) -> dict[str, Any]:
        """The other fields' `value` and `meta`."""
        return dict(self.body["partial"])


class AuthenticationError(APIError):
    """The key is missing or wrong."""


class NotFoundError(APIError):
    """The model or the route does not exist."""


class RateLimitError(APIError):
    """The server was still overloaded after every retry."""

    retry_after: float | None = None


class ServerError(APIError):
    """The server failed, or is not ready."""


_BY_CODE: dict[str | None, type[APIError]] = {
    "invalid_schema": SchemaError,
    "unsupported_schema": SchemaError,
    "unfillable": UnfillableError,
    "max_tokens_exceeded": LimitError,
}
_BY_STATUS: dict[int, type[APIError]] = {
    400: BadRequestError,
    401: AuthenticationError,
    403: AuthenticationError,
    404: NotFoundError,
    413: LimitError,
    422: BadRequestError,
    429: RateLimitError,
}


def refusal(status: int, body: Any, request_id: str | None = None) -> APIError:  # noqa: ANN401
    """The error for a reply's body, which is JSON or else its text."""
    code: Any = None
    pointer: Any = None
    match body:
        case {"error": {"message": str(message)} as fault}:
            code, pointer = fault.get("code"), fault.get("pointer")
        case {"detail": {"error_type": str(code)} as fault}:
            message = str(fault.get("message", code))
        case {"detail": [{"loc": [_, *path], "msg": str(message), "type": str(code)}, *_]}:
            place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
            message = f"{place[1:]}: {message}" if place else message
        case {"detail": str(message)}:
            pass
        case _:
            message = f"HTTP {status}: {body!s:.200}"
    kind = _BY_CODE.get(code) or _BY_STATUS.get(status, ServerError if status >= 500 else APIError)
    # The hosted services' formats give these no code or status of their own.
    if kind is BadRequestError and "exceeds the token limit" in message:
        kind = LimitError
    # A fault of the body has its place in its message already.
    if kind is SchemaError or kind is UnfillableError or (pointer and not message.partition(" ")[0].endswith(":")):
        message = f"{pointer or 'the root'}: {message}"
    error = kind(message)
    error.status, error.code, error.pointer, error.request_id, error.body = status, code, pointer, request_id, body
    return error
