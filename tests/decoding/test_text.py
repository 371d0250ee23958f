"""Stop strings, half characters, control tokens and forced text."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import localgen
from localgen.decoding.text_buffer import TextBuffer
from tests.answers import PERSON, check, ids, object_of
from tests.llama_oracle import llama_oracle


def test_a_stop_string_across_tokens_is_the_same_streamed_or_not(tiny, script):
    script(tiny, "go!END and more")
    stream = tiny.stream("", stop="END")
    assert "".join(event.text for event in stream) == stream.result.text == "go!"
    result = tiny.generate("", stop=["never", "END"])
    assert (result.text, result.finish_reason) == ("go!", "stop")


def test_a_stop_string_at_the_very_start(tiny, script):
    script(tiny, "\nrest")
    result = tiny.generate("", stop="\n")
    assert (result.text, result.tokens, result.finish_reason) == ("", (), "stop")


def test_the_start_of_a_stop_string_is_text_if_the_answer_ends_there(tiny, script):
    script(tiny, "go!EN")
    assert "".join(event.text for event in tiny.stream("", stop="END")) == "go!EN"


@settings(max_examples=400, deadline=None, derandomize=True)
@given(st.text("abé🦀", max_size=12), st.text("abé🦀", min_size=1, max_size=3), st.randoms())
def test_output_is_cut_at_the_first_stop_however_the_bytes_are_split(text, stop, random):
    output, data, expected = TextBuffer([stop]), text.encode(), text.partition(stop)[0]
    while data and not output.stopped:
        size = random.randint(1, 5)
        output.add(0, data[:size], "free")
        data = data[size:]
        assert expected.startswith(output.text)
    output.flush()
    assert (output.text, output.stopped) == (expected, stop in text)


def test_a_stop_string_never_cuts_a_document_short_of_valid(tiny, script):
    script(tiny, '{"title": "tart"}')
    result = tiny.generate("", object_of(title={"type": "string"}), stop="t")
    assert (result.value, result.finish_reason) == ({"title": "tart"}, "complete")
    script(tiny, "a;b;c;d")
    result = tiny.generate("", localgen.regex("[a-z](;[a-z])+"), stop=";")
    assert (result.value, result.finish_reason) == ("a;b", "stop")


def test_characters_split_over_tokens_are_streamed_whole(tiny):
    for seed in range(10):
        stream = tiny.stream("", localgen.grammar('root ::= [🦀-🦗]{2} "ø"'), temperature=1, seed=seed)
        chunks = [event.text for event in stream]
        assert len(chunks) == 10
        first, second, last = filter(None, chunks)
        assert "🦀" <= first <= "🦗" and "🦀" <= second <= "🦗" and last == "ø"
        assert stream.result.text == first + second + last


def test_free_text_that_runs_out_inside_a_character_drops_it(tiny, script):
    script(tiny, "x🦀")
    assert tiny.generate("", max_tokens=3).text == "x"


def test_forced_text_may_end_inside_a_character(tiny, model):
    for subject in (tiny, model):
        assert subject.generate("Pick.", {"enum": ["xñ", "xó"]}).value in ("xñ", "xó")


def test_control_tokens_are_never_text_but_their_names_can_be_spelled(tiny):
    control = tiny.vocabulary.special["<|im_start|>"]
    for constraint in (None, {"type": "string"}):
        assert control not in ids(tiny.generate("", constraint, logit_bias={control: 100}, max_tokens=8))
    result = tiny.generate("", {"const": "<|im_end|><|im_start|>"})
    assert result.value == "<|im_end|><|im_start|>"
    assert not set(ids(result)) & set(tiny.vocabulary.special.values())


def test_forced_text_is_tokenized_as_the_model_would_and_costs_no_pass(model, model_path):
    result = model.generate("Ada Lovelace is 36 years old.", PERSON, speculate=False)
    assert result.value == {"name": "Ada Lovelace", "age": 36}
    with llama_oracle(model_path) as oracle:
        assert ids(result) == oracle.tokenize(result.text)
    assert result.usage.forced_tokens >= 6
    # One more shows that the model, and not the age's maximum, ended the number.
    assert result.usage.forward_passes == len(result.tokens) - result.usage.forced_tokens + 1


@pytest.mark.parametrize("name", ["llama-spm", "qwen2"])
def test_forced_text_gains_and_loses_no_space(load_tiny, corpus, name):
    model = load_tiny(vocabulary=corpus / "vocab" / f"{name}.gguf")
    for text in ["hello , world .", " leading and trailing ", "a\n\n  b"]:
        result = model.generate("", localgen.choice([text]))
        assert result.text == text
        assert {token.kind for token in result.tokens} == {"forced"}
    check(model.generate("", PERSON), PERSON)
