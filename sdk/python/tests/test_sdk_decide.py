"""`decide` and `decide_batch` against the real server. Its weights are random, so each text admits one answer."""

import datetime
import enum
import math
import os
from contextlib import nullcontext
from decimal import Decimal
from typing import Any, Literal

import deg
import pytest
from conftest import Scripted, reply
from deg.client import Deg
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

TEXT = "🙂 Order AB-1234 was charged twice."
ORDER_ID = {"type": "string", "pattern": r"^[A-Z]{2}-\d{4}$"}
QUESTIONS: dict[str, dict[str, Any]] = {
    "urgent": {"type": "noul", "instructions": "Is it urgent?"},
    "desk": {"type": "choice", "criteria": {"billing": None, "sales": None}},
    "id": {"type": "extract", "instructions": "Which order?"},
}


def required(**properties: object) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties)}


ORDER = required(id=ORDER_ID)


@pytest.mark.parametrize("options", [[1, 2, 3], [True, False], [1.5, 2.5], ["1", "2"], [[1], [2]]])
def test_types_are_exact(client: Deg, options: list[object]) -> None:
    value = client.decide(TEXT, schema=required(pick={"enum": options}))["pick"]
    assert value in options and type(value) is type(options[0])


class Desk(enum.Enum):
    BILLING = "billing"
    SALES = "sales"


class Ticket(BaseModel):
    model_config = ConfigDict(strict=True)
    desk: Desk
    level: Literal[1, 2, 3]
    day: datetime.date = Field(alias="sent on")


class Payment(BaseModel):
    amount: Decimal

    @field_validator("amount")
    @classmethod
    def not_thirteen(cls, amount: Decimal) -> Decimal:
        assert amount != 13
        return amount


def test_models(client: Deg) -> None:
    ticket = client.decide("Sent on 2024-03-25.", schema=Ticket)
    assert isinstance(ticket.desk, Desk) and type(ticket.level) is int and ticket.day == datetime.date(2024, 3, 25)
    assert client.decide("Sent on 2024-03-25.", Ticket, return_details=True).values == ticket
    for amount in "0.1", "12345678901234567890.12":
        assert client.decide(f"Paid ${amount}", Payment).amount == Decimal(amount)
    assert client.decide(Payment(amount=Decimal(7)), Payment).amount == 7


def test_details(client: Deg) -> None:
    schema = required(id=ORDER_ID, level={"enum": [1, 2, 3]}, sure={"const": 1}, more=required(ok={"type": "boolean"}))
    details = client.decide(TEXT, schema, return_details=True)
    assert details.values == client.decide(TEXT, schema)
    assert TEXT[slice(*details.spans["id"])] == "AB-1234"
    by_level = details.probabilities["level"]
    assert details.answer_confidence["/level"] == by_level[str(details.values["level"])] == max(by_level.values())
    bits = -sum(p * math.log2(p) for p in by_level.values())
    assert details.confidence["level"] == pytest.approx(1 - bits / math.log2(3))
    assert details.confidence["sure"] == 1
    assert set(details.probabilities) == {"level", "sure", "/more/ok"}
    assert details.usage == {"input_tokens": client.fill(TEXT, schema).usage.prompt_tokens, "output_tokens": 0}


def test_questions(client: Deg) -> None:
    answers = client.decide(TEXT, questions=QUESTIONS)
    assert answers == client.systemone(TEXT, QUESTIONS).answers
    details = client.decide(TEXT, questions=QUESTIONS, return_details=True)
    assert details.values == answers and details.probabilities["urgent"]["true"] == answers["urgent"].noul
    assert set(details.answer_confidence) == set(QUESTIONS)
    unsure = client.decide(TEXT, questions=QUESTIONS, min_confidence={"desk": 1}, return_details=True)
    assert unsure.abstained == ["desk"] and unsure.values["desk"].abstention == "abstained"


class Nullable(BaseModel):
    desk: Desk | None = Desk.SALES


class Defaulted(BaseModel):
    desk: Desk = Desk.SALES


@pytest.mark.parametrize(
    ("schema", "values"),
    [
        (required(ok={"type": ["boolean", "null"]}), {"ok": None}),
        ({"properties": {"a/b": {"type": "boolean"}}}, {"a/b": None}),
        (required(pair={"prefixItems": [{"properties": {"ok": {"type": "boolean"}}}]}), {"pair": [{"ok": None}]}),
        ({"enum": ["a", "b", None]}, None),
        (Nullable, Nullable(desk=None)),
    ],
)
def test_an_abstention_is_none(client: Deg, schema: dict[str, Any], values: object) -> None:
    assert client.decide(TEXT, schema, min_confidence=1) == values


