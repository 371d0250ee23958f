"""A loaded model, and the calls that generate with it."""

import contextlib
import datetime
import itertools
import threading
import weakref
from collections import deque
from collections.abc import Collection, Generator, Iterable, Iterator, Mapping, Sized
from functools import partial
from typing import Any, Self, TypeAlias, TypeVar, Unpack, overload

from localgen.classification.call import ClassificationCall
from localgen.constraints import Constraint, TypeHint
from localgen.decoding.beams import BeamSearch
from localgen.decoding.options import Options, whole_number
from localgen.decoding.request import CallSetup, ModelResources, Request
from localgen.decoding.results import Result, Usage
from localgen.decoding.sampling import Sampling
from localgen.decoding.sequence import SequenceState
from localgen.errors import GenerationError, LocalgenError
from localgen.extraction.call import ExtractionCall
from localgen.extraction.extraction import Extractor
from localgen.generation.classifying import Classifying
from localgen.generation.extracting import Source, extract_each, extract_one, tagger_for
from localgen.generation.learning import Cancelled, Learner
from localgen.generation.parsing import parsed
from localgen.generation.stream import Stream
from localgen.kernel.interruption import ended_by
from localgen.learning.fits import Fit
from localgen.learning.reading import gives_states
from localgen.prompting.messages import PromptLike, read_messages
from localgen.runtime.jobs import Job, Work
from localgen.runtime.scheduler import Scheduler
from localgen.store.progress import ProgressCallback
from localgen.tools.call import ToolOptions, start_sampling

T = TypeVar("T")
Typed: TypeAlias = Constraint[T] | type[T]
Untyped: TypeAlias = Mapping[str, Any] | Constraint[Any] | TypeHint | None

MAX_BEAMS = 256
MAX_SAMPLES = 10_000
_WINDOW = 4  # Batches of prompts read ahead, so that one long answer does not leave the batch empty.


