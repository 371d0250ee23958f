"""The time of one forward pass, with localgen's matrix products and with llama.cpp's.

python benchmarks/passes.py [--model NAME] [--products off avx2 ...] [--tokens 1 2 ...] [--after TOKENS]
"""

import argparse
import contextlib
import os
import statistics
import time

import localgen
from localgen.kernel import runnable_products
from localgen.runtime.backend import Backend
from localgen.runtime.passes import Segment
from localgen.store import check_model


@contextlib.contextmanager
def loaded(model, products, threads):
    os.environ["LOCALGEN_PRODUCTS"] = products
    checked = check_model(localgen.models.path(model))
    backend = Backend(checked, threads=threads, context=None, gpu_layers=0, parallel=None)
    if products != "off" and backend.products.name != products:
        raise SystemExit(f"the products are llama.cpp's, since {backend.products.reason}")
    backend.load(lambda _: True)
    try:
        yield backend
    finally:
        backend.unload()


def timed(context, start, count):
    """With one row of logits, as after a prompt."""
    segment = Segment(0, start, list(range(1000, 1000 + count)), [start + count - 1])
    began = time.perf_counter()
    context.forward([segment])
    seconds = time.perf_counter() - began
    context.trim(0, start)
    return 1000 * seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="granite-4.0-350m")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--products", nargs="+", default=["off", *runnable_products()])
    parser.add_argument("--tokens", type=int, nargs="+", default=[1, 2, 4, 8, 16, 64, 256])
    parser.add_argument("--after", type=int, default=0, help="tokens that have been read before")
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()
    with contextlib.ExitStack() as stack:
        contexts = {}
        for name in arguments.products:
            backend = stack.enter_context(loaded(arguments.model, name, arguments.threads))
            contexts[name] = context = backend.cache.context
            for start in range(0, arguments.after, 256):
                context.forward([Segment(0, start, [1000] * min(256, arguments.after - start), [])])
        times = {(name, count): [] for name in contexts for count in arguments.tokens}
        for _ in range(arguments.rounds):
            for (name, count), found in times.items():
                if count == arguments.tokens[0]:  # The other context has emptied the processor's caches.
                    timed(contexts[name], arguments.after, count)
                found.append(timed(contexts[name], arguments.after, count))
    print(f"| ms, by tokens | {' | '.join(map(str, arguments.tokens))} |\n{'|---' * (1 + len(arguments.tokens))}|")
    for name in contexts:
        print(f"| {name} | {' | '.join(f'{statistics.median(times[name, n]):.1f}' for n in arguments.tokens)} |")


if __name__ == "__main__":
    main()
