"""JSON Schemas and pydantic models. Nothing here imports pydantic, which is optional."""

import json
from collections.abc import Mapping
from decimal import Decimal
from functools import lru_cache
from typing import Any, Protocol, Self, TypeVar

from .errors import SchemaError


class Model(Protocol):
    """What this package uses of pydantic's BaseModel."""

    @classmethod
    def model_json_schema(cls) -> dict[str, Any]: ...

    @classmethod
    def model_validate_json(cls, json_data: str, /) -> Self: ...


M = TypeVar("M", bound=Model)
Schema = Mapping[str, Any] | type[Model]

_FLOAT_DIGITS = 15


# Exporting takes pydantic longer than all the rest of a call.
@lru_cache(maxsize=256)
def _export(model: type[Model]) -> dict[str, Any]:
    return model.model_json_schema()


def json_schema(schema: Schema) -> dict[str, Any]:
    if isinstance(schema, Mapping):
        return dict(schema)
    if isinstance(schema, type) and hasattr(schema, "model_json_schema"):
        return _export(schema)
    raise SchemaError(f"the root: expected a JSON Schema as a dict, or a pydantic 2 model class, not {schema!r:.80}")


def _exact_number(text: str) -> float | Decimal:
    return float(text) if len(text) <= _FLOAT_DIGITS + 1 else Decimal(text)


_exact_decoder = json.JSONDecoder(parse_float=_exact_number)
_exact_encoder = json.JSONEncoder(default=str)


def decode_exactly(data: bytes) -> object:
    """Keeps the digits that a float would lose, for a model's Decimal fields."""
    return _exact_decoder.decode(data.decode())


def instance(model: type[M], value: object) -> M:
    # Only from JSON does a strict model accept dates, enums and tuples.
    return model.model_validate_json(_exact_encoder.encode(value))
