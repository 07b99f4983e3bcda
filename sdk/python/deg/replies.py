"""The server's replies: dictionaries as sent, whose members are also typed attributes."""

from typing import TYPE_CHECKING, Any, ClassVar, Self


class Reply(dict[str, Any]):
    _optional: ClassVar[tuple[str, ...]] = ()
    """The attributes that are None when the reply lacks them."""

    # Hidden from type checkers, which would otherwise accept any name.
    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> object:
            if name in self or name in self._optional:
                return self.get(name)
            raise AttributeError(f"this {self.get('type', type(self).__name__)} has no {name!r}")


class Usage(Reply):
    input_tokens: int
    output_tokens: int


class FillUsage(Reply):
    prompt_tokens: int
    generated_tokens: int


class Probability(Reply):
    """One option or level of an answer from `decisions.create`."""

    _optional = ("label",)
    value: str | bool | int
    label: str | None
    probability: float


class Answer(Reply):
    """One question's answer. Its `type` says which attributes it has."""

    _optional = ("name", "span", "source", "null_reason", "abstention", "answer_confidence")
    type: str
    name: str | None
    choice: str | bool
    probability: float
    noul: float
    score: float
    legend: dict[str, Any]
    confidence: float
    probabilities: Any
    """A list of `Probability` from `decisions.create`, and a dictionary by option from `systemone`."""
    value: Any
    span: list[int] | None
    source: str | None
    null_reason: str | None
    text: str
    output_tokens: int
    abstention: str | None
    answer_confidence: float | None


class Decision(Reply):
    model: str
    answers: list[Answer]
    usage: Usage

    @classmethod
    def read(cls, body: dict[str, Any]) -> Self:
        answers = [Answer(answer) for answer in body["answers"]]
        for answer in answers:
            if "probabilities" in answer:
                answer["probabilities"] = [Probability(option) for option in answer["probabilities"]]
        return cls(body, answers=answers, usage=Usage(body["usage"]))


class SystemOne(Reply):
    model: str
    answers: dict[str, Answer]
    usage: Usage

    @classmethod
    def read(cls, body: dict[str, Any]) -> Self:
        answers = {name: Answer(answer) for name, answer in body["answers"].items()}
        return cls(body, answers=answers, usage=Usage(body["usage"]))


class FieldMeta(Reply):
    """How one field's value came about."""

    mode: str
    answer_confidence: float | None
    probabilities: dict[str, float] | None
    span: list[int] | None
    source: str | None
    raw: str | None
    key_span: list[int] | None
    key_source: str | None
    variant: str | None
    variant_probabilities: dict[str, float] | None
    output_tokens: int | None
    finish_reason: str | None
    null_reason: str | None
    likely_absent: bool | None
    capped: bool | None
    dropped: int | None
    dropped_reason: str | None
    abstained: bool | None
    fell_back_from: str | None


FieldMeta._optional = tuple(FieldMeta.__annotations__)


class Filled(Reply):
    _optional = ("trained_schema",)
    model: str
    value: Any
    meta: dict[str, FieldMeta]
    usage: FillUsage
    plan: str
    trained_schema: bool | None

    @classmethod
    def read(cls, body: dict[str, Any]) -> Self:
        meta = {pointer: FieldMeta(entry) for pointer, entry in body["meta"].items()}
        return cls(body, meta=meta, usage=FillUsage(body["usage"]))


class PlanField(Reply):
    _optional = ("options", "nullable", "optional")
    pointer: str
    mode: str
    options: int | None
    nullable: bool | None
    optional: bool | None


class Plan(Reply):
    _optional = ("trained_schema",)
    model: str
    plan: str
    trained_schema: bool | None
    fields: list[PlanField]
    cost: dict[str, int]

    @classmethod
    def read(cls, body: dict[str, Any]) -> Self:
        return cls(body, fields=[PlanField(field) for field in body["fields"]])
