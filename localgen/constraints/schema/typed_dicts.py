"""Before Python 3.12, Pydantic takes only typing_extensions' TypedDict. This gives it twins of the standard ones."""

import copy
import dataclasses
import sys
import types
import typing
from typing import Any

import typing_extensions


def readable_by_pydantic(wanted: Any) -> Any:
    """A type with the same schema and values. The caller's classes are left as they are."""
    if sys.version_info >= (3, 12):
        return wanted
    twins: dict[type, Any] = {}
    twin = _twin(wanted, twins)
    return twin if any(map(typing.is_typeddict, twins)) else wanted


def _twin(hint: Any, twins: dict[type, Any]) -> Any:
    if (origin := typing.get_origin(hint)) is typing.Annotated:
        return typing.Annotated[_twin(hint.__origin__, twins), *hint.__metadata__]
    if origin is not None:
        parts = (origin, *typing.get_args(hint))
        if (new := tuple(_twin(part, twins) for part in parts)) == parts:
            return hint
        if origin is types.UnionType:
            return typing.Union[new[1:]]  # noqa: UP007
        return (
            types.GenericAlias(new[0], new[1:]) if isinstance(origin, type) else origin[new[1:] if new[2:] else new[1]]
        )
    if not isinstance(hint, type) or hasattr(hint, "__pydantic_validator__"):
        return hint
    if hint not in twins and (typing_extensions.is_typeddict(hint) or dataclasses.is_dataclass(hint)):
        hints = typing.get_type_hints(hint, localns={hint.__name__: hint}, include_extras=True)
        # Its fields come second, since they may lead back to it.
        twin = twins[hint] = _dataclass(hint) if dataclasses.is_dataclass(hint) else _typed_dict(hint, hints)
        twin.__annotations__ = {name: _twin(field, twins) for name, field in hints.items()}
        for name, field in getattr(twin, "__dataclass_fields__", {}).items():
            field.type = twin.__annotations__[name]
    return twins.get(hint, hint)


def _typed_dict(original: Any, hints: dict[str, Any]) -> Any:
    marks: tuple[Any, Any] = (typing.NotRequired, typing.Required)
    make: Any = typing_extensions.TypedDict
    fields = {
        name: hint if typing.get_origin(hint) in marks else marks[name in original.__required_keys__][hint]
        for name, hint in hints.items()
    }
    twin = make(original.__name__, fields)
    twin.__doc__, twin.__parameters__ = original.__doc__, getattr(original, "__parameters__", ())
    return twin


def _dataclass(original: Any) -> Any:
    """It makes instances of the original. It is no subclass, which the original would notice."""
    twin: Any = type(original.__name__, (), {"__qualname__": original.__qualname__})
    for base in reversed(original.__mro__[:-1]):
        for name in vars(base).keys() - {"__dict__", "__weakref__"}:
            setattr(twin, name, vars(base)[name])
    twin.__new__ = staticmethod(lambda _: object.__new__(original))
    twin.__dataclass_fields__ = {name: copy.copy(field) for name, field in original.__dataclass_fields__.items()}
    return twin
