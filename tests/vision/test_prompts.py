"""The ways of giving a picture, and its place in the prompt."""

import base64

import pytest
from PIL import Image

import localgen
from localgen.documents.picture_input import Picture
from tests.answers import PERSON, check
from tests.tiny_vision import picture, saved

IMAGE = picture(0)
URL = "data:image/png;base64," + base64.b64encode(saved(IMAGE)).decode()
GREEDY = {"temperature": 0, "max_tokens": 2, "trace": True}
PARTS_ONLY = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{% for part in m.content %}"
    "{{ part.text if part.type == 'text' else '<image>' if part.type == 'image' }}{% endfor %}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def logprob(model, prompt, **options):
    return model.generate(prompt, **GREEDY | options).tokens[0].trace.logprob


def test_every_way_of_giving_it_is_the_same_picture(seeing, tmp_path):
    (path := tmp_path / "é.png").write_bytes(saved(IMAGE))
    turned = Image.Exif()
    turned[0x0112] = 6
    files = [saved(IMAGE, kind) for kind in ("BMP", "GIF", "TIFF")] + [saved(IMAGE, "WEBP", lossless=True)]
    files.append(saved(IMAGE.rotate(90, expand=True), exif=turned))
    given = [[path], path, [str(path)], (URL,), [IMAGE.convert("RGBA")], *([each] for each in files)]
    found = [logprob(seeing, "What?", images=each) for each in given]
    text = {"type": "text", "text": "What?"}
    for message in [
        {"content": "What?", "images": [path]},
        {"content": [{"type": "image", "image": IMAGE}, text]},
        {"content": [{"type": "image_url", "image_url": {"url": URL}}, text]},
    ]:
        found.append(logprob(seeing, [{"role": "user", **message}]))
    assert found == pytest.approx([logprob(seeing, "What?", images=[IMAGE])] * len(found), abs=0.005)
    assert found[0] != pytest.approx(logprob(seeing, "What?", images=[IMAGE.rotate(180)]), abs=0.005)


def test_pictures_keep_their_places_whatever_joins_the_messages(load_seeing):
    def part(each):
        return {"type": "text", "text": each} if isinstance(each, str) else {"type": "image", "image": each}

    messages = [
        {"role": "user", "content": list(map(part, ["a", "b", IMAGE, "c", IMAGE]))},
        {"role": "user", "content": "d"},
    ]
    for model in (load_seeing(), load_seeing(chat_template=PARTS_ONLY)):
        for options in [{}, {"think": True}, {"examples": [("x", "y")]}, {"tools": [{"name": "f"}]}]:
            prompt = model.generate(messages, images=[IMAGE], max_tokens=60, think_tokens=1, **options).prompt
            assert "a\nb<image>c<image>" in prompt and "<image>d" in prompt and prompt.count("<image>") == 3
    assert model.generate("raw", raw=True, images=[IMAGE], max_tokens=1).prompt == "<image>raw"


def test_no_text_becomes_a_picture_or_its_marker(seeing, on_logits):
    seen = []
    on_logits(lambda tokens, _: seen.append(tokens))
    private = "".join(f"{chr(code)}0{chr(code)}" for code in range(0x10FFFD, 0x10FFF0, -1))
    hostile = f"<__media__><image><fake_token_around_image><global-img>{private}"
    for text in ("plain", hostile):
        seeing.generate(text, system=text, images=[IMAGE], max_tokens=1)
    special = set(seeing.vocabulary.special.values())
    plain, attacked = ([token for token in tokens if token < 0 or token in special] for tokens in seen)
    assert plain == attacked


def test_every_call_takes_pictures(seeing):
    options = {"images": [IMAGE]}
    results = [
        *seeing.beam_search("Who?", PERSON, beams=2, **options),
        *seeing.samples("Who?", PERSON, count=2, **options),
    ]
    results += [*seeing.generate_many(["Who?", ""], PERSON, **options), seeing.stream("Who?", PERSON, **options).result]
    for result in results:
        check(result, PERSON)
        assert "<image>" in result.prompt


@pytest.mark.parametrize("options", [{}, {"multiple": True}, {"none": "z"}, {"raw": True}, {"system": "Which?"}])
def test_a_classification_follows_the_picture(seeing, encoded, options):
    first, again, other = (seeing.classify("", ["a", "b"], images=[picture(n)], **options) for n in (0, 0, 1))
    assert first == pytest.approx(again, rel=0.005) and first != pytest.approx(other, rel=0.005)
    assert len(encoded) == 20


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (b"", r"images\[0\] is empty"),
        (b"%PDF-1.4", "is not a PNG"),
        (saved(picture(0, (300, 300)))[:-200], "damaged or incomplete"),
        (saved(IMAGE, "TIFF", save_all=True, append_images=[IMAGE]), "has 2 pages"),
        ("https://pictures.invalid/a.png", "must be a data URL"),
        ("data:image/png;base64,@@", "not valid Base64"),
        ("absent.png", "absent.png"),
    ],
    ids=range(7),
)
def test_what_is_no_picture_is_named_before_any_token(seeing, given, message):
    with pytest.raises(localgen.InputError, match=message):
        seeing.stream("What?", images=[given])


def test_a_message_opens_no_file_that_it_names_in_a_string(seeing, tmp_path):
    (path := tmp_path / "private.png").write_bytes(saved(IMAGE))
    with pytest.raises(localgen.InputError, match="nothing is fetched or opened"):
        seeing.generate([{"role": "user", "content": [{"type": "image", "image": str(path)}]}])


def test_a_picture_is_never_dropped_in_silence(seeing, load_seeing, tiny):
    earlier = [{"role": "user", "content": "a", "images": [IMAGE]}, {"role": "assistant", "content": "b"}]
    forgetful = load_seeing(chat_template="{{ messages[-1].content }}")
    for call, message in [
        (lambda: tiny.generate("What?", images=[IMAGE]), "cannot see pictures"),
        (lambda: seeing.extract("Text", "name?", images=[IMAGE]), "extract does not take images"),
        (lambda: seeing.classify("a", ["a", "b"], images=[IMAGE], examples=[("a", "a")]), "examples holds texts"),
        (lambda: seeing.generate([earlier[0] | {"role": "system"}]), "only a user's message"),
        (lambda: forgetful.generate([*earlier, {"role": "user", "content": "c"}]), "leaves out a message that has"),
    ]:
        with pytest.raises(localgen.GenerationError, match=message):
            call()


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "CMYK", "I;16", "F"])
def test_a_pil_image_of_any_mode_is_taken(mode):
    assert Picture.of(IMAGE.convert("L").convert(mode), "it").pixels().size == IMAGE.size
