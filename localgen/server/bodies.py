"""The base of the Pydantic models that check a request, with their errors in OpenAI's words."""

import difflib
from typing import Any, ClassVar, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator
from pydantic_core import PydanticCustomError

from localgen.server.errors import ApiError

MOST_ITEMS = 4096
_CODES = {
    "missing": "missing_required_parameter",
    "literal_error": "unsupported_value",
    "too_long": "array_above_max_length",
}
_PROBLEMS = {
    **dict.fromkeys(("model_type", "dict_type"), "must be an object"),
    "list_type": "must be an array",
    "missing": "is required",
}


class Body(BaseModel):
    """One of a request's JSON objects. A null field counts as absent, and an unknown one is refused."""

    model_config = ConfigDict(strict=True, extra="forbid", defer_build=True)
    ignored: ClassVar[tuple[str, ...]] = ()
    """Fields that leave the answer alone."""
    at_rest: ClassVar[dict[str, Any]] = {}
    """Fields that are not implemented, each with the value at which it does nothing."""
    foreign: ClassVar[tuple[str, ...]] = ()
    """Fields of another route, for a model that passes on what it does not know."""

    @classmethod
    def read(cls, value: object, path: str = "") -> Self:
        try:
            return cls.model_validate(value)
        except ValidationError as error:
            fault = error.errors()[0]
        kind, problem, context = fault["type"], fault["msg"], fault.get("ctx", {})
        steps = [*fault["loc"], *context.get("below", ())]
        place = (path + "".join(f"[{s}]" if isinstance(s, int) else f".{s}" for s in steps)).removeprefix(".")
        code = kind
        if "below" not in context:
            code = "invalid_type" if kind.endswith("_type") else _CODES.get(kind, "invalid_value")
            problem = _PROBLEMS.get(kind) or "must" + problem.partition(" should")[2]
        raise ApiError(f"{place or 'the request body'} {problem}", param=place or None, code=code)

    @property
    def rest(self) -> dict[str, Any]:
        return dict(self.model_extra or {})

    @model_validator(mode="before")
    @classmethod
    def _known_fields(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        given = {name: item for name, item in value.items() if item is not None and name not in cls.ignored}
        for name, resting in cls.at_rest.items():
            if given.pop(name, resting) != resting:
                raise fault(f"can only be {resting!r} here", name, code="unsupported_value")
        known = [field.alias or name for name, field in cls.model_fields.items()]
        # A wrong type or role explains the fields that come with it, so Pydantic reports that first.
        for name in given:
            if name in cls.foreign:
                raise fault("is not a parameter of this route", name, code="unsupported_parameter")
            if cls.model_config.get("extra") == "forbid" and name not in known:
                cls.model_validate({each: given[each] for each in given if each in known})
                close = difflib.get_close_matches(name[:100], known, n=1, cutoff=0.75)
                advice = f"; did you mean {close[0]}?" if close else ""
                raise fault(f"is not supported{advice}", name[:100], code="unsupported_parameter")
        return given


def fault(problem: str, *below: str | int, code: str = "invalid_value") -> PydanticCustomError:
    """For a validator to raise, about its own value or about a field of that."""
    return PydanticCustomError(code, "{problem}", {"problem": problem, "below": below})


def _as_parts(content: object) -> object:
    if not isinstance(content, str | list):
        raise fault("must be a string or an array of text parts", code="invalid_type")
    return [{"text": content}] if isinstance(content, str) else content


STRING_AS_PARTS = BeforeValidator(_as_parts)
