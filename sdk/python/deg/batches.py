"""Many states over a batch route, in order, at the pace that the server can take."""

import re
from collections import deque
from collections.abc import Generator
from dataclasses import dataclass
from typing import Any

from .errors import APIConnectionError, APIError, APITimeoutError, LimitError, RateLimitError, refusal
from .transport import Decode, Exchange, Json, Transport

_ITEM = re.compile(r"(?:contexts|states)\[(\d+)\]:? ?")


@dataclass
class Batches:
    transport: Transport
    path: str
    member: str
    """The member of the body that holds the states."""
    request: Json
    states: list[Any]
    timeout: float
    decode: Decode
    done: int = 0

    def replies(self, batch_size: int) -> Generator[Json | APIError, None, None]:
        """Gives each state's reply, or the error that is that state's alone."""
        size, overlap = batch_size, True
        while self.done < len(self.states):
            overlap = overlap and self.done + size < len(self.states)
            try:
                for batch in self._overlapped(size) if overlap else [self._alone(size)]:
                    for result in batch["results"]:
                        self.done += 1
                        yield refusal(422, result) if "error" in result else result
            except APITimeoutError:
                raise
            except (RateLimitError, APIConnectionError):
                # The server takes only one large batch at a time, so the other in flight may be the cause.
                if not overlap:
                    raise
                overlap = False
            except APIError as error:
                item = _ITEM.match(error.args[0])
                if size > 1 and (item or isinstance(error, LimitError)):
                    size = (min(size, len(self.states) - self.done) + 1) // 2
                elif item:
                    error.args = (error.args[0][item.end() :],)
                    size, self.done = batch_size, self.done + 1
                    yield error
                else:
                    raise

    def _body(self, start: int, size: int) -> Json:
        return {**self.request, self.member: self.states[start : start + size]}

    def _alone(self, size: int) -> Json:
        return self.transport.post(self.path, self._body(self.done, size), self.timeout, self.decode)

    def _overlapped(self, size: int) -> Generator[Json, None, None]:
        """Keeps a second batch in flight, so that the engine does not idle between two."""
        sent: deque[Exchange] = deque()
        try:
            for start in range(self.done, len(self.states), size):
                sent.append(self.transport.send(self.path, self._body(start, size), self.timeout))
                if len(sent) == 2:
                    yield sent.popleft().receive(self.decode)
            yield sent.popleft().receive(self.decode)
        finally:
            for exchange in sent:
                exchange.abandon()
