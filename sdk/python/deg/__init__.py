"""The client of a deg server. It needs only the standard library."""

from .client import Deg
from .details import Details
from .errors import (
    AbstainedError,
    APIConnectionError,
    APIError,
    APITimeoutError,
    AuthenticationError,
    BadRequestError,
    DegError,
    LimitError,
    NotFoundError,
    RateLimitError,
    SchemaError,
    ServerError,
    UnfillableError,
)
from .hooks import Call
from .replies import Answer, Decision, FieldMeta, Filled, Plan, SystemOne, Usage

__all__ = [
    "APIConnectionError",
    "APIError",
    "APITimeoutError",
    "AbstainedError",
    "Answer",
    "AuthenticationError",
    "BadRequestError",
    "Call",
    "Decision",
    "Deg",
    "DegError",
    "Details",
    "FieldMeta",
    "Filled",
    "LimitError",
    "NotFoundError",
    "Plan",
    "RateLimitError",
    "SchemaError",
    "ServerError",
    "SystemOne",
    "UnfillableError",
    "Usage",
]
