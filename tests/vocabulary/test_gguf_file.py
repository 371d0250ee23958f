import os
import struct
import subprocess
import sys
from array import array

import gguf
import numpy as np
import pytest

from localgen import ModelError, Vocabulary
from localgen.vocabulary import gguf_file, read_gguf, tokens
from localgen.vocabulary.gguf_file import Strings
from tests.fuzz.gguf_metadata import fuzz
from tests.tiny_models import build_model, write_gguf


def string(text):
    return struct.pack("<Q", len(text)) + text


def header(keys=1, tensors=0, version=3):
    return b"GGUF" + struct.pack("<IQQ", version, tensors, keys)


def array_of(kind, length, key=b"k"):
    return string(key) + struct.pack("<IIQ", 9, kind, length)


def test_every_value_type_equals_the_reference_reader(tmp_path):
    path = tmp_path / "é with spaces.gguf"
    writer = gguf.GGUFWriter(path, "llama")
    values = {"UINT8": 200, "INT8": -3, "UINT16": 60_000, "INT16": -4, "UINT32": 1 << 31, "INT32": -5, "BOOL": True}
    values |= {"UINT64": 1 << 63, "INT64": -(1 << 62), "FLOAT32": 0.25, "FLOAT64": 0.1, "STRING": "naïve"}
    for kind, value in values.items():
        writer.add_key_value(kind, value, gguf.GGUFValueType[kind])
        writer.add_key_value(f"{kind}s", [value] * 3, gguf.GGUFValueType.ARRAY, gguf.GGUFValueType[kind])
    writer.add_tensor("weights", np.zeros((3, 5), np.float16))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()

    file, reference = read_gguf(path), gguf.GGUFReader(path)
    assert len(file.metadata) == 2 * len(values) + 1
    for key, value in file.metadata.items():
        if isinstance(value, Strings):
            value = [item.decode() for item in value.unpacked]
        assert (list(value) if isinstance(value, array) else value) == reference.fields[key].contents()
    assert file.tensors == [("weights", 15, 30, 30, 1)]


def test_block_sizes_equal_the_gguf_package():
    known = {kind.value: size for kind, size in gguf.GGML_QUANT_SIZES.items() if kind.name != "Q8_1"}  # Never stored.
    assert known.items() <= gguf_file.BLOCK_SIZES.items()


def test_a_file_cut_anywhere_is_called_truncated(tmp_path):
    path = build_model(tmp_path / "model.gguf")
    size = path.stat().st_size
    for length in [size - 1, size // 2, *range(8000, 4, -37)]:
        os.truncate(path, length)
        with pytest.raises(ModelError, match="truncated"):
            Vocabulary.from_gguf(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a GGUF file: it is empty"),
        (b"hello", "not a GGUF file"),
        (b"<!DOCTYPE html><html>", "web page"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (struct.pack("<Q", 2) + b'{"a":1}', "safetensors"),
        (b"tjgg\3\0\0\0", "older GGML"),
        (header(version=1), "version 1"),
        (header(version=4), "version 4"),
        (header(version=3 << 24), "big-endian"),
        (header(keys=1 << 60), "metadata keys, and the limit"),
        (header(tensors=1 << 60), "tensors, and the limit"),
        (header() + struct.pack("<Q", 1 << 63), "past the end"),
        (header() + array_of(4, 1 << 62), "past the end"),
        (header() + array_of(8, 1 << 62), "strings"),
        (header() + array_of(8, 2) + struct.pack("<Q", (1 << 64) - 1), "past the end"),
        (header() + array_of(9, 1), "nested array"),
        (header() + string(b"k") + struct.pack("<I", 99), "unknown type 99"),
        (header(keys=2) + array_of(4, 0) * 2, "repeated"),
        (header() + string(b"general.alignment") + struct.pack("<II", 4, 0), "power of two"),
        (header(keys=0, tensors=1) + string(b"t") + struct.pack("<I", 1 << 30), "dimensions"),
        (header(keys=0), "no vocabulary"),
        (header() + array_of(4, 0, b"tokenizer.ggml.model"), "not a string"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_are_named_for_what_they_are(tmp_path, content, message):
    (tmp_path / "bad.gguf").write_bytes(content)
    with pytest.raises(ModelError, match=message) as caught:
        Vocabulary.from_gguf(tmp_path / "bad.gguf")
    assert "bad.gguf" in str(caught.value)


def test_things_that_are_no_files(tmp_path):
    for path, message in [(tmp_path, "a folder"), (tmp_path / "absent", "No such file"), ("a\0b", "cannot read")]:
        with pytest.raises(ModelError, match=message):
            read_gguf(path)


def test_a_token_past_the_limit_is_refused(tmp_path):
    def with_token(length):
        keys = {"tokenizer.ggml.model": "llama", "tokenizer.ggml.tokens": ["a" * length]}
        return Vocabulary.from_gguf(write_gguf(tmp_path / "long.gguf", keys))

    assert len(with_token(tokens.MAX_TOKEN_BYTES).token_bytes(0)) == tokens.MAX_TOKEN_BYTES
    with pytest.raises(ModelError, match="limit"):
        with_token(tokens.MAX_TOKEN_BYTES + 1)


UNDER_CAPS = """
import resource, sys
import localgen
resource.setrlimit(resource.RLIMIT_AS, (512 << 20, 512 << 20))
resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
for path in sys.argv[1:]:
    try:
        localgen.Vocabulary.from_gguf(path)
    except localgen.ModelError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs sparse files and a cap on address space")
def test_huge_metadata_is_refused_under_caps_on_memory_and_time(tmp_path):
    """Each file is 8 GB of zeros after its first bytes, so what it declares really is there."""
    spm = header(keys=2) + string(b"tokenizer.ggml.model") + struct.pack("<I", 8) + string(b"llama")
    cases = {
        "MiB of metadata": header() + string(b"k") + struct.pack("<IQ", 8, 4 << 30),
        "128 MiB": header() + array_of(0, 4 << 30),
        "strings": header() + array_of(8, 1 << 29),
        "tensors": header(keys=0, tensors=1 << 27),
        "tokens, and the limit": spm + array_of(8, tokens.MAX_TOKENS + 1, b"tokenizer.ggml.tokens"),
        "32 MiB in all": spm + array_of(8, 1, b"tokenizer.ggml.tokens") + struct.pack("<Q", 100 << 20),
    }
    paths = [tmp_path / f"{number}.gguf" for number in range(len(cases))]
    for path, start in zip(paths, cases.values(), strict=True):
        path.write_bytes(start)
        os.truncate(path, 8 << 30)
    run = subprocess.run([sys.executable, "-c", UNDER_CAPS, *paths], capture_output=True, text=True)
    for path in paths:
        path.unlink()
    assert (run.returncode, run.stderr) == (0, "")
    for message, line in zip(cases, run.stdout.splitlines(), strict=True):
        assert message in line


def test_fuzz(tmp_path):
    outcomes = fuzz(tmp_path, runs=600, seed=0)
    assert min(outcomes["read"], outcomes["refused"]) > 100
