"""The arguments of a gated call: what the operator is shown is what runs."""

import dataclasses
import inspect
import json
import math
from collections.abc import Callable
from typing import Any


class Action:
    def __init__(self, call: inspect.BoundArguments, is_omitted: Callable[[str, object], bool]) -> None:
        call.apply_defaults()
        self._names = [name for name, value in call.arguments.items() if not is_omitted(name, value)]
        call.arguments.update({name: _detached(call.arguments[name]) for name in self._names})
        self.call = call
        self.shown = self._describe()

    def has_changed(self) -> bool:
        """Objects other than plain containers are not copied, as they may stand for a resource. They are compared."""
        return json.dumps(self._describe()) != json.dumps(self.shown)

    def _describe(self) -> dict[str, object]:
        return {name: _as_json(self.call.arguments[name]) for name in self._names}


def _detached(value: Any) -> Any:
    kind = type(value)
    if kind is dict:
        return {key: _detached(item) for key, item in value.items()}
    if kind in (list, tuple, set, bytearray):
        return kind(map(_detached, value))
    return value


def _as_json(value: Any) -> object:
    """JSON where that loses nothing, else the value's `repr`."""
    if value is None or isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {key: _as_json(item) for key, item in value.items()}
    # Field by field, because the `repr` of a dataclass or a Pydantic model may leave some out.
    if dataclasses.is_dataclass(type(value)):
        return {field.name: _as_json(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if hasattr(type(value), "model_fields"):
        return _as_json(dict(value))
    return repr(value)
