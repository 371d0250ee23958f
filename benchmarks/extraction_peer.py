"""LangExtract over llama-server, as a contender of extraction.py. It needs `pip install "langextract[openai]"`."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from contenders import serving

MAX_TOKENS = 400


@contextlib.contextmanager
def langextract(program: str, path: str, threads: int) -> Iterator[Callable[..., Iterator[dict[str, Any]]]]:
    import langextract as lx

    def example(text: str, value: dict[str, Any]) -> Any:
        pairs = [(key, item) for key, member in value.items() for item in _listed(member)]
        pairs.sort(key=lambda pair: text.find(pair[1]))  # Its manual asks for the order of the text.
        return lx.data.ExampleData(text, [lx.data.Extraction(key, item) for key, item in pairs])

    def ask(task: Any, texts: list[str]) -> Iterator[dict[str, Any]]:
        fields = task.schema["properties"]
        for text in texts:
            document = lx.extract(
                text,
                prompt_description=f"{task.instructions} Use the exact text. The classes are: {', '.join(fields)}.",
                examples=[example(*pair) for pair in task.examples],
                config=config,
                prompt_validation_level=lx.prompt_validation.PromptValidationLevel.OFF,
                show_progress=False,
            )
            # What it could not find in the text has no interval, and its manual says to drop that.
            found = [each for each in document.extractions or () if each.char_interval]
            value = {key: [each.extraction_text for each in found if each.extraction_class == key] for key in fields}
            yield {
                "value": {key: items if fields[key]["type"] == "array" else items[:1] for key, items in value.items()}
            }

    with serving(program, path, threads, 1, ["-c", "4096", "-n", str(MAX_TOKENS)]) as fetch:
        settings = {"api_key": "unused", "base_url": f"{fetch.address}/v1", "temperature": 0.0, "max_workers": 1}
        config = lx.factory.ModelConfig("local", "OpenAILanguageModel", settings)
        yield ask


def _listed(member: Any) -> list[str]:
    return member if isinstance(member, list) else [] if member is None else [member]
