"""The facts about one model."""

import asyncio
from pathlib import Path

from textual import work
from textual.content import Content
from textual.widgets import Static

import localgen
from localgen_tui.faults import describe
from localgen_tui.text import one_line, sentence
from localgen_tui.widgets.content import MUTED, literal

_BROWSING_PAUSE = 0.1


class ModelDetails(Static):
    @work(exclusive=True, exit_on_error=False)
    async def show(self, model: "localgen.models.ModelInfo", loaded: "localgen.Model | None") -> None:
        size = f"{model.parameters / 1e6:,.0f}M parameters" if model.parameters else ""
        facts = {
            "About": model.description or "",
            "Weights": " · ".join(filter(None, [model.architecture, size, model.quantization, model.licence])),
            "Backend": "known once it is loaded" if model.downloaded else "",
            "Vocabulary": "…" if model.downloaded else "",
            "File": str(model.path or ""),
        }
        if loaded:
            threads = f"{loaded.threads} thread{'s' * (loaded.threads != 1)}"
            facts["Backend"] = f"{loaded.backend} · {threads} · context {loaded.context} in use"
        self._update(model, facts)
        if model.path:
            await asyncio.sleep(_BROWSING_PAUSE)
            facts["Vocabulary"] = await asyncio.to_thread(_describe_vocabulary, model.path)
            self._update(model, facts)

    def _update(self, model: "localgen.models.ModelInfo", facts: dict[str, str]) -> None:
        lines = [literal(f"✗ {sentence(model.problem)}", "$text-error")] if model.problem else []
        lines += [literal(f"! {sentence(warning)}", "$text-warning") for warning in model.warnings]
        lines += [Content.assemble((f"{label:<12}", MUTED), one_line(text)) for label, text in facts.items() if text]
        self.update(Content("\n").join(lines))


def _describe_vocabulary(path: Path) -> str:
    try:
        vocabulary = localgen.Vocabulary.from_gguf(path)
    except Exception as error:
        return describe(error)
    ends = len(vocabulary.end_tokens)
    return f"{len(vocabulary):,} tokens · {vocabulary.family} · {ends} end token{'s' * (ends != 1)}"
