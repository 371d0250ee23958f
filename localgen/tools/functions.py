"""Reads a Python function's signature as the schema of a tool's arguments."""

import copy
import dataclasses
import functools
import inspect
import sys
import types
import typing
from collections.abc import Callable
from typing import Annotated, Any

from localgen.constraints import Constraint, json_schema
from localgen.errors import ConstraintError, GenerationError


class Function:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        original = function.func if isinstance(function, functools.partial) else function
        self.name: str = getattr(original, "__name__", type(original).__name__)
        self.description = inspect.getdoc(original) or ""
        fixed = function.keywords if isinstance(function, functools.partial) else {}
        try:
            parameters = inspect.signature(function).parameters.values()
        except (NameError, ValueError) as error:
            raise GenerationError(f"the signature of {self.name} cannot be read: {error}") from None
        offered = [p for p in parameters if p.name not in fixed and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        if not offered and any(parameter.name not in fixed for parameter in parameters):
            raise GenerationError(f"{self.name} has only *args or **kwargs, which tell the model nothing")
        self._positional = [parameter.name for parameter in offered if parameter.kind is parameter.POSITIONAL_ONLY]
        self._names = _names_round(original)
        fields = [(parameter.name, self._type(parameter), _field(parameter)) for parameter in offered]
        try:
            self.parameters = self._schema(fields)
        except ConstraintError:
            for field in fields:
                self._check(field)
            raise

    def run(self, arguments: str) -> Any:
        values = vars(self.parameters.parse(arguments))
        positional = [values.pop(name) for name in self._positional]
        return self._function(*positional, **values)

    def _type(self, parameter: inspect.Parameter) -> Any:
        """Each is read alone, since those that the model never sees may name what only a type checker imports."""
        place = f"the parameter {parameter.name} of {self.name}"
        if parameter.annotation is parameter.empty:
            raise GenerationError(f"{place} needs a type annotation")
        holder = types.SimpleNamespace(__annotations__={"it": parameter.annotation})
        try:
            kind = typing.get_type_hints(holder, self._names, include_extras=True)["it"]
        except (NameError, AttributeError, SyntaxError, TypeError) as error:
            raise GenerationError(f"the type of {place} cannot be read: {error}") from None
        if notes := [note for note in getattr(kind, "__metadata__", ()) if isinstance(note, str)]:
            import pydantic

            return Annotated[kind, pydantic.Field(description=" ".join(notes))]
        return kind

    def _schema(self, fields: list[tuple[str, Any, Any]]) -> Constraint[Any]:
        arguments = dataclasses.make_dataclass(self.name, fields, kw_only=True)
        arguments.__doc__ = None
        return json_schema(arguments)

    def _check(self, field: tuple[str, Any, Any]) -> None:
        try:
            self._schema([field])
        except ConstraintError as error:
            advice = "if the model is not to choose it, fix it with functools.partial"
            error.args = (f"the parameter {field[0]} of {self.name} cannot be written ({advice}): {error}",)
            raise error from None


def _names_round(function: Callable[..., Any]) -> dict[str, Any]:
    """Those that its annotations may use."""
    function = inspect.unwrap(function)
    module = sys.modules.get(getattr(function, "__module__", ""))
    return getattr(function, "__globals__", vars(module) if module else {})


def _field(parameter: inspect.Parameter) -> Any:
    if parameter.default is parameter.empty:
        return dataclasses.field()
    if type(parameter.default).__hash__ is None:  # A dataclass refuses a mutable default.
        return dataclasses.field(default_factory=functools.partial(copy.copy, parameter.default))
    return dataclasses.field(default=parameter.default)
