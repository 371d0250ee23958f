"""Reduces one subschema to shapes. The algebra is given this function, and calls it as it meets subschemas."""

from localgen.constraints.schema.read.keywords import ANNOTATIONS
from localgen.constraints.schema.read.references import SchemaPlace
from localgen.constraints.schema.reduce.algebra import Algebra
from localgen.constraints.schema.reduce.applicators import SCALARS, Applicators
from localgen.constraints.schema.reduce.shapes import ANY_STRING, Shapes
from localgen.constraints.schema.reduce.unevaluated import restrict

_ONLY_A_TYPE = ANNOTATIONS | {"type"}
_ONLY_A_REFERENCE = ANNOTATIONS | {"$ref"}
_NULL = Shapes(frozenset(["null"]))


def reduce(place: SchemaPlace, algebra: Algebra, positive: bool) -> Shapes:
    """The values that the subschema accepts or, unless `positive`, those that it rejects."""
    if positive and place.schema.keys() <= _ONLY_A_TYPE:
        named = place.schema.get("type")
        if named == "string":
            return ANY_STRING
        if named in SCALARS:
            return algebra.store.once((named, place.dialect), lambda: Applicators(algebra, place).holding())
    elif positive and place.schema.keys() <= _ONLY_A_REFERENCE and isinstance(place.schema["$ref"], str):
        return algebra.shapes(algebra.node(algebra.documents.referred(place, "$ref")))
    schema = Applicators(algebra, place)
    found = schema.found
    shapes = schema.holding() if positive else schema.failing()
    if "unevaluatedProperties" in found or "unevaluatedItems" in found:
        shapes = restrict(schema, shapes, positive)
    if found.get("nullable") is True and not found.keys() & {"enum", "const"}:
        return algebra.unite([shapes, _NULL]) if positive else shapes._replace(constants=shapes.constants - {"null"})
    return shapes
