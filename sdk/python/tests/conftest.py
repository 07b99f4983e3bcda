"""The real servers that sdk/test.sh starts, and a scripted one for faults."""

import json
import os
import threading
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import pytest
from deg.client import Deg

Step = Callable[["Handler"], object]


@pytest.fixture
def client() -> Iterator[Deg]:
    with Deg(os.environ["SDK_TEST_URL"]) as connected:
        yield connected


@pytest.fixture
def strict() -> Iterator[Deg]:
    """A client of the server that has a key and small limits."""
    with Deg(os.environ["SDK_TEST_STRICT_URL"], api_key=os.environ["SDK_TEST_KEY"]) as connected:
        yield connected


def reply(status: int, body: object, headers: dict[str, str] | None = None, *, hang_up: bool = False) -> Step:
    def step(handler: "Handler") -> None:
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        handler.send_response(status)
        for name, value in {"Content-Length": str(len(data)), **(headers or {})}.items():
            handler.send_header(name, value)
        handler.end_headers()
        handler.wfile.write(data)
        handler.close_connection = hang_up

    return step


class Scripted(ThreadingHTTPServer):
    """Answers each request with the next of `steps`."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.steps: list[Step] = []
        self.seen: list[dict[str, Any]] = []


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Scripted
    body: Any

    def do_POST(self) -> None:
        self.body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.seen.append({"path": self.path, "port": self.client_address[1], "body": self.body})
        self.server.steps.pop(0)(self)

    def log_message(self, *_: object) -> None:
        pass


@pytest.fixture
def scripted() -> Iterator[Scripted]:
    with Scripted() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()
