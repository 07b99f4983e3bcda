"""Runs the real binary on loopback, with random weights or the model that DEG_TEST_MODEL names."""

import json
import os
import re
import socket
import subprocess
import threading
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import pytest

ROOT = Path(__file__).parents[2]
KEY = "test-key"
T = TypeVar("T")


def wait_until(found: Callable[[], T | None]) -> T:
    deadline = time.monotonic() + 120
    while not (result := found()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)
    return result


@dataclass
class Server:
    url: str
    process: subprocess.Popen[bytes]

    def metric(self, series: str) -> float:
        request = urllib.request.Request(f"{self.url}/metrics", headers={"Authorization": f"Bearer {KEY}"})
        with urllib.request.urlopen(request) as reply:
            return float(reply.read().decode().split(f"\n{series} ")[1].split()[0])

    def start_slow_request(self, questions: int) -> socket.socket:
        """Returns once the request has been admitted. Closing the socket drops it."""
        asked = {str(i): {"type": "noul", "instructions": f"{i} {'why ' * 500}?"} for i in range(questions)}
        body = json.dumps({"state": "slow", "questions": asked})
        head = f"POST /v1/systemone HTTP/1.1\r\nHost: deg\r\nAuthorization: Bearer {KEY}\r\nContent-Length: {len(body)}"
        connection = socket.create_connection(("127.0.0.1", int(self.url.rsplit(":", 1)[1])))
        connection.sendall(f"{head}\r\n\r\n{body}".encode())
        wait_until(lambda: self.metric("deg_queue_requests") == 1)
        return connection


@contextmanager
def serving(model: str, folder: Path, **settings: str) -> Iterator[Server]:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("DEG_", "OTEL_"))}
    settings = {"DEG_MODEL": model, "DEG_PORT": "0", "DEG_THREADS": "1", "DEG_API_KEY": KEY, **settings}
    log = folder / "log"
    with log.open("wb") as out:
        process = subprocess.Popen([ROOT / "bin/deg", "serve"], env=inherited | settings, stderr=out)

    def ready() -> re.Match[str] | None:
        assert process.poll() is None, log.read_text()
        return re.search(r'"msg":"ready","url":"(.*?)"', log.read_text())

    try:
        yield Server(wait_until(ready)[1], process)
    finally:
        process.kill()
        process.wait()


@pytest.fixture(scope="session")
def model(tmp_path_factory: pytest.TempPathFactory) -> str:
    if named := os.environ.get("DEG_TEST_MODEL"):
        return named
    folder = tmp_path_factory.mktemp("model")
    subprocess.run(["./build.sh", "go", "run", "./tools/synthetic", "tiny-llama", folder], cwd=ROOT, check=True)
    return str(folder)


@pytest.fixture
def server(model: str, tmp_path: Path) -> Iterator[Server]:
    with serving(model, tmp_path) as running:
        yield running


@pytest.fixture
def busy(model: str, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    """A server that refuses two requests for overload, and then has room."""
    settings = {"DEG_MAX_QUEUED_WORK": "2", "DEG_MAX_WORK": "100000000", "DEG_DEVICE": "reference"}
    with serving(model, tmp_path_factory.mktemp("busy"), **settings) as running:
        slow, done = running.start_slow_request(400), threading.Event()

        def release() -> None:
            while running.metric('deg_refusals_total{code="overloaded"}') < 2 and not done.wait(0.01):
                pass
            slow.close()

        watcher = threading.Thread(target=release)
        watcher.start()
        yield running
        done.set()
        watcher.join()
        assert running.metric('deg_refusals_total{code="overloaded"}') >= 2
        assert running.metric("deg_cancellations_total") == 1
