"""Schemas for strings, numbers, dates and enums, with what Pydantic checks but leaves out of its own."""

import json
import math
import re
from decimal import Decimal
from typing import Any, ClassVar

import pydantic_core
from pydantic.json_schema import GenerateJsonSchema

from localgen.constraints.regex.parser import with_inline_flags
from localgen.constraints.schema.python_types import core as cores
from localgen.constraints.schema.python_types import moments, ranges, texts
from localgen.constraints.schema.read import keywords
from localgen.constraints.schema.style import Style
from localgen.errors import ConstraintError

Schema = dict[str, Any]

_NUMBER_KEYWORDS = dict(
    zip(cores.BOUNDS, ("minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum", "multipleOf"), strict=True)
)
_EXACT_IN_A_DOUBLE = {"minimum": -(10**15), "maximum": 10**15}
_UNPADDED = {"pattern": r"^(?:\S(?s:.*\S)?)?$", keywords.ENGINE: "rust-regex"}
_BOUND_WORDS = {"ge": "from", "gt": "after", "le": "up to", "lt": "before"}


def checked(schema: Schema, *checks: Schema) -> Schema:
    """Adds demands that are enforced, but that would only distract a model which was shown them."""
    marked = [{"$comment": keywords.UNSHOWN, **check} for check in checks]
    earlier = schema.get("allOf", [])
    return schema | {"allOf": earlier + [check for check in marked if check not in earlier]} if checks else schema


