"""Tells an abstention that left no guess in the value from one that the schema forced the server to keep."""

import json
from collections.abc import Mapping
from typing import Any

Floors = float | Mapping[str, float | Mapping[str, float]]


def unescape(step: str) -> str:
    return step.replace("~1", "/").replace("~0", "~")


def _names(key: str, steps: list[str]) -> bool:
    """Whether a key of `min_confidence` names the field at these steps."""
    if not key.startswith("/"):
        return steps == ([key] if key else [])
    pattern = key.split("/")[1:]
    return len(pattern) == len(steps) and all(
        unescape(wanted) in ("*", step) for wanted, step in zip(pattern, steps, strict=True)
    )


def _floor(floors: Floors, steps: list[str], option: str) -> float:
    if not isinstance(floors, Mapping):
        return floors
    default = floors.get("default", 0)
    default = 0 if isinstance(default, Mapping) else default
    own = next((floor for key, floor in floors.items() if _names(key, steps)), default)
    return own.get(option, own.get("default", default)) if isinstance(own, Mapping) else own


def withdraw(value: Any, pointer: str, entry: dict[str, Any], floors: Floors, *, may_add_none: bool) -> bool:  # noqa: ANN401
    """Puts None where the server left an abstaining key out, and says whether the field is now free of guesses."""
    steps = [unescape(step) for step in pointer.split("/")[1:]]
    for step in steps:
        if isinstance(value, dict) and step not in value:
            # A pydantic model would put its default here, which would pass for an answer.
            if may_add_none:
                value[step] = None
            return may_add_none
        if isinstance(value, list) and int(step) >= len(value):
            return True
        value = value[int(step) if isinstance(value, list) else step]
    if value is None or entry["mode"] != "decide.labels":
        return value is None
    # Labels under their floors are dropped, unless minItems needs them.
    by_label = entry["probabilities"]
    keys = [label if isinstance(label, str) and label in by_label else json.dumps(label) for label in value]
    return all(by_label.get(key, 0) >= _floor(floors, steps, key) for key in keys)
