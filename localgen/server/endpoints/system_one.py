"""/v1/systemone: typed questions about one text, each answered with probabilities by `classify`."""

import asyncio
import functools
import json
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

import localgen
from localgen.server.bodies import Body, fault
from localgen.server.chat_messages import ChatPart, DataUrl
from localgen.server.chat_request import CacheFields, check_model_name
from localgen.server.choice import Json
from localgen.server.errors import ApiError, shutting_down
from localgen.server.threads import in_thread

PATH = "/v1/systemone"
MOST_QUESTIONS = 256
MOST_OPTIONS = 1024
_AT_ONCE = 16  # A model remembers so many sets of labels.
_LEVELS = range(2, 11)


def _as_text(value: object) -> str:
    if not isinstance(value, str | dict | list):
        raise fault("must be a string, an object or an array", code="invalid_type")
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


_Text = Annotated[str, BeforeValidator(_as_text)]


class _Question(Body):
    type: Literal["choice", "score", "noul"]
    instructions: _Text
    criteria: Any = None

    @model_validator(mode="after")
    def _has_its_criteria(self) -> Self:
        given = {} if self.criteria is None else self.criteria
        if self.type == "score":
            if not isinstance(given, list) or len(given) not in _LEVELS:
                raise fault("must be an array of 2 to 10 levels", "criteria")
            given = {str(level): description for level, description in enumerate(given)}
        elif self.type == "noul" and not (isinstance(given, dict) and given.keys() <= {"true", "false"}):
            raise fault('must be an object that describes "true" or "false"', "criteria")
        elif self.type == "choice" and not (isinstance(given, dict) and 0 < len(given) <= MOST_OPTIONS and all(given)):
            raise fault(f"must be an object that maps 1 to {MOST_OPTIONS:,} named options to descriptions", "criteria")
        self.criteria = given
        return self

    def asked(self) -> tuple[str, dict[str, str]]:
        """The question, and the labels with their descriptions."""
        described = {name: _described(description) for name, description in self.criteria.items()}
        if self.type == "choice":
            return self.instructions, described
        if self.type == "score":  # A level's number would tell the model nothing.
            return self.instructions, dict.fromkeys(self._levels(), "")
        yes, no = described.get("true", ""), described.get("false", "")
        if yes and no and yes != no:  # A small model tells them apart better than it follows a rule for "yes".
            return self.instructions, {yes: "", no: ""}
        notes = [f"Answer {word} for: {text}" for word, text in (("yes", yes), ("no", no)) if text]
        return "\n".join([*notes, self.instructions]), {"yes": "", "no": ""}

    def answer(self, chances: dict[str, float]) -> Json:
        if self.type == "noul":
            return {"type": self.type, "noul": next(iter(chances.values()))}
        if self.type == "choice":
            best, even = max(chances, key=chances.__getitem__), 1 / len(chances)
            confidence = max((chances[best] - even) / (1 - even), 0.0) if len(chances) > 1 else 1.0
            return {"type": self.type, "choice": best, "probabilities": chances, "confidence": confidence}
        alike = Counter(levels := self._levels())
        shares = [chances[level] / alike[level] for level in levels]
        # The mean distance from the likeliest level, against that of even chances from the middle.
        spread = sum(share * abs(level - shares.index(max(shares))) for level, share in enumerate(shares))
        widest = sum(abs(level - (len(shares) - 1) / 2) for level in range(len(shares))) / len(shares)
        return {
            "type": self.type,
            "score": sum(level * share for level, share in enumerate(shares)),
            "legend": self.criteria,
            "probabilities": dict(zip(self.criteria, shares, strict=True)),
            "confidence": max(1 - spread / widest, 0.0),
        }

    def _levels(self) -> list[str]:
        return [_described(description) or level for level, description in self.criteria.items()]


class Decisions(CacheFields):
    at_rest = {"stream": False}
    state: _Text
    questions: dict[str, _Question] = Field(min_length=1, max_length=MOST_QUESTIONS)
    files: list[DataUrl] = []
    images: list[DataUrl] = []
    _pictures: list[str] = []

    @model_validator(mode="wrap")
    @classmethod
    def _with_pictures(cls, value: Any, read: Callable[[Any], Self]) -> Self:
        """Those of a state that is a chat leave it."""
        found: list[str] = []
        state = value.get("state") if isinstance(value, dict) else None
        messages = state.get("messages") if isinstance(state, dict) else state
        for message in messages if isinstance(messages, list) else ():
            if isinstance(message, dict) and isinstance(parts := message.get("content"), list):
                shown = [part for part in parts if isinstance(part, dict) and part.get("type") == "image_url"]
                found += [ChatPart.read(part, "state").as_given()["image_url"] for part in shown]
                message["content"] = [part for part in parts if part not in shown]
        if isinstance(value, dict) and state is None and (value.get("files") or value.get("images")):
            value = value | {"state": ""}  # The questions are about the pictures alone.
        request = read(value)
        request._pictures = [*request.files, *request.images, *found]
        return request

    async def answered(self, model: localgen.Model, names: Sequence[str], cancel: threading.Event) -> Json:
        """The text comes before each question, so that they share its reading."""
        check_model_name(self.model, names)
        if self._pictures and not model.mmproj:
            raise ApiError("this model cannot see pictures", status=501, param="files", code="unsupported_parameter")
        answers, tokens, entries = {}, Counter[str](), list(self.questions.items())

        async def ask(text: str, some: Iterable[tuple[str, _Question]]) -> list[localgen.Result[dict[str, float]]]:
            calls = (
                functools.partial(_classified, model, text, self._pictures, each, name, cancel) for name, each in some
            )
            return await asyncio.gather(*map(in_thread, calls))

        for start in range(0, len(entries), _AT_ONCE):
            some = entries[start : start + _AT_ONCE]
            # New labels are read first, or they would push the text out of the cache.
            if len(some) > 1 and not self._pictures:
                await ask("", {repr(entry[1].asked()[1]): entry for entry in some}.values())
            for (name, question), result in zip(some, await ask(self.state, some), strict=True):
                answers[name] = question.answer(result.value)
                tokens.update(input_tokens=result.usage.prompt_tokens, cached_tokens=result.usage.cached_tokens)
        return {"model": names[0], "answers": answers, "usage": {**tokens, "output_tokens": 0}}


def _described(description: object) -> str:
    return description or "" if isinstance(description, str | None) else json.dumps(description, ensure_ascii=False)


def _classified(
    model: localgen.Model, state: str, pictures: list[str], question: _Question, name: str, cancel: threading.Event
) -> localgen.Result[dict[str, float]]:
    (asked, labels), place = question.asked(), f"questions.{name}"
    options: dict[str, Any] = {"images": pictures, "cancel": cancel, "think": False, "reads_once": True}
    try:
        (result,) = model.classify_many([f"{state}\n\n{asked}"], labels, **options)
        if isinstance(result, localgen.LocalgenError):
            raise result
    except localgen.TooLongError as error:
        raise ApiError(f"{place}: {error}", param="state", code="context_length_exceeded") from error
    except (localgen.ConstraintError, localgen.GenerationError) as error:
        raise ApiError(f"{place}: {error}", param=place, code="invalid_value") from error
    except localgen.InputError as error:
        raise ApiError(str(error), param="files", code="invalid_image") from error
    if result.finish_reason == "cancelled":
        raise shutting_down()
    return result