class Scalars(GenerateJsonSchema):
    style: ClassVar[Style]
    unenforced: ClassVar[list[str]]
    place = ""  # The class and field being described.
    converted = False  # Whether a validator sees the JSON first, and may make it readable.

    def warn(self, reason: str) -> None:
        self.unenforced.append(f"{self.place}: {reason}" if self.place else reason)

    def warn_unenforced(self, check: str) -> None:
        self.warn(f"{check} cannot be enforced while the model writes, and may refuse the finished answer")

    def refusal(self, reason: str) -> ConstraintError:
        return ConstraintError(f"{self.place}: {reason}" if self.place else reason)

    def setting(self, name: str) -> Any:
        return self._config.config_dict.get(name)

    def str_schema(self, schema: Any) -> Schema:
        result = super().str_schema(schema)
        for keyword, name in (("minLength", "str_min_length"), ("maxLength", "str_max_length")):
            if self.setting(name) is not None:
                result.setdefault(keyword, self.setting(name))
        if isinstance(pattern := schema.get("pattern"), re.Pattern):
            result |= {"pattern": with_inline_flags(pattern, ascii_too=True), keywords.ENGINE: "python-re"}
        elif pattern is not None:
            result[keywords.ENGINE] = schema.get("regex_engine") or self.setting("regex_engine") or "rust-regex"
        strips = schema.get("strip_whitespace", self.setting("str_strip_whitespace"))
        return checked(result, _UNPADDED) if strips and (pattern is not None or result.get("minLength")) else result

    def bytes_schema(self, schema: Any) -> Schema:
        result, coding = super().bytes_schema(schema), self.setting("val_json_bytes")
        if coding in ("base64", "hex"):
            if "min_length" in schema or "max_length" in schema:
                self.warn_unenforced("the length of the decoded bytes")
            return checked(result, texts.whole(texts.HEX if coding == "hex" else texts.base64("-_")))
        if (most := schema.get("max_length")) is None:
            return result
        widths = ((1, 0x7F), (2, 0x7FF), (3, 0xFFFF), (4, 0x10FFFF))  # The limit counts bytes, not characters.
        ways = [texts.whole(rf"[\0-\u{{{top:x}}}]*") | {"maxLength": most // width} for width, top in widths]
        return checked(result, {"anyOf": ways})

    def url_schema(self, schema: Any) -> Schema:
        return checked(super().url_schema(schema), texts.whole(texts.url(schema)))

    def multi_host_url_schema(self, schema: Any) -> Schema:
        return checked(super().multi_host_url_schema(schema), texts.whole(texts.url(schema)))

    def complex_schema(self, schema: Any) -> Schema:
        return checked({"type": "string", keywords.SHAPE: "1.5+2j"}, texts.whole(texts.COMPLEX))

    def int_schema(self, schema: Any) -> Schema:
        result = super().int_schema(schema)
        if not self.style.flexible:
            return result
        bare = {keywords.BARE: True}
        strict = schema.get("strict", self.setting("strict"))
        return checked(result, bare if strict else {"anyOf": [bare, _EXACT_IN_A_DOUBLE]})

    def float_schema(self, schema: Any) -> Schema:
        result = super().float_schema(schema)
        if "multiple_of" in schema:  # Pydantic divides doubles, and allows only a small remainder.
            top = 10**6 * max(1, math.ceil(schema["multiple_of"]))
            near_zero = all(abs(schema.get(name, 0)) < top for name in cores.BOUNDS)
            if Decimal(schema["multiple_of"]) == Decimal(str(schema["multiple_of"])):
                result = checked(result, _EXACT_IN_A_DOUBLE)
            elif near_zero:
                result = checked(result, {"minimum": -top, "maximum": top})
            else:
                self.warn_unenforced("the rounding in multiple_of")
        return self._within_doubles(result, schema)

    def _within_doubles(self, result: Schema, schema: Any) -> Schema:
        """A flexible number may have more digits than a double, and be rounded onto an exclusive bound."""
        for name, keyword, inward in (("gt", "minimum", math.inf), ("lt", "maximum", -math.inf)):
            if self.style.flexible and schema.get(name) and math.isfinite(schema[name]):
                result = checked(result, {keyword: math.nextafter(schema[name], inward)})
        return result

    def _number(self, schema: Any) -> Schema:
        return {"type": "number"} | {new: schema[old] for old, new in _NUMBER_KEYWORDS.items() if old in schema}

    def decimal_schema(self, schema: Any) -> Schema:
        number = self._number(schema)
        digits, places = schema.get("max_digits"), schema.get("decimal_places")
        if digits is not None:  # Without decimal_places, a choice of how many digits follow the point.
            ways = [
                {
                    "multipleOf": Decimal(1).scaleb(-n),
                    "exclusiveMinimum": -(top := 10 ** (digits - n)),
                    "exclusiveMaximum": top,
                }
                for n in (range(digits + 1) if places is None else [min(places, digits)])
            ]
            number = checked(number, {"anyOf": ways})
            if places is not None and places >= digits:  # Zero has one whole digit, where none is allowed.
                number = checked(number, {"not": {"const": 0}})
        if places is not None:
            step = {"multipleOf": Decimal(1).scaleb(-places)}
            number = checked(number, step) if "multipleOf" in number else number | step
        if "multipleOf" in number and digits is None:  # A double holds no more digits than these.
            top = int(max([number["multipleOf"] * 10**14, *(2 * abs(schema.get(name, 0)) for name in cores.BOUNDS)]))
            number = checked(number, {"minimum": -top, "maximum": top})
        if len(number) > 1:  # Bounds do not reach into a string.
            return self._within_doubles(number, schema)
        return {"anyOf": [number, checked({"type": "string"}, texts.whole(texts.DECIMAL))]}

    def fraction_schema(self, schema: Any) -> Schema:
        bounds = {name: float(schema[name]) for name in cores.BOUNDS if name in schema}
        if any(bound != schema[name] for name, bound in bounds.items()):
            self.warn_unenforced("the last digit of a bound")
        if bounds:
            return self._within_doubles(self._number(bounds), bounds)
        return {
            "anyOf": [
                {"type": "number"},
                checked({"type": "string", keywords.SHAPE: "3/4"}, texts.whole(texts.FRACTION)),
            ]
        }

    def date_schema(self, schema: Any) -> Schema:
        return checked({"type": "string", "format": "date"} | self._span(schema), *moments.date_checks(schema))

    def time_schema(self, schema: Any) -> Schema:
        return self._clock(schema, "HH:MM:SS", "time")

    def datetime_schema(self, schema: Any) -> Schema:
        return self._clock(schema, "YYYY-MM-DDTHH:MM:SS", "date-time")

    def _clock(self, schema: Any, shape: str, zoned_format: str) -> Schema:
        zoned = schema.get("tz_constraint") not in (None, "naive")
        shown = {"format": zoned_format} if zoned else {keywords.SHAPE: shape}
        return checked({"type": "string"} | shown | self._span(schema), *moments.clock_checks(schema))

    def _span(self, schema: Any) -> Schema:
        if "now_op" in schema:
            self.warn(
                f"'{schema['now_op']}' is enforced as of when the constraint was made, but checked at each answer"
            )
        words = [f"{_BOUND_WORDS[name]} {bound.isoformat()}" for name, bound in moments.bounds(schema)]
        return {keywords.SPAN: " and ".join(words)} if words else {}

    def timedelta_schema(self, schema: Any) -> Schema:
        low, high = moments.seconds_allowed(schema)
        if super().timedelta_schema(schema).get("type") == "number" or low > high:
            bounds = {name: bound.total_seconds() for name, bound in moments.bounds(schema)}
            return checked(self._number(bounds) | {"description": "seconds"}, {"minimum": -1e9, "maximum": 1e9})
        if not moments.bounds(schema):
            return checked({"type": "string", "format": "duration"}, {"pattern": r"^(?!.*\d{6})"})
        words = [f"{_BOUND_WORDS[name]} {_json_value(bound)}" for name, bound in moments.bounds(schema)]
        shown = {"type": "string", keywords.SHAPE: "duration", keywords.SPAN: " and ".join(words)}
        return checked(shown, texts.whole(ranges.durations(low, high)))

    def enum_schema(self, schema: Any) -> Schema:
        return self._listed(super().enum_schema(schema), schema, schema["members"])

    def literal_schema(self, schema: Any) -> Schema:
        return self._listed(super().literal_schema(schema), schema, schema["expected"])

    def _listed(self, result: Schema, schema: Any, members: list[Any]) -> Schema:
        values = [_json_value(member) for member in members]
        validator = cores.reader(schema)
        for member, value in zip(members, values, strict=True):
            if not self.converted and not validator(value):
                raise self.refusal(f"Pydantic cannot read {member!r} from JSON, where it is {json.dumps(value)}")
        if "enum" in result and any(names := [cores.telling_name(member) for member in members]):
            result[keywords.NAMES] = names
        elif "const" in result and (name := cores.telling_name(members[0])):
            result[keywords.NAMES] = [name]
        whole = self.style.flexible and any(type(value) is int for value in values)
        others = [value for value in values if type(value) is not int]
        return checked(result, {"anyOf": [{keywords.BARE: True}, {"enum": others}]}) if whole else result


def _json_value(value: Any) -> Any:
    return pydantic_core.to_jsonable_python(value)
