"""Fuzzes the GGUF parser, the vocabulary reader and the check before a load.

The only outcomes allowed are a result or a LocalgenError. For a long run:

    python -m tests.fuzz.gguf_metadata --runs 200000 --seed 1
"""

import argparse
import random
import re
import struct
import tempfile
from collections import Counter
from pathlib import Path

from localgen import LocalgenError, Vocabulary
from localgen.store import check_model
from tests.tiny_models import ARCHITECTURES, build_model, small_vocabulary

EDGES = [0, 1, 2, 3, 6, 7, 8, 9, 12, 13, 255, 1 << 16, (1 << 31) - 1, 1 << 31, (1 << 32) - 1, 1 << 62, (1 << 64) - 1]
TOKENIZERS = ["llama", "gemma4", "rwkv", "t5", "plamo2"]


def seed_files(folder):
    files = [build_model(folder / "seed.gguf", architecture).read_bytes() for architecture in ARCHITECTURES]
    for tokenizer in TOKENIZERS:
        metadata = {
            "tokenizer.ggml.model": tokenizer,
            "tokenizer.ggml.suppress_tokens": [5, 6],
            "tokenizer.ggml.fim_pad_token_id": 7,
            "general.alignment": 32,
            "general.type": "model",
            "split.count": 1,
            "llama.expert_count": 0,
            "llama.attention.head_count_kv": [1, 1],
        }
        vocabulary = small_vocabulary(["</s>", "<|call|>", "<|return|>"], ["\\n", "\\x4", "<0x41>", "[PAD9]"])
        files.append(build_model(folder / "seed.gguf", vocabulary=vocabulary, metadata=metadata).read_bytes())
    return files


def mutate(data, rng):
    """Half of the changes land just after a key or tensor name, where the types, counts and lengths are."""
    data = bytearray(data)
    fields = [match.end() for match in re.finditer(rb"[a-z0-9_]+(?:\.[a-z0-9_]+)+", data[:12_000])]
    for _ in range(rng.choice([1, 1, 2, 5])):
        place = rng.choice([4, *fields]) + 4 * rng.randrange(4) if rng.random() < 0.5 else rng.randrange(fields[-1])
        match rng.randrange(10):
            case 0:
                del data[place:]
            case 1:
                del data[place : place + rng.randrange(1, 16)]
            case 2:
                data[place:place] = rng.randbytes(rng.randrange(1, 16))
            case 3 | 4:
                data[place : place + 1] = rng.randbytes(1)
            case 5:
                data[place : place + 8] = struct.pack("<Q", rng.choice(EDGES))
            case _:
                data[place : place + 4] = struct.pack("<I", rng.choice(EDGES) & 0xFFFFFFFF)
    return data


def fuzz(folder, runs, seed):
    """Counts the outcomes. After a failure, the input is in `folder`."""
    rng, files, outcomes = random.Random(seed), seed_files(folder), Counter()
    path = folder / "input.gguf"
    for _ in range(runs):
        path.write_bytes(mutate(rng.choice(files), rng))
        for read in (Vocabulary.from_gguf, check_model):
            try:
                read(path)
                outcomes["read"] += 1
            except LocalgenError:
                outcomes["refused"] += 1
    return outcomes


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="localgen-fuzz-"))
    print(f"working in {folder}")
    print(dict(fuzz(folder, arguments.runs, arguments.seed)))
