"""What recovery costs on the workloads of end_to_end.py: each message is answered with and without it, in turns.

python benchmarks/recovery_cost.py [--model NAME] [--records N] [--stories N]
"""

import argparse
import time
from collections import Counter

from end_to_end import orders, stories

import localgen


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="granite-4.0-350m")
    parser.add_argument("--records", type=int, default=24)
    parser.add_argument("--stories", type=int, default=2)
    arguments = parser.parse_args()
    # A model each, or one would find the message in the other's cache. With one thread, processor time is all work.
    models = {recover: localgen.load(arguments.model, threads=1) for recover in (True, False)}
    print("| | processor time, with recovery to without | forward passes, with | without |\n|---|---|---|---|")
    for make, count in ((orders, arguments.records), (stories, arguments.stories)):
        work, _ = make(count + 1, 0)
        options = {"max_tokens": work.max_tokens, "temperature": 0, "show_schema": False}
        seconds, passes = Counter(), Counter()
        for number, messages in enumerate(work.conversations()):
            for recover in (True, False)[:: 1 if number % 2 else -1]:
                started = time.process_time()
                result = models[recover].generate(messages, work.schema, recover=recover, **options)
                if number:  # The first caches the system prompt.
                    seconds[recover] += time.process_time() - started
                    passes[recover] += result.usage.forward_passes
        print(
            f"| {make.__name__} | {seconds[True] / seconds[False]:.2f} | {passes[True]} | {passes[False]} |", flush=True
        )


if __name__ == "__main__":
    main()
