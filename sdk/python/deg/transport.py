"""JSON over kept-alive HTTP connections, with retries of 429."""

import json
import os
import random
import ssl
import time
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from email.utils import mktime_tz, parsedate_tz
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from typing import Any
from urllib.parse import quote, urlsplit

from .errors import APIConnectionError, APIError, APITimeoutError, RateLimitError, refusal

Json = dict[str, Any]
Decode = Callable[[bytes], Any]

_CONNECT_SECONDS = 10.0
_FIRST_WAIT_SECONDS = 0.5
_LONGEST_WAIT_SECONDS = 30.0
_CLOSED = (ConnectionError, ssl.SSLEOFError, ssl.SSLZeroReturnError)


def _as_json(value: object) -> object:
    if dump := getattr(value, "model_dump", None):
        return dump(mode="json")
    raise TypeError(f"a {type(value).__name__} cannot be sent as JSON")


_encoder = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_as_json)


def _retry_after(response: HTTPResponse) -> float | None:
    for name, unit in ("Retry-After-Ms", 0.001), ("Retry-After", 1.0):
        with suppress(ValueError):
            return max(0.0, float(response.getheader(name, "")) * unit)
    date = parsedate_tz(response.getheader("Retry-After", ""))
    return max(0.0, mktime_tz(date) - time.time()) if date else None


def _close_all(idle: deque[HTTPConnection]) -> None:
    with suppress(IndexError):
        while True:
            idle.pop().close()


class Transport:
    """A pool of connections to one server. A deque's ends are atomic, so threads share it without a lock."""

    def __init__(self, url: str, api_key: str | None, max_retries: int) -> None:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.query or "@" in parts.netloc:
            raise ValueError("url must look like http://127.0.0.1:8790, with no query or password")
        self.origin = f"{parts.scheme}://{parts.netloc}"
        self.prefix = quote(parts.path.rstrip("/").removesuffix("/v1"), safe="/%")
        self.headers = {"Content-Type": "application/json"}
        if key := (api_key or "").strip():
            if not (key.isascii() and key.isprintable()):
                raise ValueError("api_key must be printable ASCII")
            self.headers["Authorization"] = f"Bearer {key}"
        self._tls = ssl.create_default_context() if parts.scheme == "https" else None
        self._address = parts.hostname, parts.port or (443 if self._tls else 80)
        self._max_retries = max_retries
        self._idle: deque[HTTPConnection] = deque()
        self._process = os.getpid()
        weakref.finalize(self, _close_all, self._idle)

    def close(self) -> None:
        _close_all(self._idle)

    def connect(self, timeout: float) -> HTTPConnection:
        tls = self._tls
        connection = HTTPSConnection(*self._address, context=tls) if tls else HTTPConnection(*self._address)
        connection.timeout = min(timeout, _CONNECT_SECONDS)
        connection.connect()
        return connection

    def take_idle(self) -> HTTPConnection | None:
        # A forked child that used its parent's sockets would read the parent's replies.
        if self._process != os.getpid():
            self.close()
            self._process = os.getpid()
        try:
            return self._idle.pop()
        except IndexError:
            return None

    def keep(self, connection: HTTPConnection) -> None:
        self._idle.append(connection)

    def send(self, path: str, body: Json, timeout: float) -> "Exchange":
        # A lone surrogate goes as its escape, so that the server can say where it is.
        return Exchange(self, path, _encoder.encode(body).encode(errors="backslashreplace"), timeout)

    def post(self, path: str, body: Json, timeout: float, decode: Decode = json.loads) -> Json:
        for attempt in range(self._max_retries):
            try:
                return self.send(path, body, timeout).receive(decode)
            except RateLimitError as error:
                backoff = _FIRST_WAIT_SECONDS * 2 ** min(attempt, 10) * random.uniform(0.75, 1)
                time.sleep(min(backoff if error.retry_after is None else error.retry_after, _LONGEST_WAIT_SECONDS))
        return self.send(path, body, timeout).receive(decode)


class Exchange:
    """A request that has been sent. One thread can hold several, each on its own connection."""

    def __init__(self, transport: Transport, path: str, body: bytes, timeout: float) -> None:
        self._transport, self._path, self._body, self._timeout = transport, transport.prefix + path, body, timeout
        self._connection = transport.take_idle()
        self._reused = self._connection is not None
        with self._abandoned_on_failure():
            self._write()

    def abandon(self) -> None:
        """Closes the connection, which makes the server drop the work."""
        if self._connection:
            self._connection.close()
            self._connection = None

    def receive(self, decode: Decode) -> Json:
        with self._abandoned_on_failure():
            response = self._await_response()
            data = response.read()
        if self._connection and not response.will_close:
            self._transport.keep(self._connection)
            self._connection = None
        self.abandon()
        try:
            body = decode(data)
        except ValueError:
            body = data.decode(errors="replace")
        if response.status == 200 and isinstance(body, dict):
            return body
        if response.status == 200:
            raise APIError(f"{self._transport.origin} did not answer with a JSON object; is it a deg server?")
        failure = refusal(response.status, body, response.getheader("X-Request-Id"))
        if isinstance(failure, RateLimitError):
            failure.retry_after = _retry_after(response)
        raise failure

    def _write(self) -> HTTPConnection:
        connection = self._connection = self._connection or self._transport.connect(self._timeout)
        if connection.sock.gettimeout() != self._timeout:
            connection.sock.settimeout(self._timeout)
        # A server may refuse a large body before it has all of it. Reading the reply tells that from a dead connection.
        with suppress(*_CLOSED):
            connection.request("POST", self._path, self._body, self._transport.headers)
        return connection

    def _await_response(self) -> HTTPResponse:
        assert self._connection
        try:
            response = self._connection.getresponse()
            # Some proxies say 408 as they close an idle connection.
            if not (self._reused and response.status == 408):
                return response
            response.close()
        except _CLOSED:
            if not self._reused:
                raise
        # The server closed the connection while it was idle. No request changes anything, so sending again is safe.
        self.abandon()
        return self._write().getresponse()

    @contextmanager
    def _abandoned_on_failure(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self.abandon()
            if isinstance(error, TimeoutError):
                raise APITimeoutError(f"{self._transport.origin} did not answer in time") from error
            if isinstance(error, OSError | HTTPException):
                raise APIConnectionError(f"no answer from {self._transport.origin}: {error!r}") from error
            raise
