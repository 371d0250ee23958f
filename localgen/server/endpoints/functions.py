"""`functions`, the older form of a chat's `tools`: an answer holds one call, and calls have no ids."""

from typing import Any

from localgen.server.bodies import Body
from localgen.server.choice import Json
from localgen.server.errors import ApiError, refusal


class _WithFunctions(Body, extra="allow"):
    functions: list[Any] = []
    function_call: Any = None


def as_tools(body: Json, places: dict[str, str]) -> Json:
    request = _WithFunctions.read(body)
    functions, wanted, chat = request.functions, request.function_call, request.rest
    if isinstance(chat.get("messages"), list):
        chat["messages"] = _with_call_ids(chat["messages"], places)
    if functions:
        for name in ("tools", "tool_choice", "parallel_tool_calls"):
            if chat.get(name):
                raise ApiError(f"functions and {name} cannot be used together", param=name)
        chat["tools"] = [{"type": "function", "function": function} for function in functions]
        chat["tool_choice"] = {"type": "function", "function": wanted} if isinstance(wanted, dict) else wanted
        chat["parallel_tool_calls"] = False
        places |= {f"tools[{index}].function": f"functions[{index}]" for index in range(len(functions))}
        places |= {"tools": "functions", "tool_choice": "function_call", "tool_choice.function": "function_call"}
    elif wanted not in (None, "none", "auto"):
        raise refusal("function_call", "needs functions")
    return chat


def as_function_call(choice: Json) -> Json:
    key = "delta" if "delta" in choice else "message"
    message = dict(choice[key])
    if calls := message.pop("tool_calls", None):
        message["function_call"] = calls[0]["function"]
    reason = choice["finish_reason"]
    return {**choice, key: message, "finish_reason": "function_call" if reason == "tool_calls" else reason}


def _with_call_ids(messages: list[object], places: dict[str, str]) -> list[object]:
    changed = list(messages)
    call_id = None
    for index, message in enumerate(messages):
        if not isinstance(message, dict):
            continue
        place = f"messages[{index}]"
        if message.get("role") == "function":
            if call_id is None:
                raise ApiError(f"{place} has the role function, but follows no function_call", param=f"{place}.role")
            result = message.get("content") or ""
            changed[index] = {**message, "role": "tool", "name": None, "tool_call_id": call_id, "content": result}
            call_id = None
        elif message.get("function_call") is not None and not message.get("tool_calls"):
            call_id = f"call{index:05}"  # Mistral's templates insist on nine letters and digits.
            call = {"id": call_id, "type": "function", "function": message["function_call"]}
            changed[index] = {**message, "function_call": None, "tool_calls": [call]}
            places[f"{place}.tool_calls[0].function"] = f"{place}.function_call"
    return changed
