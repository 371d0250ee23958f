"""The texts that Pydantic takes as dates, times and durations."""

import datetime as dt
from typing import Any

from localgen.constraints.schema.python_types import ranges
from localgen.constraints.schema.read.formats import DATE, HOUR_MINUTE

_ZONE = rf"(?:Z|[+-]{HOUR_MINUTE})"
_SOME_DAY = dt.date(2000, 1, 2)
_MOST_SECONDS = 999_999_999  # In one part of a duration, Pydantic reads no more than 32 bits.
_TIME_TO_ANSWER = dt.timedelta(minutes=10)  # A future moment must still be one when the answer ends.

Schema = dict[str, Any]


def bounds(core: Schema) -> list[tuple[str, Any]]:
    found = [(name, core[name]) for name in ("ge", "gt", "le", "lt") if core.get(name) is not None]
    if "now_op" in core:
        now = dt.datetime.now().astimezone().replace(microsecond=0)
        past = core["now_op"] == "past"
        moment = now if past else now + _TIME_TO_ANSWER
        found.append(("lt" if past else "gt", moment.date() if core["type"] == "date" else moment))
    return found


def date_checks(core: Schema) -> list[Schema]:
    return [_beside(name, bound, dt.timedelta(days=1)) for name, bound in bounds(core)]


def clock_checks(core: Schema) -> list[Schema]:
    """For a time or a datetime."""
    decimals = 6 if core.get("microseconds_precision") == "error" else 9
    day = f"{DATE}[T ]" if core["type"] == "datetime" else ""
    demand = core.get("tz_constraint")
    zone = _offset(demand) if isinstance(demand, int) else {None: f"{_ZONE}?", "aware": _ZONE, "naive": ""}[demand]
    checks: list[Schema] = [{"pattern": rf"^{day}{HOUR_MINUTE}(?::[0-5]\d(?:\.\d{{1,{decimals}}})?)?{zone}$"}]
    for name, bound in bounds(core):
        checks.append(_in_any_zone(name, bound, demand if isinstance(demand, int) else None))
    return checks


def _in_any_zone(name: str, bound: Any, demanded: int | None) -> Schema:
    """Clocks are compared as they stand, unless both have a zone."""
    offset, tick = bound.utcoffset(), dt.timedelta(microseconds=1)
    if offset is not None and demanded is not None:
        return _beside(name, _shifted(bound, dt.timedelta(seconds=demanded) - offset), tick)
    exact = _beside(name, bound, tick)
    if offset is None:
        return exact
    own_zone = {"pattern": rf"(?:{_offset(int(offset.total_seconds()))}|^(?!.*{_ZONE}$).*)$"}
    day = dt.timedelta(days=1 if name.startswith("g") else -1)
    far_inside = _beside(name, _shifted(bound, day - offset), tick)
    return {"anyOf": [{"allOf": [exact, own_zone]}, far_inside]}


def _shifted(bound: Any, by: dt.timedelta) -> Any:
    """None if that leaves the calendar or, for a time, the day."""
    if isinstance(bound, dt.time):
        moved = dt.datetime.combine(_SOME_DAY, bound) + by
        return moved.time() if moved.date() == _SOME_DAY else None
    try:
        return bound + by
    except OverflowError:
        return None


def _beside(name: str, bound: Any, tick: dt.timedelta) -> Schema:
    lower = name.startswith("g")
    if bound is not None and name.endswith("t"):
        bound = _shifted(bound, tick if lower else -tick)
    if bound is None:
        return {"pattern": ranges.NO_TEXT}
    has_clock = isinstance(bound, dt.datetime | dt.time)
    text = bound.replace(tzinfo=None).isoformat(timespec="microseconds") if has_clock else bound.isoformat()
    return {"pattern": "^" + ranges.not_past(text, lower=lower)}


def _offset(seconds: int) -> str:
    hours, minutes = divmod(abs(seconds) // 60, 60)
    return f"[{'-' if seconds < 0 else '+'}]{hours:02}:{minutes:02}" if seconds else "(?:Z|[+]00:00)"


def seconds_allowed(core: Schema) -> tuple[int, int]:
    """The whole seconds within a timedelta's bounds. It is negative only if they say that it may be."""
    second = dt.timedelta(seconds=1)
    found = dict(bounds(core))
    highs = [
        bound // second if name == "le" else -(-bound // second) - 1 for name, bound in found.items() if name > "l"
    ]
    lows = [bound // second + 1 if name == "gt" else -(-bound // second) for name, bound in found.items() if name < "l"]
    high = min([*highs, _MOST_SECONDS])
    return max([*(lows or [0] * (high > 0)), -_MOST_SECONDS]), high
