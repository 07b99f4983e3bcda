"""Objects that are told of a call's start, end and error."""

import time
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from .replies import Usage

T = TypeVar("T")

_EVENTS = "on_predict_start", "on_predict_end", "on_error"


@dataclass
class Call:
    """What a hook is given. All hooks and events of one call get the same object."""

    method: str
    states: list[Any]
    """The texts to read. `on_predict_start` may replace them, to redact them for instance."""
    request: dict[str, Any]
    """The rest of the body: `schema` or `questions`, and any `model` and `options`."""
    timeout: float
    hooks: Sequence[object] = field(repr=False)
    results: list[Any] | None = None
    """What the call returns, one for each state."""
    usage: Usage = field(default_factory=lambda: Usage(input_tokens=0, output_tokens=0))
    error: BaseException | None = None
    elapsed_ms: float | None = None

    @cached_property
    def run_id(self) -> str:
        return uuid.uuid4().hex


def checked(hooks: object) -> tuple[object, ...]:
    """Takes one hook or several, and refuses one that would never be called."""
    listed = tuple(hooks) if isinstance(hooks, list | tuple) else () if hooks is None else (hooks,)
    for hook in listed:
        if not any(hasattr(hook, event) for event in _EVENTS):
            raise TypeError(f"a hook needs one of the methods {', '.join(_EVENTS)}, and {hook!r} has none")
    return listed


def _tell(call: Call, event: str) -> None:
    for hook in call.hooks:
        if method := getattr(hook, event, None):
            method(call)


def observed(call: Call, run: Callable[[], list[T]]) -> list[T]:
    """Runs a call between its start and either its end or its error."""
    started = time.perf_counter()
    try:
        _tell(call, "on_predict_start")
        call.results = results = run()
    except BaseException as error:
        call.error, call.elapsed_ms = error, 1000 * (time.perf_counter() - started)
        _tell(call, "on_error")
        raise
    call.elapsed_ms = 1000 * (time.perf_counter() - started)
    _tell(call, "on_predict_end")
    return results
