"""The plain calls, their errors and their hooks, against the real server."""

import json
import os
import pickle
import urllib.request
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import deg
import pytest
from deg.client import Deg

TEXT = "🙂 Order AB-1234 was charged twice."
ORDER = {"properties": {"id": {"type": "string", "pattern": r"^[A-Z]{2}-\d{4}$"}}, "required": ["id"]}
URGENT = {"urgent": {"type": "noul", "instructions": "Is it urgent?"}}
PREDICATE = [{"type": "predicate", "instructions": "Is it urgent?"}]
LONG = "word " * 2000


def raw(path: str, **body: object) -> object:
    with urllib.request.urlopen(os.environ["SDK_TEST_URL"] + path, json.dumps(body).encode()) as response:
        return json.load(response)


def test_the_installed_wheel_is_under_test() -> None:
    assert "site-packages" in deg.__file__
    assert os.path.exists(os.path.join(os.path.dirname(deg.__file__), "py.typed"))


def test_decisions(client: Deg) -> None:
    question = {
        "type": "choice",
        "name": "resend",
        "instructions": "Resend?",
        "choices": [{"value": True}, {"value": "no"}],
    }
    decision = client.decisions.create(model="gpt-6-luna", input=TEXT, questions=[question])
    answer = decision.answers[0]
    assert answer.choice == max(answer.probabilities, key=lambda option: option.probability).value
    assert answer.name == "resend" and decision.usage.input_tokens > 0
    refused = client.decisions.create(input=TEXT, questions=[question], min_confidence=1).answers[0]
    with pytest.raises(AttributeError, match="this refusal has no 'choice'"):
        _ = refused.choice


def test_systemone_and_fill_give_what_the_server_sent(client: Deg) -> None:
    answered = client.systemone(state={"note": TEXT}, questions=URGENT, model="jev-latest")
    assert answered == raw("/v1/systemone", state={"note": TEXT}, questions=URGENT)
    assert 0 < answered.answers["urgent"].noul < 1
    filled = client.fill(context=TEXT, schema=ORDER)
    assert filled == raw("/v1/fill", context=TEXT, schema=ORDER) == pickle.loads(pickle.dumps(filled))
    assert (filled.value, filled.meta["/id"].span, filled.meta["/id"].null_reason) == ({"id": "AB-1234"}, [8, 15], None)


def test_compile_schema(client: Deg) -> None:
    plan = client.compile_schema({"properties": {"a": {"enum": [1, 2]}, "b": {"items": {"type": "number"}}}})
    assert [(field.pointer, field.mode) for field in plan.fields] == [("/a", "decide.choice"), ("/b/*", "extract")]


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda c: c.decide("", {"properties": {"a": {"$ref": "#/b"}}}), deg.SchemaError, "/properties/a/$ref: "),
        (lambda c: c.compile_schema({"items": {"format": "regex"}}), deg.SchemaError, "/items"),
        (lambda c: c.decide("", "{}"), deg.SchemaError, "expected a JSON Schema"),
        (lambda c: c.fill("none", ORDER), deg.UnfillableError, "/id: "),
        (lambda c: c.fill(TEXT, ORDER, model="other"), deg.NotFoundError, "other"),
        (lambda c: c.fill(TEXT, ORDER, min_confidence={"di": 1}), deg.BadRequestError, "/min_confidence/di"),
        (lambda c: c.fill("\ud800", ORDER), deg.BadRequestError, "surrogate"),
        (lambda c: c.fill(LONG, ORDER), deg.LimitError, "token limit"),
        (lambda c: c.fill("x" * 20_000_000, ORDER), deg.LimitError, "bytes"),
        (lambda c: c.systemone(LONG, URGENT), deg.LimitError, "token limit"),
        (lambda c: c.systemone(TEXT, {"q": {"type": "choice"}}), deg.BadRequestError, "questions.q.choice.criteria"),
        (lambda c: c.systemone(TEXT, {"q": {"type": "noul"}}), deg.BadRequestError, "needs instructions"),
        (lambda c: c.decisions.create(input=LONG, questions=PREDICATE), deg.LimitError, "token limit"),
        (lambda c: c.decisions.create(input=TEXT, questions=[]), deg.BadRequestError, "questions"),
        (lambda c: c.decide(TEXT), TypeError, "either schema= or questions="),
        (lambda c: c.decide(TEXT, ORDER, questions=URGENT), TypeError, "either schema= or questions="),
        (lambda c: c.decide(TEXT, ORDER, min_confidance=1), TypeError, "min_confidance"),
        (lambda c: c.decide(TEXT, ORDER, hooks=[print]), TypeError, "on_predict_start"),
        (lambda c: c.decide(b"bytes", ORDER), TypeError, "bytes cannot be sent"),
    ],
)
def test_errors_are_typed(strict: Deg, call: Callable[[Deg], object], kind: type[Exception], words: str) -> None:
    with pytest.raises(kind) as caught:
        call(strict)
    assert words in str(caught.value)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
    assert strict.decide(TEXT, ORDER) == {"id": "AB-1234"}


def test_errors_carry_the_reply(client: Deg) -> None:
    assert issubclass(deg.SchemaError, ValueError)
    with pytest.raises(deg.UnfillableError) as caught:
        client.decide("none", ORDER)
    error = caught.value
    assert (error.status, error.code, error.pointer, error.partial["value"]) == (422, "unfillable", "/id", {})
    assert error.request_id and error.request_id.startswith("req_")


@pytest.mark.parametrize("key", [None, "wrong"])
def test_a_bad_key(key: str | None) -> None:
    with Deg(os.environ["SDK_TEST_STRICT_URL"], api_key=key) as client, pytest.raises(deg.AuthenticationError):
        client.systemone(TEXT, URGENT)


def test_threads_share_a_client(client: Deg) -> None:
    orders = [f"AB-{number}" for number in range(1000, 1100)]
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(lambda order: client.decide(f"See {order}.", ORDER)["id"], orders)) == orders


class Log:
    def __init__(self) -> None:
        self.events: list[tuple[Any, ...]] = []

    def on_predict_start(self, call: deg.Call) -> None:
        self.events.append(("start", call.method))

    def on_predict_end(self, call: deg.Call) -> None:
        assert call.elapsed_ms
        self.events.append(("end", call.results, call.usage.input_tokens))

    def on_error(self, call: deg.Call) -> None:
        self.events.append(("error", type(call.error)))


class Redact:
    def on_predict_start(self, call: deg.Call) -> None:
        call.states = [state.replace("1234", "0000") for state in call.states]


def test_hooks() -> None:
    log, redacted = Log(), {"id": "AB-0000"}
    with Deg(os.environ["SDK_TEST_URL"], hooks=[log]) as client:
        details = client.decide(TEXT, ORDER, hooks=Redact(), return_details=True)
        assert client.decide_batch([TEXT] * 3, ORDER, hooks=[Redact()], batch_size=2) == [redacted] * 3
        with pytest.raises(deg.UnfillableError):
            client.fill("none", ORDER)
    tokens = details.usage.input_tokens
    assert log.events == [
        ("start", "decide"),
        ("end", [details], tokens),
        ("start", "decide_batch"),
        ("end", [redacted] * 3, 3 * tokens),
        ("start", "fill"),
        ("error", deg.UnfillableError),
    ]
