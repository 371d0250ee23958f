"""A Python type, as Pydantic reads it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pydantic
import pydantic_core

from localgen.constraints.schema.python_types.generator import Generator
from localgen.constraints.schema.style import Style
from localgen.constraints.schema.typed_dicts import readable_by_pydantic
from localgen.errors import ConstraintError, GenerationError


class PythonType:
    def __init__(self, wanted: Any) -> None:
        self._wanted = wanted
        self._name = wanted.__name__ if isinstance(wanted, type) else repr(wanted)
        with self._explained():
            self._adapter: pydantic.TypeAdapter[Any] = pydantic.TypeAdapter(readable_by_pydantic(wanted))

    def __reduce__(self) -> tuple[Any, ...]:
        return PythonType, (self._wanted,)

    def schema(self, style: Style) -> tuple[dict[str, Any], tuple[str, ...]]:
        """The schema, and a warning for each of Pydantic's checks that it leaves out."""
        warnings: list[str] = []
        generator = type("Generator", (Generator,), {"style": style, "unenforced": warnings})
        with self._explained():
            return self._adapter.json_schema(schema_generator=generator), tuple(dict.fromkeys(warnings))

    def __call__(self, text: str) -> Any:
        try:
            return self._adapter.validate_json(text)
        except RecursionError:
            raise GenerationError(f"a validator of {self._name} recursed too deeply on {text}", text=text) from None
        except Exception as error:  # Validators are the caller's code, and may raise anything.
            raise GenerationError(f"{self._name} refused the output {text}: {error}", text=text) from error

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (pydantic.PydanticUserError, pydantic_core.SchemaError, NameError, TypeError) as error:
            raise ConstraintError(f"{self._name} has no JSON Schema: {error}") from None
