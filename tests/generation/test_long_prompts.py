import threading

import pytest

import localgen
from tests.cli.commands import invoke


@pytest.mark.parametrize(
    "call",
    [
        lambda model: model.generate("x " * 300),
        lambda model: model.generate("x " * 3_000_000),
        lambda model: model.generate("x", localgen.regex("(a.){300}"), show_schema=False),
        lambda model: model.generate("x", examples=[("x " * 300, "y")]),
        lambda model: model.extract("x", "a?", system="x " * 300),
        lambda model: model.classify("x " * 300, ["a", "b"]),
    ],
)
def test_what_does_not_fit_names_the_option_and_the_models_maximum(tiny_path, call):
    maximum = localgen.models.show(tiny_path).context
    with localgen.load(tiny_path, threads=1, context=128) as model, pytest.raises(localgen.TooLongError) as caught:
        call(model)
    assert f"this model's maximum is {maximum}" in str(caught.value)
    assert caught.value.option == "context"


def test_the_command_line_names_its_flag(tiny_path):
    run = ("run", "--model", tiny_path, "--threads", 1)
    assert "--context sets it" in invoke(*run, "--context", 128, "x " * 300).stderr
    assert "--max-tokens sets it" in invoke(*run, "--max-tokens", 1, "--regex", "(a.){9}", "x").stderr


def test_a_stream_tells_how_much_of_the_prompt_is_read(tiny):
    context, streams = tiny._scheduler.backend.cache.context, []

    def forward(segments, forward=context.forward):
        started.wait()
        seen.append(streams[0].prompt_read)
        return forward(segments)

    started, seen = threading.Event(), []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(context, "forward", forward)
        streams.append(tiny.stream("x " * 600, max_tokens=1, deterministic=True))
        started.set()
        size = streams[0].result.usage.prompt_tokens
    assert len(seen) > 2
    assert streams[0].prompt_read == 1
    assert seen[: -(-size // context.pass_tokens)] == [read / size for read in range(0, size, context.pass_tokens)]


def test_a_cancelled_stream_counts_the_prompt_without_reading_it(tiny):
    (cancel := threading.Event()).set()
    with tiny.stream("x " * 20, "a int", cancel=cancel) as stream:
        usage = stream.result.usage
    assert (usage.forward_passes, stream.prompt_read) == (0, 0)
    assert usage.prompt_tokens == tiny.generate("x " * 20, "a int", max_tokens=20).usage.prompt_tokens
