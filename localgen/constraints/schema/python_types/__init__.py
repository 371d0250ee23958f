"""Python types as schemas whose every answer Pydantic takes, and their instances from JSON."""

from localgen.constraints.schema.python_types.adapter import PythonType

__all__ = ["PythonType"]
