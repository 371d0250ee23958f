"""SmolVLM, from the publisher's safetensors to answers."""

import pytest
from PIL import Image, ImageDraw, ImageFont

import localgen


@pytest.fixture(scope="module")
def smolvlm():
    with localgen.load("smolvlm-256m", threads=1, image_max_tokens=64) as model:
        yield model


def test_it_reads_a_number_under_a_constraint(smolvlm):
    sign = Image.new("RGB", (300, 300), "white")
    ImageDraw.Draw(sign).text((40, 100), "4728", "black", ImageFont.load_default(96))
    assert smolvlm.generate("Which number is it?", localgen.regex(" ?[0-9]+"), images=[sign]).text.strip() == "4728"


def test_it_classifies_with_a_question_and_without(smolvlm):
    disc = Image.new("RGB", (300, 300), "white")
    ImageDraw.Draw(disc).ellipse((50, 50, 250, 250), "blue")
    assert smolvlm.classify("What colour is it?", ["red", "green", "blue"], images=[disc])["blue"] > 0.8
    found = smolvlm.classify("", ["circle", "dog", "house"], multiple=True, images=[disc])
    assert [label for label, chance in found.items() if chance > 0.5] == ["circle"]
    assert smolvlm.classify("", ["dog", "house"], none="other", images=[disc])["other"] > 0.8