class Model:
    """Made by `localgen.load`. Safe to use from many threads: calls that overlap share forward passes.

    A prompt is a string or a list of role/content messages. A constraint may also be given as a schema in a dict, or
    as any Python type that Pydantic reads. `localgen.Options` lists the keyword arguments.
    """

    def __init__(
        self, scheduler: Scheduler, resources: ModelResources, *, name: str, size: int, warnings: tuple[str, ...]
    ) -> None:
        backend = scheduler.backend
        self.name = name
        self.path = backend.path
        self.lora = backend.adapter
        self.mmproj = backend.vision and backend.vision.path
        """Its projector. Without one it cannot see pictures."""
        self.fingerprint = backend.fingerprint
        """A digest of the weights and the adapter, wherever their files lie."""
        self.size = size
        """Of its files, in bytes."""
        self.description = backend.facts.description
        """Architecture, parameters and quantization."""
        self.backend = backend.name
        """Either "CPU" or the GPU's backend, such as Metal."""
        self.gpu_layers = backend.placement.gpu_layers
        """How many of its layers run on the GPU. The output counts as one."""
        self.threads = backend.threads
        self.context = backend.context
        self.parallel = backend.parallel
        self.vocabulary = resources.vocabulary
        self.thinks = resources.prompts.thinks
        """Whether its chat template has a place for reasoning."""
        self.warnings = warnings
        self._scheduler = scheduler
        self._resources = resources
        self._learner = Learner(scheduler)
        self._classifying = Classifying(self._learner)
        weakref.finalize(self, scheduler.close, wait=False).atexit = False

    @overload
    def generate(self, prompt: PromptLike, constraint: Typed[T], **options: Unpack[ToolOptions]) -> Result[T]: ...
    @overload
    def generate(
        self, prompt: PromptLike, constraint: Untyped = None, **options: Unpack[ToolOptions]
    ) -> Result[Any]: ...
    def generate(self, prompt: PromptLike, constraint: Any = None, **options: Unpack[ToolOptions]) -> Result[Any]:
        """One answer."""
        sampling = self._sampling(prompt, constraint, options, streamed=False)
        return parsed(self._submit(sampling, sampling.sequence).result(), sampling.sequence.constraint)

    @overload
    def stream(self, prompt: PromptLike, constraint: Typed[T], **options: Unpack[ToolOptions]) -> Stream[T]: ...
    @overload
    def stream(self, prompt: PromptLike, constraint: Untyped = None, **options: Unpack[ToolOptions]) -> Stream[Any]: ...
    def stream(self, prompt: PromptLike, constraint: Any = None, **options: Unpack[ToolOptions]) -> Stream[Any]:
        """Starts an answer and returns at once. Whatever is wrong with the request is raised here."""
        sampling = self._sampling(prompt, constraint, options, streamed=True)
        return Stream(sampling, self._submit(sampling, sampling.sequence), self)

    @overload
    def generate_many(
        self, prompts: Iterable[PromptLike], constraint: Typed[T], **options: Unpack[Options]
    ) -> list[Result[T]]: ...
    @overload
    def generate_many(
        self, prompts: Iterable[PromptLike], constraint: Untyped = None, **options: Unpack[Options]
    ) -> list[Result[Any]]: ...
    def generate_many(
        self, prompts: Iterable[PromptLike], constraint: Any = None, **options: Unpack[Options]
    ) -> list[Result[Any]]:
        """An answer to each prompt, in order, made in shared batches. The first error ends the call."""
        unread = _iterate(prompts)
        for index, prompt in enumerate(prompts) if isinstance(prompts, Collection) else ():
            try:
                read_messages(prompt)
            except LocalgenError as error:
                raise _placed(error, "prompts", index) from None
        results = _all(self._each(self._requests(unread, constraint, options)), "prompts")
        return results + [_never_started(options.get("seed") or 0) for _ in unread]

    @overload
    def stream_many(
        self, prompts: Iterable[PromptLike], constraint: Typed[T], **options: Unpack[Options]
    ) -> Generator[Result[T] | LocalgenError, None, None]: ...
    @overload
    def stream_many(
        self, prompts: Iterable[PromptLike], constraint: Untyped = None, **options: Unpack[Options]
    ) -> Generator[Result[Any] | LocalgenError, None, None]: ...
    def stream_many(
        self, prompts: Iterable[PromptLike], constraint: Any = None, **options: Unpack[Options]
    ) -> Generator[Result[Any] | LocalgenError, None, None]:
        """Like `generate_many`, but reads the prompts lazily, and yields a bad one's error in its place.

        Closing the generator cancels the rest. Once `cancel` is set, no more prompts are read.
        """
        return self._each(self._requests(_iterate(prompts), constraint, options))

    @overload
    def samples(
        self, prompt: PromptLike, constraint: Typed[T], *, count: int, **options: Unpack[Options]
    ) -> list[Result[T]]: ...
    @overload
    def samples(
        self, prompt: PromptLike, constraint: Untyped = None, *, count: int, **options: Unpack[Options]
    ) -> list[Result[Any]]: ...
    def samples(
        self, prompt: PromptLike, constraint: Any = None, *, count: int, **options: Unpack[Options]
    ) -> list[Result[Any]]:
        """Several answers to one prompt, with the seeds `seed`, `seed + 1` and so on."""
        count = whole_number("count", count, 1, MAX_SAMPLES)
        request = self._call(constraint, options, varied=True).prepare(prompt)
        cancel = request.call.settings.cancel
        numbers = itertools.takewhile(lambda _: cancel is None or not cancel.is_set(), range(count))
        results = _all(self._each(map(request.next_sample, numbers)))
        return results + [_never_started(request.seed + number) for number in range(len(results), count)]

    @overload
    def beam_search(
        self, prompt: PromptLike, constraint: Typed[T], *, beams: int = 5, **options: Unpack[Options]
    ) -> list[Result[T]]: ...
    @overload
    def beam_search(
        self, prompt: PromptLike, constraint: Untyped = None, *, beams: int = 5, **options: Unpack[Options]
    ) -> list[Result[Any]]: ...
    def beam_search(
        self, prompt: PromptLike, constraint: Any = None, *, beams: int = 5, **options: Unpack[Options]
    ) -> list[Result[Any]]:
        """Up to `beams` distinct answers, best first, each with its `score`. Sampling options affect only a thought."""
        beams = whole_number("beams", beams, 1, MAX_BEAMS)
        sequence = self._sequence(prompt, constraint, options)
        results = self._submit(BeamSearch(sequence, beams), sequence).result()
        valid, refusals = [], []
        for result in results:
            try:
                valid.append(parsed(result, sequence.constraint))
            except GenerationError as refusal:  # By a custom validator.
                refusals.append(refusal)
        if not valid:
            raise refusals[0]
        return valid

    @overload
    def extract(
        self,
        source: Source,
        schema: Typed[T],
        *,
        locale: str | None = None,
        today: datetime.date | None = None,
        progress: ProgressCallback | None = None,
        **options: Unpack[Options],
    ) -> Result[T]: ...
    @overload
    def extract(
        self,
        source: Source,
        schema: Untyped | str,
        *,
        locale: str | None = None,
        today: datetime.date | None = None,
        progress: ProgressCallback | None = None,
        **options: Unpack[Options],
    ) -> Result[Any]: ...
    def extract(
        self,
        source: Source,
        schema: Any,
        *,
        locale: str | None = None,
        today: datetime.date | None = None,
        progress: ProgressCallback | None = None,
        **options: Unpack[Options],
    ) -> Result[Any]:
        """The facts that a text or a file holds. Each is a quote, with its place in `evidence`, or else null.

        `locale` and `today` help to read numbers and dates. `progress` is told how many windows of the text are read.
        """
        extractor = self._extractor(schema, options, locale, today, progress)
        if extractor is None:
            return _never_started(options.get("seed") or 0)
        return extract_one(extractor, self._learner, source, progress)

    @overload
    def extract_many(
        self,
        sources: Iterable[Source],
        schema: Typed[T],
        *,
        locale: str | None = None,
        today: datetime.date | None = None,
        progress: ProgressCallback | None = None,
        **options: Unpack[Options],
    ) -> Generator[Result[T] | LocalgenError, None, None]: ...
    @overload
    def extract_many(
        self,
        sources: Iterable[Source],
        schema: Untyped | str,
        *,
        locale: str | None = None,
        today: datetime.date | None = None,
        progress: ProgressCallback | None = None,
        **options: Unpack[Options],
    ) -> Generator[Result[Any] | LocalgenError, None, None]: ...
    def extract_many(
        self,
        sources: Iterable[Source],
        schema: Any,
        *,
        locale: str | None = None,
        today: datetime.date | None = None,
        progress: ProgressCallback | None = None,
        **options: Unpack[Options],
    ) -> Generator[Result[Any] | LocalgenError, None, None]:
        """Extracts from each source, in order and in shared batches, and yields a bad one's error in its place.

        `progress` is told how many are done. Closing the generator cancels the rest.
        """
        total = len(sources) if isinstance(sources, Sized) else None
        unread = _iterate(sources, "sources")
        extractor = self._extractor(schema, options, locale, today, progress)
        if extractor is None:
            return (_never_started(options.get("seed") or 0) for _ in itertools.islice(unread, 1))
        return extract_each(extractor, self._learner, unread, progress, total)

    def classify(
        self,
        prompt: PromptLike,
        options: Iterable[str] | Mapping[str, str | None],
        *,
        none: str | None = None,
        multiple: bool = False,
        prior: Iterable[str] | None = None,
        **settings: Unpack[Options],
    ) -> dict[str, float]:
        """The probability of each label, in the order given. `options` holds labels, or maps them to descriptions.

        They add up to 1, unless `multiple` lets any number apply. `none` adds a label that means "none of these".
        `prior` holds unlabelled texts among which the labels are about equally common.
        """
        call = ClassificationCall(self._resources, options, settings, none=none, multiple=multiple, prior=prior)
        return self._classifying.one(call, prompt)

    def classify_many(
        self,
        prompts: Iterable[PromptLike],
        options: Iterable[str] | Mapping[str, str | None],
        *,
        none: str | None = None,
        multiple: bool = False,
        prior: Iterable[str] | None = None,
        **settings: Unpack[Options],
    ) -> Generator[Result[dict[str, float]] | LocalgenError, None, None]:
        """Like `stream_many`. A result's `value` is what `classify` gives, and its `text` is the likeliest label."""
        unread = _iterate(prompts)
        call = ClassificationCall(self._resources, options, settings, none=none, multiple=multiple, prior=prior)
        return self._classifying.each(call, unread, owner=self)

    @property
    def loaded(self) -> bool:
        """Whether the weights are in memory now."""
        return self._scheduler.backend.cache is not None

    @property
    def busy_seconds(self) -> float:
        """How long the model has been at its current step, such as one forward pass. 0 while it is idle."""
        return self._scheduler.busy_seconds

    @property
    def closed(self) -> bool:
        return self._scheduler.closed

    def unload(self) -> None:
        """Frees the memory once the running calls have ended. The next call loads the model again."""
        self._scheduler.unload()

    def close(self) -> None:
        """Cancels the running calls and frees the model for good."""
        self._scheduler.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        adapted = f" with {self.lora.name}" if self.lora else ""
        return f"<Model {self.name}{adapted}: {self.description}, context {self.context}, {self.backend}>"

    def _call(self, constraint: Any, options: Options, *, varied: bool = False) -> CallSetup:
        self._scheduler.check_open()
        with ended_by(_cancel_of(options)):
            return CallSetup(self._resources, constraint, options, varied=varied)
        return CallSetup(self._resources, None, _cancelled(options))

    def _extractor(
        self, schema: Any, options: Options, locale: str | None, today: datetime.date | None, progress: object
    ) -> Extractor | None:
        """None if it was cancelled."""
        self._scheduler.check_open()
        if progress is not None and not callable(progress):
            raise GenerationError(f"progress must be a function, not {progress!r:.40}", option="progress")
        with ended_by(_cancel_of(options)), contextlib.suppress(Cancelled):
            call = ExtractionCall(self._resources, schema, options, locale, today, self._classifying.labelling)
            return Extractor(call, tagger_for(call, self._learner))
        return None

    def _fit(self, method: str, asked: Any, arguments: Mapping[str, Any], progress: ProgressCallback | None) -> Fit:
        """For `Task.learn`: what `extract` or `classify` would learn from the examples among these arguments."""
        self._scheduler.check_open()
        options = dict(arguments)
        fit: Fit | None = None
        with contextlib.suppress(Cancelled):
            if method == "extract":
                locale, today = options.pop("locale", None), options.pop("today", None)
                call = ExtractionCall(self._resources, asked, options, locale, today, self._classifying.labelling)
                fit = tagger_for(call, self._learner, progress)
            else:
                none, multiple = options.pop("none", None), options.pop("multiple", False)
                labels = ClassificationCall(self._resources, asked, options, none=none, multiple=multiple)
                fit = self._classifying.classifier(labels, labels.training, progress).fit
        if fit is None:
            raise GenerationError("learning was cancelled")
        return fit

    def _gives_states(self) -> bool:
        return self._learner.learnt(gives_states, partial(gives_states, self._resources), self._call(None, {}).settings)

    def _sequence(self, prompt: PromptLike, constraint: Any, options: Options) -> SequenceState:
        return SequenceState(self._call(constraint, options).prepare(prompt))

    def _sampling(self, prompt: PromptLike, constraint: Any, options: ToolOptions, *, streamed: bool) -> Sampling:
        self._scheduler.check_open()
        with ended_by(_cancel_of(options)):
            return start_sampling(self._resources, prompt, constraint, options, streamed=streamed)
        return start_sampling(self._resources, prompt, None, _cancelled(options), streamed=streamed)

    def _submit(self, work: Work[T], sequence: SequenceState) -> Job[T]:
        return self._learner.submit(work, sequence.settings)

    def _requests(
        self, prompts: Iterator[PromptLike], constraint: Any, options: Options
    ) -> Iterable[Request | LocalgenError]:
        call = self._call(constraint, options)
        cancel = call.settings.cancel

        def prepared() -> Iterable[Request | LocalgenError]:
            for prompt in prompts:
                self._scheduler.check_open()
                try:
                    yield call.prepare(prompt)
                except LocalgenError as error:
                    yield error
                if cancel is not None and cancel.is_set():
                    return

        return prepared()

    def _each(self, requests: Iterable[Request | LocalgenError]) -> Generator[Result[Any] | LocalgenError, None, None]:
        window: deque[tuple[SequenceState, Job[Result[Any]]] | LocalgenError] = deque()

        def first_is_ready() -> bool:
            return isinstance(window[0], LocalgenError) or window[0][1].done

        def take_first() -> Result[Any] | LocalgenError:
            first = window.popleft()
            try:
                return first if isinstance(first, LocalgenError) else parsed(first[1].result(), first[0].constraint)
            except LocalgenError as error:
                return error

        try:
            for request in requests:
                if isinstance(request, LocalgenError):
                    window.append(request)
                else:
                    sequence = SequenceState(request)
                    window.append((sequence, self._submit(Sampling(sequence), sequence)))
                while window and (len(window) >= _WINDOW * self.parallel or first_is_ready()):
                    yield take_first()
            while window:
                yield take_first()
        finally:
            for entry in reversed(window):
                if not isinstance(entry, LocalgenError):
                    entry[1].abandon()


