"""JSON Schema as a constraint, in three steps: read/, then reduce/, then lower/."""

from localgen.constraints.schema.api import json_object, json_schema

__all__ = ["json_object", "json_schema"]
