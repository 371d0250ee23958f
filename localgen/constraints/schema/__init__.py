"""JSON Schema as a constraint.

documents and keywords read a schema; algebra, applicators and unevaluated reduce it to unions of shapes;
lowering, records, lists and numerals turn the shapes into the kernel's grammar.
"""

from localgen.constraints.schema.api import json_object, json_schema

__all__ = ["json_object", "json_schema"]
