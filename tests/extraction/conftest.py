import json

import pytest


@pytest.fixture
def believes(on_logits):
    """Makes a ChatML model want, for each field, what `answer(text)` gives for it.

    In a check it thinks of no field's name, unless the quote is a key of `names`.
    After any other plain text it wants what `goes_on(text)` gives.
    `then(written, row)` has the last word.
    """

    def install(model, answer, *, names=None, goes_on=None, then=None):
        spellings = list(model.vocabulary.pieces)
        for name, token in model.vocabulary.special.items():
            spellings[token] = name.encode()

        def prefer(tokens, row):
            prompt, _, written = b"".join(spellings[token] for token in tokens).rpartition(b"assistant\n")
            text = prompt.decode().rpartition("user\n")[2].removesuffix("<|im_end|>\n<|im_start|>")
            text = text.rpartition("\n\nText: ")[2]
            if not prompt:
                quote = written.decode().rpartition('\n"')[2].removesuffix('":')
                following = (names or {}).get(quote) or (goes_on and goes_on(written.decode())) or "."
                wanted = [written + following.encode()]
            else:
                wanted = [json.dumps(each, ensure_ascii=False).encode() for each in _alone(answer(text))]
            rest = next((each[len(written) :] for each in wanted if each.lower().startswith(written.lower())), b"")
            for token, spelling in enumerate(spellings):
                if spelling and rest.startswith(spelling):
                    row[token] = 100 + 30 * len(spelling)
            if then:
                then(written, row)

        on_logits(prefer)

    return install


def _alone(value):
    """The answers to the questions about each field."""
    if not isinstance(value, dict):
        return [value]
    return [{key: part} for key, member in value.items() for part in _alone(member)]
