"""Gives a result its value. This runs on the caller's thread, since validators are the caller's code."""

from dataclasses import replace
from typing import Any

from localgen.constraints import ByName, Constraint
from localgen.decoding.results import Result
from localgen.errors import GenerationError
from localgen.generation.partial_json import PartialJson


def parsed(result: Result[Any], constraint: Constraint[Any] | None) -> Result[Any]:
    result = _with_value(result, constraint)
    if not isinstance(constraint, ByName):
        return result
    to_values = constraint.to_values()
    tokens = tuple(replace(token, text=to_values.feed(token.text)) for token in result.tokens)
    return replace(result, text="".join(token.text for token in tokens), tokens=tokens)


def _with_value(result: Result[Any], constraint: Constraint[Any] | None) -> Result[Any]:
    if result.finish_reason == "cancelled" or (result.tool_calls and constraint is not None):
        return result
    try:
        return replace(result, value=result.text if constraint is None else constraint.parse(result.text))
    except GenerationError as error:
        if not isinstance(error.__cause__, RecursionError):
            raise
        return replace(result, value=PartialJson().feed(result.text).value())  # This parser does not recurse.
