"""JSON Schema as a constraint, in three steps: read/, then reduce/, then lower/."""

from localgen.constraints.schema.api import (
    ByName,
    TypeHint,
    by_name,
    is_python_type,
    json_object,
    json_schema,
    validator_of,
)

__all__ = ["ByName", "TypeHint", "by_name", "is_python_type", "json_object", "json_schema", "validator_of"]
