"""Commands that write a schema for the user."""

from dataclasses import replace

import localgen
from localgen_tui.dialogs.example import ExampleDialog
from localgen_tui.session.schema_meaning import written_out
from localgen_tui.session.session import Session
from localgen_tui.session.spec import ConstraintText
from localgen_tui.widgets.desk import Desk


class SchemaActions:
    def __init__(self, session: Session, desk: Desk) -> None:
        self._session, self._desk = session, desk

    async def from_example(self) -> None:
        if inferred := await self._desk.app.push_screen_wait(ExampleDialog(await self._likely_example())):
            self._session.worksheets.rewrite_constraint(ConstraintText("json_schema", inferred.schema))
            self._desk.reveal(self._desk.constraint)

    async def write_out(self) -> None:
        spec = self._session.spec
        constraint = (await self._session.checker.check(spec)).constraint
        if constraint is None or constraint.schema is None:
            raise localgen.InputError("there is no schema that compiles to write out")
        self._session.worksheets.rewrite_constraint(replace(spec.constraint, source=written_out(constraint.schema)))
        self._desk.reveal(self._desk.constraint)

    async def _likely_example(self) -> str:
        """JSON that was pasted in the place of the schema, or else into Test."""
        sheet = self._session.worksheets.current
        written, check = sheet.spec.constraint, await self._session.checker.check(sheet.spec)
        says_nothing = check.constraint is None or check.constraint.accepts("0")
        is_no_schema = written.kind == "json_schema" and says_nothing and '"properties"' not in written.source
        texts = (written.source if is_no_schema else "", sheet.sample)
        return next((text for text in texts if text.lstrip().startswith(("{", "[", "```"))), "")
