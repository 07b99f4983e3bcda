"""What `decide` makes of a reply: its values, and how sure they are."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from .abstentions import Floors, unescape, withdraw
from .errors import AbstainedError
from .replies import Answer, FieldMeta, SystemOne, Usage
from .schemas import Model, instance

T = TypeVar("T")


def _field_name(pointer: str) -> str:
    """The bare name of a top-level field, unless that could be taken for a pointer."""
    if pointer.count("/") != 1 or pointer.startswith("/~1"):
        return pointer
    return unescape(pointer[1:])


class ByField(dict[str, T]):
    """Keyed by name at the top level and by JSON pointer below it. `[]` also takes a top-level field's pointer."""

    def __missing__(self, key: str) -> T:
        if key.startswith("/") and (name := _field_name(key)) in self:
            return self[name]
        raise KeyError(key)


@dataclass(frozen=True)
class Details(Generic[T]):
    values: T
    """What the call returns without `return_details`."""
    probabilities: ByField[dict[str, float]]
    """Of decided fields, by option."""
    answer_confidence: ByField[float]
    """The probability of the reported answer, which is what `min_confidence` tests."""
    confidence: ByField[float]
    """Of decided fields: one minus the normalised entropy of the probabilities."""
    spans: ByField[tuple[int, int]]
    """Of copied fields: `state[start:end]` is the text."""
    abstained: list[str]
    usage: Usage
    model: str
    meta: ByField[Any]
    """All that the server said of each field."""


def _certainty(probabilities: Iterable[float], outcomes: int) -> float:
    if outcomes < 2:
        return 1.0
    return max(0.0, 1 + sum([p * math.log(p) for p in probabilities if p > 0]) / math.log(outcomes))


def _describe(values: T, meta: ByField[Any], usage: Usage, model: str) -> Details[T]:
    details = Details(values, ByField(), ByField(), ByField(), ByField(), [], usage, model, meta)
    for name, entry in meta.items():
        if by_option := entry.get("probabilities"):
            details.probabilities[name] = by_option
            if entry.get("mode") == "decide.labels":
                # Each label is a yes or no of its own.
                certainty = sum(_certainty((p, 1 - p), 2) for p in by_option.values()) / len(by_option)
            else:
                certainty = _certainty(by_option.values(), len(by_option))
            details.confidence[name] = certainty
        if "answer_confidence" in entry:
            details.answer_confidence[name] = entry["answer_confidence"]
        if span := entry.get("span"):
            details.spans[name] = span[0], span[1]
        if entry.get("abstained") or entry.get("abstention") == "abstained":
            details.abstained.append(name)
    return details


def fill_usage(body: dict[str, int]) -> Usage:
    return Usage(input_tokens=body["prompt_tokens"], output_tokens=body["generated_tokens"])


def _fill_details(reply: dict[str, Any], values: T) -> Details[T]:
    meta = ByField({_field_name(pointer): FieldMeta(entry) for pointer, entry in reply["meta"].items()})
    return _describe(values, meta, fill_usage(reply["usage"]), reply["model"])


def conclude_fill(reply: dict[str, Any], model: type[Model] | None, floors: Floors, return_details: bool) -> object:
    values = reply["value"]
    unsure = [
        _field_name(pointer)
        for pointer, entry in reply["meta"].items()
        if "abstained" in entry and not withdraw(values, pointer, entry, floors, may_add_none=model is None)
    ]
    if unsure:
        error = AbstainedError(f"under min_confidence, and cannot be None: {', '.join(map(repr, unsure))}")
        error.fields, error.details = unsure, _fill_details(reply, values)
        raise error
    if model:
        values = instance(model, values)
    return _fill_details(reply, values) if return_details else values


def _as_meta(answer: Answer) -> Answer:
    meta = Answer(answer)
    if answer.type == "noul":
        meta["probabilities"] = {"false": round(1 - answer.noul, 6), "true": answer.noul}
    if "probabilities" in meta:
        meta.setdefault("answer_confidence", max(meta.probabilities.values()))
    elif "confidence" in meta:
        meta.setdefault("answer_confidence", answer.confidence)
    return meta


def conclude_questions(body: dict[str, Any], return_details: bool) -> object:
    reply = SystemOne.read(body)
    if not return_details:
        return reply.answers
    meta = ByField({name: _as_meta(answer) for name, answer in reply.answers.items()})
    return _describe(reply.answers, meta, reply.usage, reply.model)
