"""Whatever came before and whatever runs beside it, a prompt with pictures gets the logits that llama.cpp gives it."""

import math
import random
import sys
import threading
import time

import pytest

import localgen
from localgen.documents.picture_input import Picture
from localgen.runtime import vision
from localgen.runtime.context import Context
from localgen.runtime.projector import Projector
from tests.answers import PERSON, check, never_end
from tests.tiny_vision import FAMILIES, build_projector, helper_logprobs, picture

PICTURES = [picture(0), picture(1), picture(2, (20, 60))]
GREEDY = {"temperature": 0, "max_tokens": 3, "trace": True}


def user(*parts):
    spelt = ({"type": "text", "text": p} if isinstance(p, str) else {"type": "image", "image": p} for p in parts)
    return {"role": "user", "content": list(spelt)}


def pictures_of(messages):
    parts = (part for message in messages if message["role"] == "user" for part in message["content"])
    return [part["image"] for part in parts if part["type"] == "image"]


def logprobs(result):
    """Before the mask."""
    return [math.log(each.probability) for token in result.tokens for each in token.trace.before if each.id == token.id]


def assert_right(model, result, pictures):
    expected = helper_logprobs(model.path, model.mmproj, result.prompt, pictures, [t.id for t in result.tokens])
    assert result.tokens and logprobs(result) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("parallel", [1, 4])
def test_any_mix_of_pictures_and_texts_equals_a_fresh_reading(load_seeing, family, parallel):
    model, chance = load_seeing(family, load={"parallel": parallel, "context": 700}), random.Random(parallel)
    prompts = []
    for _ in range(16):
        first = user("Look: ", *chance.choices(PICTURES, k=chance.randint(1, 2)), chance.choice(["What?", "Where?"]))
        later = [{"role": "assistant", "content": "Here."}, user(chance.choice(PICTURES), "And this?")]
        prompts.append([first, *later * chance.randint(0, 1)])
    results = [model.generate(each, **GREEDY) for each in prompts[:6]] + model.generate_many(prompts[6:], **GREEDY)
    for messages, result in zip(prompts, results, strict=True):
        assert_right(model, result, pictures_of(messages))
    assert any(result.usage.cached_tokens > (10 if family == "hybrid" else 20) for result in results)


@pytest.mark.parametrize("family", FAMILIES)
def test_another_picture_gives_another_answer_and_another_question_encodes_nothing(load_seeing, encoded, family):
    model = load_seeing(family)
    first, other = (model.generate("What is it?", images=[each], **GREEDY) for each in PICTURES[:2])
    assert logprobs(first) != pytest.approx(logprobs(other), abs=0.02)
    tiles = len(encoded)
    same_start = model.generate("Why?", images=PICTURES[1:2], **GREEDY)
    assert family == "hybrid" or same_start.usage.prompt_tokens - same_start.usage.cached_tokens < 20
    check(model.generate("Who is it?", PERSON, images=PICTURES[:1]), PERSON)  # The schema comes before the picture.
    assert len(encoded) == tiles


def test_a_tile_longer_than_a_pass_survives_a_cancel_in_its_midst(load_seeing, monkeypatch):
    model, wide, forward = load_seeing("m-rope"), picture(3, (200, 160)), Context.forward
    others, cancel = [], threading.Event()

    def interrupted(context, segments):
        if segments[0].tile and len(segments[0].tokens) < context.pass_tokens and len(others) < 2:
            others.append(segments[0].start)
            context.abort.set(True)
            if len(others) == 2:
                cancel.set()
        return forward(context, segments)

    monkeypatch.setattr(Context, "forward", interrupted)
    assert model.generate("What?", images=[wide], cancel=cancel).finish_reason == "cancelled"
    assert_right(model, model.generate("What?", images=[wide], **GREEDY), [wide])
    assert len(others) == 2 and others[0] > 256


def test_a_tile_whose_rows_see_each_other_is_never_divided(load_seeing):
    model = load_seeing("non-causal", projector={"clip.vision.image_size": 144})  # 324 rows.
    assert_right(model, model.generate("What?", images=PICTURES[:1], **GREEDY), PICTURES[:1])
    with pytest.raises(localgen.GenerationError, match="family gemma3 needs 576 tokens in one pass"):
        load_seeing("non-causal", projector={"clip.vision.image_size": 192}).generate("What?", images=PICTURES[:1])


@pytest.mark.parametrize("family", ["tiled", "m-rope"])
def test_the_disk_keeps_an_earlier_picture_apart_from_another(load_seeing, tmp_path, encoded, family):
    path = load_seeing(family).path

    def ask(image, **load):
        messages = [user("A long start. " * 12, image), {"role": "assistant", "content": "Yes."}, user("And?")]
        with localgen.load(path, threads=1, cache_dir=tmp_path, prompt_cache=True, **load) as model:
            result = model.generate(messages, **GREEDY)
            assert_right(model, result, [image])
        return result.usage.cached_tokens

    assert ask(PICTURES[0]) == ask(PICTURES[1]) == 0
    tiles = len(encoded)
    assert ask(PICTURES[0]) > 128 and len(encoded) == tiles
    assert ask(PICTURES[0], mmproj=build_projector(tmp_path / "other.gguf", FAMILIES[family][1], seed=1)) == 0


