"""The token inspector, on the tokens with which the model wrote the selected cell."""

import localgen
from localgen.tables.columns import Column
from localgen_tui.session.cases.case import Case
from localgen_tui.session.cases.casebook import Casebook
from localgen_tui.session.cases.evidence import Highlight
from localgen_tui.session.cases.field_tokens import FieldTokens
from localgen_tui.session.run import TracedRun
from localgen_tui.widgets.inspector import InspectorPane


class CellTokensPane(InspectorPane):
    def __init__(self, book: Casebook) -> None:
        super().__init__(book.session, standalone=True)
        self._book = book
        self._inspected: object = None

    def follow(self, case: Case | None, column: Column, evidence: Highlight | None) -> bool:
        """Returns whether the cell has tokens."""
        review = self._book.review
        answer = review.answer(case) if case else None
        if self._inspected != (inspected := (answer, column, evidence)):
            self._inspected, tokens, marked, is_dropped = inspected, list[localgen.Token](), range(0), False
            if case and answer and review.run:
                own = evidence if evidence and evidence.kind != "label" else None
                quote = review.document(case).text[own.start : own.end] if own else ""
                written = FieldTokens(self._book.store.tokens(review.run, case))
                tokens, marked = written.of(own.pointer if own else column.pointer(), quote)
                is_dropped = review.given(case, column) in (None, []) and written.has_value(column.pointer())
            self.border_title = "Tokens" + " of a quote that was not kept" * is_dropped
            self.show(TracedRun(self.session.spec, tokens=tokens), marked)
            self.set_class(not tokens, "-empty")
        return not self.has_class("-empty")
