"""Checks a call of `classify`, once for all of its texts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from localgen.classification.labels import Labels, read_labels
from localgen.constraints import choice, json_schema
from localgen.decoding.options import for_thought, read_options
from localgen.decoding.request import CallSetup, ModelResources
from localgen.errors import GenerationError
from localgen.learning.fits import Fit, without_fit
from localgen.learning.kept import Kept, without_kept
from localgen.learning.texts import evenly
from localgen.prompting.messages import PromptLike, paragraphs, read_messages

_MOST_PRIOR_TEXTS = 100


@dataclass(frozen=True)
class LabelledText:
    text: str
    labels: tuple[str, ...]
    place: str = field(compare=False)


@dataclass(frozen=True)
class TrainingSet:
    """All that a classifier learns from before its first text. Calls with equal training sets share one classifier."""

    labels: Labels
    system: str
    listing: str
    examples: tuple[LabelledText, ...] = field(hash=False)  # A training set is looked up for every row.
    fit: Fit | None
    """What they taught, in their place."""
    prior: tuple[str, ...]
    trusts_answer: bool
    """The caller or the model's reasoning shapes the answer, so it is taken as it is."""
    raw: bool
    deterministic: bool
    kept: Kept | None
    reads_once: bool
    """All prompts start alike up to the end of the text, so that many questions share one reading of it."""
    has_pictures: bool = False


class ClassificationCall:
    def __init__(
        self,
        resources: ModelResources,
        options: Iterable[str],
        given: Mapping[str, Any],
        *,
        none: str | None = None,
        multiple: bool = False,
        prior: Iterable[str] | None = None,
    ) -> None:
        labels, self.keys = read_labels(options, none, multiple)
        fit, given = without_fit(given)
        kept, given = without_kept(given)
        given = dict(given)
        reads_once = bool(given.pop("reads_once", False))
        self.settings = settings = read_options(given, len(resources.vocabulary), varied=False)
        if settings.prefix:
            raise GenerationError("classify scores whole options, so it takes no prefix", option="prefix")
        if settings.continue_message:
            raise GenerationError(
                "classify scores whole options, so it continues no message", option="continue_message"
            )
        self.resources = resources
        self.for_answers = CallSetup(resources, None, {**given, "examples": None, "temperature": settings.temperature})
        self.for_answers.thought_settings = for_thought(settings, given, resources.backend.facts.sampling)
        self.for_topics = CallSetup(resources, None, {"seed": settings.seed})
        unasked = settings.think is None and resources.prompts.thinks_unasked(settings.template_variables)
        thinks = bool(settings.think) or unasked
        # A small model picks from a list by position, but one that reasons has to know what to choose from.
        lists = given.get("show_schema")
        lists = thinks and resources.prompts.thinks and not settings.raw if lists is None else lists
        self.training = TrainingSet(
            labels,
            system=settings.system or "",
            listing=labels.listing() if lists else "",
            examples=_read_examples(settings.examples, self.keys, labels.multiple),
            fit=fit,
            prior=_read_prior(prior),
            trusts_answer=thinks or settings.raw or bool(settings.logit_bias),
            raw=settings.raw,
            deterministic=settings.deterministic,
            kept=kept,
            reads_once=reads_once,
        )

    def split(self, prompt: PromptLike) -> tuple[TrainingSet, PromptLike]:
        """A system message is a part of the training set, and a lone user message is a text like any other."""
        messages, training = read_messages(prompt), self.training
        if self.settings.images or any(message.get("images") for message in messages):
            if training.examples or training.fit or training.prior:
                option = "prior" if training.prior else "examples"
                raise GenerationError(f"{option} holds texts, which cannot help to classify a picture", option=option)
            if training.raw and training.labels.kind != "one":
                raise GenerationError("with a picture, a raw prompt takes neither none nor multiple", option="raw")
            return replace(training, trusts_answer=True, has_pictures=True), prompt
        if training.raw:
            return training, prompt
        if len(messages) > 1 and messages[0]["role"] == "system":
            training = replace(training, system=paragraphs(training.system, messages.pop(0)["content"]))
        if len(messages) == 1 and messages[0]["role"] == "user":
            return training, messages[0]["content"]
        return replace(training, trusts_answer=True), messages


def _read_examples(examples: Any, keys: tuple[str, ...], multiple: bool) -> tuple[LabelledText, ...]:
    if examples is None:
        return ()
    from localgen.tables.example_files import read_examples

    constraint = json_schema({"type": "array", "items": {"enum": list(keys)}}) if multiple else choice(keys)
    read = read_examples(examples, constraint)
    found = (LabelledText(each.text, tuple(each.value) if multiple else (each.value,), each.place) for each in read)
    return tuple(sorted(found, key=lambda each: (each.labels, each.text)))


def _read_prior(prior: Iterable[str] | None) -> tuple[str, ...]:
    if prior is None:
        return ()
    if isinstance(prior, str | Mapping) or not isinstance(prior, Iterable) or hasattr(prior, "columns"):
        raise GenerationError(f"prior must be a list of texts, not a {type(prior).__name__}", option="prior")
    texts = list(prior)
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            raise GenerationError(f"prior[{index}] must be a text, not {text!r:.40}", option="prior")
    return tuple(evenly(sorted(set(texts)), _MOST_PRIOR_TEXTS))