@pytest.mark.parametrize(
    ("schema", "field"),
    [
        (required(ok={"type": "boolean"}, other={"type": ["boolean", "null"]}), "ok"),
        (required(more=required(ok={"type": "boolean"})), "/more/ok"),
        (required(tags={"items": {"enum": ["a", "b"]}, "minItems": 1}), "tags"),
        (Defaulted, "desk"),
    ],
)
def test_an_abstention_that_cannot_be_none_raises(client: Deg, schema: dict[str, Any], field: str) -> None:
    with pytest.raises(deg.AbstainedError, match=field) as caught:
        client.decide(TEXT, schema, min_confidence=1)
    assert caught.value.fields == [field] and caught.value.details.answer_confidence[field] < 1
    client.decide(TEXT, schema, min_confidence=0.01)


@pytest.mark.parametrize(
    ("floors", "raises"),
    [
        (0.8, False),
        (0.95, True),
        ({"/rows/*/tags": 0.95}, True),
        ({"/rows/*/tags": {"a": 0.5}, "default": 0.95}, False),
        ({"/rows/*/tags": {"b": 0.8, "default": 0.95}}, True),
        ({"/rows/*/other": 0.95, "default": 0.8}, False),
    ],
)
def test_only_a_label_kept_under_its_floor_raises(scripted: Scripted, floors: float, raises: bool) -> None:
    meta = {"/rows/0/tags": {"mode": "decide.labels", "probabilities": {"a": 0.9, "b": 0.6}, "abstained": True}}
    usage = {"prompt_tokens": 1, "generated_tokens": 0}
    scripted.steps = [reply(200, {"model": "m", "value": {"rows": [{"tags": ["a"]}]}, "meta": meta, "usage": usage})]
    with Deg(scripted.url) as client, pytest.raises(deg.AbstainedError) if raises else nullcontext():
        assert client.decide("", {}, min_confidence=floors) == {"rows": [{"tags": ["a"]}]}


@pytest.mark.parametrize("batch_size", [1, 3, 4, 100])
def test_batches_keep_order(strict: Deg, batch_size: int) -> None:
    """This server takes 8 texts in a batch, and one batch at a time."""
    orders = [f"AB-{number}" for number in range(1000, 1020)]
    assert strict.decide_batch(iter(orders), ORDER, batch_size=batch_size) == [{"id": order} for order in orders]


def test_a_batch_equals_single_calls(client: Deg) -> None:
    states: list[Any] = [TEXT, {"note": "Thanks!"}, ""]
    asked: dict[str, Any]
    for asked in {"questions": QUESTIONS}, {"schema": Nullable}:
        singly = [client.decide(state, return_details=True, **asked) for state in states]
        assert client.decide_batch(states, return_details=True, batch_size=2, **asked) == singly
    assert client.decide_batch([], ORDER) == []


@pytest.mark.parametrize(
    ("bad", "kind"), [("none", deg.UnfillableError), ("word " * 2000, deg.LimitError), (None, deg.BadRequestError)]
)
def test_a_bad_state_is_named(strict: Deg, bad: str, kind: type[deg.DegError]) -> None:
    states = [TEXT] * 5 + [bad] + [TEXT] * 4
    with pytest.raises(kind, match=r"^states\[5\]: (?!contexts)") as caught:
        strict.decide_batch(states, ORDER, batch_size=4)
    assert caught.value.index == 5
    results = strict.decide_batch(states, ORDER, batch_size=4, return_exceptions=True)
    assert [type(result) for result in results] == [dict] * 5 + [kind] + [dict] * 4


def test_batch_errors() -> None:
    with Deg(os.environ["SDK_TEST_URL"]) as client:
        results = client.decide_batch(["12", "13"], Payment, return_exceptions=True)
        assert [type(result) for result in results] == [Payment, ValidationError]
        with pytest.raises(deg.SchemaError):
            client.decide_batch([TEXT] * 3, {"$ref": "#/b"}, batch_size=1, return_exceptions=True)
        with pytest.raises(TypeError, match="list of states"):
            client.decide_batch(TEXT, ORDER)
        with pytest.raises(ValueError, match="batch_size"):
            client.decide_batch([TEXT], ORDER, batch_size=0)
