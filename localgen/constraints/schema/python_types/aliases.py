"""Puts each field of an object where Pydantic looks for it."""

from typing import Any

Schema = dict[str, Any]
Path = list[str | int]


def paths(field: dict[str, Any]) -> list[Path]:
    alias = field.get("validation_alias")
    if alias is None:
        return []
    return [[alias]] if isinstance(alias, str) else alias if isinstance(alias[0], list) else [alias]


def move(schema: Schema, name: str, path: Path) -> None:
    """Pydantic's schemas show a field with an `AliasPath` under its own name, where it is never read."""
    required = name in schema.get("required", ())
    if required:
        schema["required"].remove(name)
    _place(schema, path, schema["properties"].pop(name), required)


def _place(holder: Schema, path: Path, value: Schema, required: bool) -> None:
    if not path:
        holder.update({"allOf": [*holder.get("allOf", ()), value]} if holder else value)
        return
    step = path[0]
    if isinstance(step, str):
        holder.setdefault("type", "object")
        member = holder.setdefault("properties", {}).setdefault(step, {})
        if required and step not in holder.setdefault("required", []):
            holder["required"].append(step)
    else:
        holder.setdefault("type", "array")
        items, needed = holder.setdefault("prefixItems", []), step + 1 if step >= 0 else -step
        if step < 0:  # Counted from the end, so the length is fixed, and it comes after those placed so far.
            needed += len(items) * ("maxItems" not in holder)
        items += [{} for _ in range(needed - len(items))]
        member = items[step]
        if required or step < 0:
            holder["minItems"] = max(holder.get("minItems", 0), needed)
        if step < 0:
            holder["maxItems"] = len(items)
    _place(member, path[1:], value, required)
