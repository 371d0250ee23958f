"""Times a question about a picture here and in llama-server, on the same files, and compares the answers.

python benchmarks/pictures.py --llama-server PATH a.jpg b.jpg
"""

import argparse
import base64
import functools
import math
import time
from pathlib import Path

from contenders import serving

import localgen

QUESTIONS = {"first question": "Describe the picture.", "second question": "What colours does it have?"}
ANSWER_TOKENS = 16


def conversation(picture: Path, question: str) -> list[dict]:
    url = "data:image/png;base64," + base64.b64encode(picture.read_bytes()).decode()
    parts = [{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": question}]
    return [{"role": "user", "content": parts}]


def ours(model: localgen.Model, messages: list[dict]) -> tuple[int, str, list[float]]:
    result = model.generate(messages, temperature=0, max_tokens=ANSWER_TOKENS, trace=True)
    return result.usage.prompt_tokens, result.text, [token.trace.before[0].probability for token in result.tokens]


def theirs(fetch, messages: list[dict]) -> tuple[int, str, list[float]]:
    body = {"messages": messages, "temperature": 0, "max_tokens": ANSWER_TOKENS, "logprobs": True, "top_logprobs": 1}
    reply = fetch("/v1/chat/completions", body)
    (choice,) = reply["choices"]
    chances = [math.exp(token["logprob"]) for token in choice["logprobs"]["content"]]
    return reply["usage"]["prompt_tokens"], choice["message"]["content"], chances


def report(name: str, ask, pictures: list[Path]) -> None:
    for picture in pictures:
        for label, question in QUESTIONS.items():
            started = time.perf_counter()
            tokens, text, chances = ask(conversation(picture, question))
            seconds, first = time.perf_counter() - started, " ".join(f"{chance:.2f}" for chance in chances[:5])
            print(f"{name:12} {picture.name} {label:15} {seconds:6.2f} s {tokens:5} tokens  {first}  {text!r}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", type=Path, nargs="+")
    parser.add_argument("--llama-server", help="the program")
    parser.add_argument("--model", default="smolvlm-256m")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--image-max-tokens", type=int)
    arguments = parser.parse_args()
    bound = arguments.image_max_tokens
    with localgen.load(arguments.model, threads=arguments.threads, image_max_tokens=bound) as model:
        report("localgen", functools.partial(ours, model), arguments.pictures)
    if arguments.llama_server:
        flags = ["--mmproj", str(model.mmproj), "-c", "4096", *(["--image-max-tokens", str(bound)] if bound else [])]
        with serving(arguments.llama_server, str(model.path), arguments.threads, 1, flags) as fetch:
            report("llama-server", functools.partial(theirs, fetch), arguments.pictures)


if __name__ == "__main__":
    main()
