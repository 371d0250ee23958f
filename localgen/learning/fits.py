"""What was learnt from examples, as plain data that stands in for them; and how it is saved."""

import dataclasses
import json
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import IO, Any, ClassVar, TypeVar

import numpy as np

T = TypeVar("T")

_HEADER, _ARRAY = "header", "$array"


@dataclass(frozen=True)
class FieldScore:
    """How a field, or a label, did on examples that were held out."""

    name: str
    examples: int
    """That have a value for it."""
    f1: float | None
    """None where no value was wanted and none was given."""
    asked: float = 0.0
    """How much the model's own answer counts, from 0 to 1."""


@dataclass(frozen=True, eq=False)
class Fit:
    __pydantic_config__: ClassVar = {"arbitrary_types_allowed": True}

    examples: int
    f1: float | None
    """The score to expect on texts like the examples."""
    fields: list[FieldScore]
    warnings: list[str]
    by_name: bool = dataclasses.field(default=False, kw_only=True)
    """Whether it was learnt with the names of enums' members in place of their values."""

    def __repr__(self) -> str:
        return f"<Fit to {self.examples} examples>"


def without_fit(options: Mapping[str, Any]) -> tuple[Fit | None, Mapping[str, Any]]:
    """A call may be given a fit in place of its examples."""
    fit = options.get("examples")
    return (fit, {**options, "examples": None}) if isinstance(fit, Fit) else (None, options)


def f1(right: float, given: float, wanted: float) -> float | None:
    return 2 * right / (given + wanted) if given + wanted else None


def write_fit(file: IO[bytes], header: Mapping[str, Any], fit: Fit) -> None:
    """As a zip of NumPy's arrays, with all else in JSON. Nothing in it can run."""
    arrays: dict[str, Any] = {}

    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            arrays[name := str(len(arrays))] = value
            return {_ARRAY: name}
        return {each.name: getattr(value, each.name) for each in dataclasses.fields(value)}

    text = json.dumps({**header, "fit": fit}, default=plain)
    arrays[_HEADER] = np.frombuffer(text.encode(), np.uint8)
    np.savez_compressed(file, **arrays)


def read_header(file: IO[bytes]) -> dict[str, Any]:
    """With the fit as plain data, under "fit". Raises ValueError for a file that is damaged or of another kind."""
    try:
        with np.load(file, allow_pickle=False) as arrays:
            text = arrays[_HEADER].tobytes()
            return dict(json.loads(text, object_hook=lambda each: arrays[each[_ARRAY]] if _ARRAY in each else each))
    except (OSError, EOFError, KeyError, TypeError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(str(error)) from None


def checked_fit(kind: type[T], plain: Any) -> T:
    """Raises ValueError unless the data has the form of that kind of fit."""
    import pydantic

    return pydantic.TypeAdapter(kind).validate_python(plain)
