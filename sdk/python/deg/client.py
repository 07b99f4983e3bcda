"""The client."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any, Literal, Self, TypedDict, TypeVar, Unpack, overload

from .abstentions import Floors
from .batches import Batches
from .details import Details, conclude_fill, conclude_questions, fill_usage
from .errors import AbstainedError, APIError, DegError, SchemaError
from .hooks import Call, checked, observed
from .replies import Answer, Decision, Filled, Plan, SystemOne
from .schemas import M, Model, Schema, decode_exactly, json_schema
from .transport import Decode, Json, Transport

__all__ = ["APIError", "AbstainedError", "Deg", "DegError", "Details", "SchemaError"]

T = TypeVar("T")
State = str | Mapping[str, Any] | Sequence[Any] | Model
Questions = Mapping[str, Mapping[str, Any]]


class Settings(TypedDict, total=False):
    """What every call takes. `hooks` are called after the client's, and the others replace the client's."""

    model: str | None
    options: Mapping[str, Any] | None
    min_confidence: Floors | None
    timeout: float | None
    hooks: object


class BatchSettings(Settings, total=False):
    batch_size: int


@dataclass(frozen=True)
class _Route:
    path: str
    member: str
    """The member of the body that holds the text."""
    decode: Decode = json.loads


_FILL = _Route("/v1/fill", "context")
_FILL_MODEL = _Route("/v1/fill", "context", decode_exactly)
_PLAN = _Route("/v1/plan", "context")
_SYSTEMONE = _Route("/v1/systemone", "state")
_DECISIONS = _Route("/v1/decisions", "input")


def _asking(
    schema: Schema | None, questions: Questions | None, return_details: bool
) -> tuple[_Route, Json, Callable[[Json], object]]:
    """The route of `decide`, its part of the body, and what to make of a reply."""
    if questions is not None and schema is None:
        return _SYSTEMONE, {"questions": questions}, lambda reply: conclude_questions(reply, return_details)
    if schema is None or questions is not None:
        raise TypeError("give either schema= or questions=")
    model = schema if isinstance(schema, type) else None
    request: Json = {"schema": json_schema(schema)}

    def conclude(reply: Json) -> object:
        return conclude_fill(reply, model, request.get("options", {}).get("min_confidence", 0), return_details)

    return _FILL_MODEL if model else _FILL, request, conclude


def _count_usage(call: Call, reply: Json) -> None:
    if usage := reply.get("usage"):
        usage = fill_usage(usage) if "prompt_tokens" in usage else usage
        call.usage["input_tokens"] += usage["input_tokens"]
        call.usage["output_tokens"] += usage["output_tokens"]


class Deg:
    """A client of one deg server. It keeps its connections alive, and is safe to share between threads.

    `timeout` is how many seconds to wait for a reply, and `max_retries` how often to try again after a 429.
    """

    def __init__(
        self,
        url: str = "http://127.0.0.1:8790",
        api_key: str | None = None,
        *,
        model: str | None = None,
        timeout: float = 600,
        max_retries: int = 2,
        hooks: object = None,
    ) -> None:
        self._transport = Transport(url, api_key, max_retries)
        self._model, self._timeout, self._hooks = model, timeout, checked(hooks)

    def close(self) -> None:
        """Closes the idle connections."""
        self._transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def decisions(self) -> "Decisions":
        return Decisions(self)

    def systemone(self, state: State, questions: Questions, **settings: Unpack[Settings]) -> SystemOne:
        """Answers named questions in SystemOne's format."""
        call = self._call("systemone", [state], {"questions": questions}, **settings)
        return self._post(call, _SYSTEMONE, SystemOne.read)

    def fill(self, context: State, schema: Schema, **settings: Unpack[Settings]) -> Filled:
        """Fills a schema, and gives the server's reply as it is."""
        return self._post(
            self._call("fill", [context], {"schema": json_schema(schema)}, **settings), _FILL, Filled.read
        )

    def compile_schema(self, schema: Schema, **settings: Unpack[Settings]) -> Plan:
        """Says how each field would be filled, without running the model."""
        call = self._call("compile_schema", [""], {"schema": json_schema(schema)}, **settings)
        return self._post(call, _PLAN, Plan.read)

    @overload
    def decide(
        self, state: State, schema: type[M], *, return_details: Literal[False] = False, **settings: Unpack[Settings]
    ) -> M: ...
    @overload
    def decide(
        self, state: State, schema: type[M], *, return_details: Literal[True], **settings: Unpack[Settings]
    ) -> Details[M]: ...
    @overload
    def decide(
        self,
        state: State,
        *,
        questions: Questions,
        return_details: Literal[False] = False,
        **settings: Unpack[Settings],
    ) -> dict[str, Answer]: ...
    @overload
    def decide(
        self,
        state: State,
        schema: Mapping[str, Any] | None = None,
        *,
        questions: Questions | None = None,
        return_details: Literal[True],
        **settings: Unpack[Settings],
    ) -> Details[Any]: ...
    @overload
    def decide(
        self,
        state: State,
        schema: Schema | None = None,
        *,
        questions: Questions | None = None,
        return_details: bool = False,
        **settings: Unpack[Settings],
    ) -> Any: ...  # noqa: ANN401
    def decide(
        self,
        state: State,
        schema: Schema | None = None,
        *,
        questions: Questions | None = None,
        return_details: bool = False,
        **settings: Unpack[Settings],
    ) -> object:
        """Gives a JSON Schema's values, a pydantic model's instance, or the raw answers to `questions`.

        Under `min_confidence`, a schema's field that abstains is None, or raises `AbstainedError` if it cannot be.
        """
        route, request, conclude = _asking(schema, questions, return_details)
        return self._post(self._call("decide", [state], request, **settings), route, conclude)

    @overload
    def decide_batch(
        self,
        states: Iterable[State],
        schema: type[M],
        *,
        return_details: Literal[False] = False,
        **settings: Unpack[BatchSettings],
    ) -> list[M]: ...
    @overload
    def decide_batch(
        self,
        states: Iterable[State],
        schema: type[M],
        *,
        return_details: Literal[True],
        **settings: Unpack[BatchSettings],
    ) -> list[Details[M]]: ...
    @overload
    def decide_batch(
        self,
        states: Iterable[State],
        schema: Schema | None = None,
        *,
        questions: Questions | None = None,
        return_details: bool = False,
        return_exceptions: bool = False,
        **settings: Unpack[BatchSettings],
    ) -> list[Any]: ...
    def decide_batch(
        self,
        states: Iterable[State],
        schema: Schema | None = None,
        *,
        questions: Questions | None = None,
        return_details: bool = False,
        return_exceptions: bool = False,
        batch_size: int = 32,
        **settings: Unpack[Settings],
    ) -> list[Any]:
        """`decide` for each state, in order, with at most `batch_size` in a request.

        An error of one state is raised with its `index`, or with `return_exceptions` takes that state's place.
        """
        if isinstance(states, str | bytes | Mapping):
            raise TypeError("states must be a list of states; use decide for one")
        if batch_size < 1:
            raise ValueError("batch_size must be at least 1")
        route, request, conclude = _asking(schema, questions, return_details)
        call = self._call("decide_batch", list(states), request, **settings)

        def outcome(index: int, reply: Json | APIError) -> object:
            try:
                if isinstance(reply, APIError):
                    raise reply
                _count_usage(call, reply)
                return conclude(reply)
            except DegError as error:
                error.index = index
                failure: Exception = error
            except ValueError as error:  # from a model's own validators
                error.add_note(f"in states[{index}]")
                failure = error
            if return_exceptions:
                return failure
            raise failure

        def run() -> list[object]:
            path, member = f"{route.path}/batch", f"{route.member}s"
            batches = Batches(self._transport, path, member, call.request, call.states, call.timeout, route.decode)
            with closing(batches.replies(batch_size)) as replies:
                return [outcome(index, reply) for index, reply in enumerate(replies)]

        return observed(call, run)

    def _call(
        self,
        method: str,
        states: list[Any],
        request: Json,
        /,
        *,
        model: str | None = None,
        options: Mapping[str, Any] | None = None,
        min_confidence: Floors | None = None,
        timeout: float | None = None,
        hooks: object = None,
    ) -> Call:
        if model := model or self._model:
            request["model"] = model
        if min_confidence is not None:
            options = {**(options or {}), "min_confidence": min_confidence}
        if options:
            request["options"] = dict(options)
        timeout = self._timeout if timeout is None else timeout
        if not timeout > 0:
            raise ValueError("timeout must be above 0")
        return Call(method, states, request, timeout, self._hooks + checked(hooks))

    def _post(self, call: Call, route: _Route, conclude: Callable[[Json], T]) -> T:
        def run() -> list[T]:
            body = {**call.request, route.member: call.states[0]}
            reply = self._transport.post(route.path, body, call.timeout, route.decode)
            _count_usage(call, reply)
            return [conclude(reply)]

        return observed(call, run)[0]


class Decisions:
    """OpenAI's Decisions format."""

    def __init__(self, client: Deg) -> None:
        self._client = client

    def create(
        self,
        *,
        input: str | Sequence[Mapping[str, Any]],
        questions: Sequence[Mapping[str, Any]],
        **settings: Unpack[Settings],
    ) -> Decision:
        call = self._client._call("decisions.create", [input], {"questions": questions}, **settings)
        return self._client._post(call, _DECISIONS, Decision.read)
