"""Stock clients, changed in nothing but their base URL."""

import json
import os
import signal
import subprocess
from pathlib import Path

import openai
import openapi_spec_validator
import pytest
import typesafe_sdk as typesafe
from conftest import KEY, ROOT, Server, serving

HERE = Path(__file__).parent
TEXT = "The parcel came late and the lid is cracked."
TOO_LONG = "word " * 80_000


@pytest.mark.parametrize("key", [KEY, ""])
def test_jevcompat(model: str, tmp_path: Path, key: str) -> None:
    report = tmp_path / "report.json"
    with serving(model, tmp_path, DEG_API_KEY=key) as server:
        subprocess.run(
            ["jevcompat", "test", server.url, "--json", report, *(["--key", key] if key else [])], check=True
        )
    not_passed = {r["id"]: r["status"] for r in json.loads(report.read_text())["results"] if r["status"] != "pass"}
    other_mode = ["auth.ignored-when-off"] if key else ["auth.bearer", "auth.missing", "auth.invalid"]
    assert not_passed == dict.fromkeys(other_mode, "skip")


def test_openai(server: Server, busy: Server) -> None:
    client = openai.OpenAI(base_url=f"{server.url}/v1", api_key=KEY, _strict_response_validation=True)
    questions = [
        {"type": "predicate", "instructions": "Was anything damaged?"},
        {"type": "choice", "name": "resend", "instructions": "Resend?", "choices": [{"value": True}, {"value": "no"}]},
        {"type": "score", "instructions": "How bad?", "levels": [{"label": "mild"}, {"label": "severe"}]},
    ]

    def ask(client: openai.OpenAI, **changes: object) -> "openai.types.Decision":
        return client.decisions.create(**{"model": "gpt-6-luna", "input": TEXT, "questions": questions, **changes})

    reply = ask(client)
    assert [(a.type, a.name) for a in reply.answers] == [("predicate", None), ("choice", "resend"), ("score", None)]
    assert [p.value for p in reply.answers[1].probabilities] == [True, "no"]
    assert reply.usage.total_tokens > 0 and reply._request_id.startswith("req_")
    assert {a.type for a in ask(client, extra_body={"options": {"min_confidence": 1}}).answers} == {"refusal"}
    assert reply.model in [m.id for m in client.models.list()]

    with pytest.raises(openai.BadRequestError) as refusal:
        ask(client, questions=[])
    assert (refusal.value.code, refusal.value.param) == ("empty_array", "questions")
    with pytest.raises(openai.BadRequestError, match="exceeds the token limit"):
        ask(client, input=TOO_LONG)
    with pytest.raises(openai.APIStatusError, match="413"):
        ask(client, input="x" * (30 << 20))
    with pytest.raises(openai.NotFoundError):
        ask(client, model="gpt-2")
    with pytest.raises(openai.AuthenticationError):
        ask(client.with_options(api_key="wrong"))
    with pytest.raises(openai.RateLimitError):
        ask(client.with_options(base_url=f"{busy.url}/v1", max_retries=0))
    assert len(ask(client.with_options(base_url=f"{busy.url}/v1")).answers) == 3


def test_typesafe(server: Server, busy: Server) -> None:
    questions = {
        "damaged": typesafe.Noul(instructions="Was anything damaged?"),
        "desk": typesafe.Choice(instructions="Who takes it?", criteria={"returns": "Faulty goods", "sales": None}),
        "harm": typesafe.Score(instructions="How bad?", criteria=["mild", {"level": "severe"}]),
    }
    client = typesafe.TypeSafeClient(base_url=server.url, api_key=KEY)
    reply = client.system_one(state={"note": TEXT}, questions=questions)
    assert 0 <= reply.nouls["damaged"].noul <= 1
    assert reply.choices["desk"].choice in ("returns", "sales")
    assert list(reply.scores["harm"].legend.values()) == ["mild", {"level": "severe"}]
    assert reply.model in [m.name for m in client.models.list().models]

    with pytest.raises(typesafe.TypeSafeBadRequestError, match="exceeds the token limit"):
        client.system_one(state=TOO_LONG, questions=questions)
    with pytest.raises(typesafe.TypeSafeUnprocessableEntityError, match="criteria"):
        client.system_one(state=TEXT, questions={"q": typesafe.Score(criteria=list("abcdefghijk"))})
    with pytest.raises(typesafe.TypeSafeAuthenticationError):
        typesafe.TypeSafeClient(base_url=server.url, api_key="wrong").system_one(state=TEXT, questions=questions)
    impatient = typesafe.TypeSafeClient(base_url=busy.url, api_key=KEY, retry=typesafe.RetryPolicy(max_retries=0))
    with pytest.raises(typesafe.TypeSafeRateLimitError):
        impatient.system_one(state=TEXT, questions=questions)
    assert typesafe.TypeSafeClient(base_url=busy.url, api_key=KEY).system_one(state=TEXT, questions=questions).answers


@pytest.mark.parametrize("command", ["node openai.js", "node typesafe.js", "../../bin/openaigo.test"])
def test_other_languages(server: Server, busy: Server, command: str) -> None:
    settings = {"DEG_URL": server.url, "DEG_BUSY_URL": busy.url, "DEG_API_KEY": KEY}
    subprocess.run(command.split(), cwd=HERE, env=os.environ | settings, check=True)


def test_playground(server: Server) -> None:
    settings = {"DEG_URL": server.url, "DEG_API_KEY": KEY}
    subprocess.run(["node", "playground.js"], cwd=HERE, env=os.environ | settings, check=True)


def test_sigterm_drains(server: Server) -> None:
    with server.start_slow_request(20) as connection:
        server.process.send_signal(signal.SIGTERM)
        assert connection.makefile("rb").readline().startswith(b"HTTP/1.1 200")
    assert server.process.wait() == 0


def test_openapi_is_valid() -> None:
    openapi_spec_validator.validate(json.loads((ROOT / "server/openapi.json").read_text()))
