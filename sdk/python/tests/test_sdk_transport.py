"""Connections, timeouts and retries, against a scripted server."""

import os
import socket
import threading
import time
from email.utils import formatdate

import deg
import pytest
from conftest import Handler, Scripted, Step, reply
from deg.client import Deg

FILLED = {"model": "m", "value": 1, "meta": {}, "usage": {"prompt_tokens": 1, "generated_tokens": 0}}
OK = reply(200, FILLED)


def busy(headers: dict[str, str] | None = None) -> Step:
    return reply(429, {"error": {"code": "overloaded", "message": "busy"}}, headers)


@pytest.fixture
def waits(monkeypatch: pytest.MonkeyPatch) -> list[float]:
    slept: list[float] = []
    monkeypatch.setattr(time, "sleep", slept.append)
    return slept


def ports(server: Scripted) -> int:
    return len({request["port"] for request in server.seen})


def test_a_connection_is_kept_alive(scripted: Scripted) -> None:
    scripted.steps = [OK, reply(400, {"detail": "no"}), OK]
    with Deg(f"{scripted.url}/behind/v1/", model="mine") as client:
        client.decide("", {})
        with pytest.raises(deg.BadRequestError):
            client.decide("", {})
        client.decide("", {}, model="other")
    assert ports(scripted) == 1 and scripted.seen[0]["path"] == "/behind/v1/fill"
    assert [request["body"]["model"] for request in scripted.seen] == ["mine", "mine", "other"]


def hang_up(handler: Handler) -> None:
    handler.close_connection = True


@pytest.mark.parametrize(
    "steps",
    [[reply(200, FILLED, hang_up=True), OK], [OK, hang_up, OK], [OK, reply(408, b"", hang_up=True), OK]],
)
@pytest.mark.parametrize("state", ["short", "long" * 1_000_000], ids=["short", "long"])
def test_a_closed_connection_fails_no_call(scripted: Scripted, steps: list[Step], state: str) -> None:
    scripted.steps = list(steps)
    with Deg(scripted.url, max_retries=0) as client:
        assert [client.decide(state, {}), client.decide(state, {})] == [1, 1]
    assert ports(scripted) == 2


def test_a_forked_child_makes_its_own_connection(scripted: Scripted, monkeypatch: pytest.MonkeyPatch) -> None:
    scripted.steps = [OK, OK]
    with Deg(scripted.url) as client:
        client.decide("", {})
        monkeypatch.setattr(os, "getpid", lambda: -1)
        client.decide("", {})
    assert ports(scripted) == 2


@pytest.mark.parametrize(
    ("headers", "least", "most"),
    [
        ({"Retry-After": "3"}, 3, 3),
        ({"Retry-After": "1", "Retry-After-Ms": "250"}, 0.25, 0.25),
        ({"Retry-After": formatdate(0, usegmt=True)}, 0, 0),
        ({"Retry-After": formatdate(2**32, usegmt=True)}, 30, 30),
        ({"Retry-After": "soon"}, 0.375, 0.5),
    ],
)
def test_retry_after(
    scripted: Scripted, waits: list[float], headers: dict[str, str], least: float, most: float
) -> None:
    scripted.steps = [busy(headers), OK]
    with Deg(scripted.url) as client:
        assert client.decide("", {}) == 1
    assert len(waits) == 1 and least <= waits[0] <= most


@pytest.mark.parametrize(
    ("step", "kind", "requests"),
    [
        (busy(), deg.RateLimitError, 3),
        (reply(503, {"error": {"message": "loading"}}, {"Retry-After": "1"}), deg.ServerError, 1),
        (reply(502, b"<html>Bad gateway"), deg.ServerError, 1),
        (reply(200, b"<html>Welcome"), deg.APIError, 1),
        (reply(307, b"", {"Location": "/elsewhere"}), deg.APIError, 1),
        (reply(200, b"{", {"Content-Length": "9"}, hang_up=True), deg.APIConnectionError, 1),
        (hang_up, deg.APIConnectionError, 1),
    ],
)
@pytest.mark.usefixtures("waits")
def test_only_429_is_retried(scripted: Scripted, step: Step, kind: type[Exception], requests: int) -> None:
    scripted.steps = [step] * 3
    with Deg(scripted.url) as client, pytest.raises(kind):
        client.decide("", {})
    assert len(scripted.seen) == requests


def test_a_late_reply_is_not_taken_for_the_next(scripted: Scripted) -> None:
    both = threading.Barrier(2, timeout=10)
    scripted.steps = [lambda _: both.wait(), OK]
    with Deg(scripted.url) as client:
        with pytest.raises(deg.APITimeoutError):
            client.decide("", {}, timeout=0.2)
        both.wait()
        assert client.decide("", {}) == 1
    assert ports(scripted) == 2


def test_no_server() -> None:
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(deg.APIConnectionError, match="no answer from http://127.0.0.1"):
            Deg(f"http://127.0.0.1:{unheard.getsockname()[1]}").decide("", {})


def test_two_batches_are_in_flight(scripted: Scripted) -> None:
    both = threading.Barrier(2, timeout=10)

    def echo(handler: Handler) -> None:
        both.wait()
        reply(200, {"results": [{**FILLED, "value": state} for state in handler.body["contexts"]]})(handler)

    scripted.steps = [echo] * 2
    with Deg(scripted.url) as client:
        assert client.decide_batch(["a", "b", "c"], {}, batch_size=2) == ["a", "b", "c"]
    assert [request["path"] for request in scripted.seen] == ["/v1/fill/batch"] * 2


@pytest.mark.parametrize(
    ("url", "key"),
    [("localhost:8790", None), ("http://me:secret@localhost", None), ("http://localhost", "secret\nkey")],
)
def test_bad_settings_are_refused_without_quoting_secrets(url: str, key: str | None) -> None:
    with pytest.raises(ValueError, match="must") as caught:
        Deg(url, api_key=key)
    assert "secret" not in str(caught.value)