def _iterate(prompts: Iterable[T], name: str = "prompts") -> Iterator[T]:
    if isinstance(prompts, str | Mapping) or not isinstance(prompts, Iterable):
        raise GenerationError(f"{name} must be a list of {name}, not a {type(prompts).__name__}")
    if hasattr(prompts, "columns"):  # A table yields the names of its columns, or the columns whole.
        raise GenerationError(f'{name} must be a list of {name}, not a table; pass one column, such as table["body"]')
    return iter(prompts)


def _placed(error: LocalgenError, argument: str, index: int) -> LocalgenError:
    error.args = (f"{argument}[{index}]: {error}",)
    return error


def _cancel_of(options: Options) -> threading.Event | None:
    """The options have not been checked yet."""
    cancel = options.get("cancel")
    return cancel if hasattr(cancel, "is_set") else None


def _cancelled(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options of a call that stands in for one whose constraint was cancelled. It ends before its first token."""
    cancel = threading.Event()
    cancel.set()
    kept = ("seed", "raw", "system", "continue_message", "template_variables")
    tools: dict[str, Any] = {} if options.get("tools") is None else {"tools": []}  # Earlier calls are still read.
    return {name: options[name] for name in kept if name in options} | tools | {"cancel": cancel}


def _never_started(seed: int) -> Result[Any]:
    """For what a cancel leaves of a batch: preparing thousands of requests would keep it waiting."""
    return Result("", None, "cancelled", (), Usage(), seed)


def _all(outcomes: Generator[Result[T] | LocalgenError, None, None], argument: str = "") -> list[Result[T]]:
    results: list[Result[T]] = []
    with contextlib.closing(outcomes):
        for outcome in outcomes:
            if isinstance(outcome, LocalgenError):
                raise _placed(outcome, argument, len(results)) if argument else outcome
            results.append(outcome)
    return results