def test_scopes_share_no_picture(seeing, encoded):
    for scope, encodings in [("a", 1), ("a", 1), ("b", 2)]:
        with localgen.cache_scope(scope):
            seeing.generate("What?", images=PICTURES[:1], max_tokens=1)
        assert len(encoded) == 10 * encodings


def test_old_embeddings_are_dropped_and_an_unload_loses_nothing(seeing, encoded, monkeypatch):
    monkeypatch.setattr(vision, "MOST_KEPT_BYTES", 1)
    results = [seeing.generate("What?", images=[each], deterministic=True, **GREEDY) for each in PICTURES[:2] * 2]
    assert len(encoded) == 4 * 10
    seeing.unload()
    assert logprobs(seeing.generate("What?", images=PICTURES[:1], deterministic=True, **GREEDY)) == logprobs(results[0])


@pytest.fixture
def endless(monkeypatch):
    """Makes an encoding last until it is stopped. The events say that one has begun, and that it has ended."""
    begun, ended = threading.Event(), threading.Event()

    def encode(self, tile):
        begun.set()
        while self._go_on():
            time.sleep(0.001)
        ended.set()

    monkeypatch.setattr(Projector, "encode", encode)
    return begun, ended


@pytest.mark.parametrize("ending", ["cancel", "close"])
def test_other_calls_go_on_during_an_encoding_which_can_be_ended(seeing, endless, ending):
    stream = seeing.stream("What?", images=PICTURES[:1])
    assert endless[0].wait(60)
    assert len(seeing.generate("Hello", max_tokens=20, logit_bias=never_end(seeing)).tokens) == 20
    assert not endless[1].is_set()
    stream.cancel() if ending == "cancel" else seeing.close()
    assert endless[1].wait(60) and stream.result.finish_reason == "cancelled"


def test_a_failed_encoding_fails_only_its_call_and_is_tried_again(seeing, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("llama_cpp.mtmd_cpp.mtmd_encode_chunk", lambda *_: 1)
        failed, plain = seeing.stream_many([[user(PICTURES[0], "What?")], "Hello"], **GREEDY)
    assert "failed to encode" in str(failed) and plain.tokens
    assert_right(seeing, seeing.generate("What?", images=PICTURES[:1], **GREEDY), PICTURES[:1])


@pytest.mark.parametrize("family", ["tiled", "m-rope", "non-causal"])
def test_pictures_of_any_shape_are_read(load_seeing, family):
    model = load_seeing(family, load={"context": 2048})
    for size in [(1, 1), (1, 900), (900, 1), (2, 3)]:
        assert model.generate("What?", images=[picture(0, size)], max_tokens=1).usage.prompt_tokens > 20


@pytest.mark.parametrize(("family", "most", "overview"), [("tiled", 9, 9), ("tiled", 36, 9), ("m-rope", 20, 0)])
def test_the_tokens_of_a_picture_can_be_bounded(load_seeing, family, most, overview):
    model = load_seeing(family, load={"image_max_tokens": most})
    for size in [(200, 200), (30, 400), (400, 250)]:
        (tokens,) = model._scheduler.backend.picture_tokens([Picture.of(picture(0, size), "it")])
        assert overview < sum(token < 0 for token in tokens) <= most + overview


def test_pictures_beyond_the_context_are_refused(load_seeing):
    with pytest.raises(localgen.TooLongError, match="lower image_max_tokens"):
        load_seeing(load={"context": 256}).generate("What?", images=PICTURES * 50)


def test_an_install_without_mtmd_says_how_to_get_it(seeing, monkeypatch):
    monkeypatch.delitem(sys.modules, "localgen.runtime.projector")
    monkeypatch.delattr("llama_cpp.mtmd_cpp")
    monkeypatch.setitem(sys.modules, "llama_cpp.mtmd_cpp", None)
    with pytest.raises(localgen.ModelError, match=r"without mtmd.*pip install --force-reinstall"):
        seeing.generate("What?", images=PICTURES[:1])
    assert seeing.generate("Hello", max_tokens=1).usage.prompt_tokens


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"output": 48}, "mismatch between text model"),
        ({"kind": "deepseek4v"}, "family deepseek4v, which is refused"),
        ({"kind": "unheard-of"}, "unheard-of"),
        ({"kind": "gemma4v"}, "cannot load"),
        ({"metadata": {"clip.vision.preproc_image_size": None}}, "how to cut"),
        ({"metadata": {"clip.has_vision_encoder": None}}, "not a projector for pictures"),
    ],
)
def test_an_unfit_projector_is_named_and_leaves_text_alone(seeing, changes, message):
    build_projector(seeing.mmproj, **changes)
    with pytest.raises(localgen.ModelError, match=message):
        seeing.generate("What?", images=PICTURES[:1])
    assert seeing.generate("Hello", max_tokens=1).usage.prompt_tokens


def test_a_projector_whose_markers_the_model_lacks_is_refused(tiny_path, tmp_path):
    with (
        localgen.load(tiny_path, mmproj=build_projector(tmp_path / "p.gguf"), threads=1) as model,
        pytest.raises(localgen.ModelError, match="not this model's"),
    ):
        model.generate("What?", images=PICTURES[:1])
