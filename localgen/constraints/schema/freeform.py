"""The Python spelling of the keyword for a field that extraction does not quote."""

from typing import Any

from localgen.constraints.schema.read.keywords import FREEFORM


class Freeform:
    """`Annotated[str, Freeform]` marks a field that `extract` lets the model write in its own words."""

    @classmethod
    def __get_pydantic_json_schema__(cls, core: Any, handler: Any) -> dict[str, Any]:
        return {**handler(core), FREEFORM: True}
