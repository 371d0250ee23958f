"""The extraction from one text: its tables, its tagging, the questions that are left, and the result of all."""

import dataclasses
import json
import math
import secrets
import time
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from localgen.constraints import pointer
from localgen.decoding.results import Evidence, Result
from localgen.documents import Document
from localgen.errors import GenerationError, MissingFieldsError
from localgen.extraction.asking.asker import Asker
from localgen.extraction.assembly import Assembly, assemble
from localgen.extraction.call import ExtractionCall
from localgen.extraction.checks.lists import list_warnings
from localgen.extraction.checks.validators import validated
from localgen.extraction.findings import DOUBTFUL, Finding, Tree, leaves, nested
from localgen.extraction.own_answers import OwnAnswer
from localgen.extraction.questions import FieldQuestion
from localgen.extraction.rounds import Pass
from localgen.extraction.tables.copying import Copied
from localgen.extraction.tables.reading import TableReading
from localgen.extraction.tagging.tagger import Tagger
from localgen.extraction.tagging.tagging import Tagging, TaggingSetup


class Extractor:
    """How a call's texts are answered: by tagging, by asking, or by both."""

    def __init__(self, call: ExtractionCall, tagger: Tagger | None) -> None:
        self.call, self.warnings = call, tuple(tagger.warnings) if tagger else ()
        self.shares = {
            each: tagger.asked.get(pointer(each.path), 1.0) if tagger else 1.0 for each in call.plan.questions
        }
        """How much the model's own answer counts."""
        self.asked = [each for each, share in self.shares.items() if share]
        self.tables = call.tables(tagger.tables if tagger else {})
        self.tagging = TaggingSetup(call, tagger) if tagger and min(self.shares.values()) < 1 else None
        self.asking = call.asking(tagger.shown if tagger else ()) if self.asked and not call.kept else None


class Extraction:
    def __init__(self, extractor: Extractor, document: Document) -> None:
        self._extractor, self._document, self._started = extractor, document, time.perf_counter()
        self._call = call = extractor.call
        self._seed = secrets.randbits(31) if call.settings.seed is None else call.settings.seed
        self._values = call.value_reader(document.text)
        self._tagging: Tagging | None = None
        self._asker: Asker | OwnAnswer | None = None
        self._copied: Mapping[FieldQuestion, Copied] = {}
        self.passes: list[Pass] = []
        """More are added once the tables have been read."""
        tables = TableReading(extractor.tables, document, self._begin_rest) if extractor.tables.lists else None
        if tables and tables.grids:
            self._copied = tables.lists
            self.passes.append(tables)
        else:
            self._begin_rest()

    def _begin_rest(self) -> None:
        extractor, text = self._extractor, self._document.text
        if extractor.tagging and any(share < 1 for each, share in extractor.shares.items() if each not in self._copied):
            self._tagging = Tagging(extractor.tagging, text, self._values)
        if asked := [each for each in extractor.asked if each not in self._copied]:
            if extractor.asking:
                self._asker = Asker(extractor.asking, asked, text, self._values, self._seed)
            else:
                self._asker = self._call.own_answer(text, self._seed)
        self.passes += [each for each in (self._asker, self._tagging) if each]

    def result(self) -> Result[Any]:
        """Raises MissingFieldsError, or whatever the caller's validators raise."""
        asker, first = self._asker, self._asker or self._tagging or self.passes[0]
        usage = dataclasses.replace(
            first.usage,
            prompt_tokens=sum(each.usage.prompt_tokens for each in self.passes),
            cached_tokens=sum(each.usage.cached_tokens for each in self.passes),
            seconds=time.perf_counter() - self._started,
        )
        tokens, reasoning = (tuple(asker.tokens), asker.reasoning) if asker else ((), "")
        result = partial(Result, tokens=tokens, usage=usage, seed=self._seed, reasoning=reasoning, prompt=first.prompt)
        if any(each.is_cancelled for each in self.passes):
            return result("", None, "cancelled")
        trees = self._trees()
        tree = nested({question.path: each for question, each in trees.items()})
        made, settings = assemble(tree, self._call.plan.slot), self._call.settings
        if not made.missing and not self._call.plan.slot.accepts_as_answer(made.text):
            made.missing.append(())
        value, rejected = None, list[str]()
        if not made.missing:
            made, value, rejected = validated(tree, made, self._call.plan.slot, self._parse)
        found = {pointer(path): finding for path, finding in made.findings.items()}
        scores = {at: each.score for at, each in found.items()}
        doubts = tuple(dict.fromkeys([*self._doubts(trees, made), *rejected]))
        whole = result(
            text=(text := self._call.with_enum_values(made.text)),
            value=json.loads(text) if made.missing else value,
            finish_reason="shortened" if asker and asker.is_shortened else "complete",
            confidence={"": math.prod(scores.values()), **scores} if settings.confidence or settings.trace else None,
            warnings=(*self._call.constraint.warnings, *self._extractor.warnings, *self._document.warnings, *doubts),
            answer_warnings=doubts,
            evidence={at: self._evidence(each) for at, each in found.items() if each.span},
        )
        if made.missing:
            raise _missing(made, whole)
        return whole

    def _parse(self, text: str) -> Any:
        return self._call.constraint.parse(self._call.with_enum_values(text))

    def _trees(self) -> dict[FieldQuestion, Tree]:
        asked = self._asker.trees() if self._asker else {}
        trees = asked | self._tagging.trees(asked) if self._tagging else asked
        trees |= {question: copied.items for question, copied in self._copied.items()}
        return {question: trees[question] for question in self._call.plan.questions}

    def _doubts(self, trees: dict[FieldQuestion, Tree], made: Assembly) -> Iterator[str]:
        own = [
            question
            for question, share in self._extractor.shares.items()
            if share == 1 and question not in self._copied
        ]
        yield from (each for question in own if self._asker for each in self._asker.warnings(question))
        written = {finding for question in own for finding in leaves(trees[question])}
        copied = {finding for question in self._copied for finding in leaves(trees[question])}
        for question, each in self._copied.items():
            yield from (f"{pointer(question.path) or 'the answer'}: {note}" for note in each.notes)
        for path, finding in made.findings.items():
            place = pointer(path) or "the answer"
            if finding.warning:
                yield f"{place}: {finding.warning}"
            if finding.span and self._document.unsure(*finding.span):
                yield f"{place}: the OCR was unsure of {finding.json:.80}, so check it against the page"
            if finding.score < (2 if finding.span else 1) * DOUBTFUL and not finding.is_free and finding not in copied:
                cause = (
                    "the model wanted to write something else than"
                    if finding in written
                    else "the examples leave doubt about"
                )
                yield f"{place}: {cause} {finding.json:.80}, so it may be wrong"
        yield from made.warnings
        totals = {question.path: each.totals for question, each in self._copied.items()}
        yield from list_warnings(made.findings, self._document.text, self._values, totals)

    def _evidence(self, finding: Finding) -> Evidence:
        assert finding.span is not None
        start, end = finding.span
        rivals = tuple(self._evidence(rival) for rival in finding.rivals if rival.span)
        document = self._document
        boxes = document.boxes(start, end)
        return Evidence(start, end, document.text[start:end], document.page_at(start), rivals, boxes)


def _missing(made: Assembly, rest: Result[Any]) -> GenerationError:
    fields = tuple(map(pointer, made.missing))
    names = ", ".join(field or "the answer" for field in fields)
    return MissingFieldsError(
        f"the text gives no value that the schema allows for {names}; if that is to be expected, let it be null",
        fields=fields,
        result=rest,
    )
