"""The model writes an enum's name, and the caller gets its value."""

import enum

import pydantic

import localgen

Animal = enum.IntEnum("Animal", "CAT DOG HORSE")


class Pet(pydantic.BaseModel):
    kind: Animal


def test_the_name_is_chosen_and_the_value_is_given(tiny, script):
    script(tiny, '{"kind": "HORSE"}')
    stream = tiny.stream("It neighs.", Pet)
    events = list(stream)
    assert "".join(event.text for event in events) == '{"kind": 3}' and events[-1].partial == {"kind": 3}
    for result in (stream.result, *tiny.generate_many(["It neighs."], Pet), tiny.beam_search("Neigh", Pet, beams=2)[0]):
        assert '"HORSE"' in result.prompt and result.value.kind is Animal.HORSE
        assert result.text == "".join(token.text for token in result.tokens) == '{"kind": 3}'


def test_a_prefix_may_hold_a_name_or_a_value_and_a_value_may_be_all_that_fits(tiny):
    for written in ('{"kind": "D', '{"kind": 2'):
        prefix = [tiny.vocabulary.pieces.index(bytes([byte])) for byte in written.encode()]
        assert tiny.generate("Hi", Pet, prefix=prefix).text == '{"kind": 2}'
    assert localgen.json_schema(Animal).accepts(tiny.generate("Hi", Animal, max_tokens=1).text)
