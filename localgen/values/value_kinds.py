"""What a field asks of a number, date or time."""

from typing import Any, Literal

from localgen.constraints import Outline

Kind = Literal["integer", "number", "date", "time", "date-time"]

_MOMENTS: dict[Kind, set[str]] = {
    "date-time": {"date-time", "date-time-local", "local-date-time", "YYYY-MM-DDTHH:MM:SS"},
    "date": {"date"},
    "time": {"time", "time-local", "HH:MM:SS"},
}
_LIMITS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "x-span")


def value_kind(schema: Outline | Any) -> Kind | None:
    """What a quote for this field is read as. None if it will do as it is."""
    field = Outline.of(schema)
    if len(field.options) > 2 * ("boolean" in field.types):
        return None
    for kind, formats in _MOMENTS.items():
        if formats.intersection(field.formats):
            return kind
    # The string of a Decimal must fit a pattern, and so is no text.
    if any("string" in each.types and not each.keyword("pattern") for each in field.branches):
        return None
    return "number" if "number" in field.types else "integer" if "integer" in field.types else None


def is_proportion(field: Outline) -> bool:
    """Whether the field ends at 1, so that 15% is 0.15."""
    return 1 in field.keyword("maximum") + field.keyword("exclusiveMaximum")


def limits(field: Outline) -> str:
    """For a message."""
    found = (f"{name} {value}" for name in _LIMITS for value in field.keyword(name))
    return ", ".join(dict.fromkeys(found)).replace("x-span ", "")
