import pickle
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from localgen import ModelError, Vocabulary
from localgen.vocabulary import reconcile, untokenizable
from tests.llama_oracle import llama_oracle
from tests.tiny_models import GENERATIVE_VOCABULARIES, small_vocabulary, write_gguf

NORMAL, UNKNOWN, CONTROL, USER_DEFINED, UNUSED, BYTE = range(1, 7)
BYTE_TOKENS = [(f"<0x{byte:02X}>", BYTE) for byte in range(256)]


def assert_equals_llama_cpp(path):
    vocabulary = Vocabulary.from_gguf(path)
    with llama_oracle(path) as oracle:
        assert len(vocabulary) == oracle.size
        assert vocabulary.end_tokens == set(filter(oracle.is_end, range(oracle.size)))
        for token, piece in enumerate(vocabulary.pieces):
            expected = oracle.piece(token)
            if piece != expected:
                filler = re.search(rb"^\[(PAD|EMPTY_)%d\]$|\[UNK_BYTE_" % token, expected)
                assert piece == b"" and (filler or token in vocabulary.end_tokens | vocabulary.suppressed), token
        assert reconcile(vocabulary, oracle.piece, oracle.is_end) is vocabulary
    return vocabulary


def vocabulary_file(folder, model, tokens, **keys):
    """Starts like a SentencePiece vocabulary, so that no family's default end token is one under test."""
    tokens = [("<unk>", UNKNOWN), ("<bos>", CONTROL), ("<stop>", CONTROL), *BYTE_TOKENS, *tokens]
    metadata = {"model": model, "tokens": [text for text, _ in tokens], "token_type": [kind for _, kind in tokens]}
    metadata |= {"merges": ["a b"], "eos_token_id": 2, **keys}
    return write_gguf(folder / "vocabulary.gguf", {f"tokenizer.ggml.{key}": value for key, value in metadata.items()})


@pytest.mark.parametrize("name", [*GENERATIVE_VOCABULARIES, "bert-bge"])
def test_corpus_vocabularies_equal_llama_cpp(corpus, name):
    vocabulary = assert_equals_llama_cpp(corpus / "vocab" / f"{name}.gguf")
    assert not any(re.fullmatch(rb"\[PAD\d+\]", piece) for piece in vocabulary.pieces)


def test_the_real_model(model_path):
    vocabulary = assert_equals_llama_cpp(model_path)
    assert (vocabulary.family, len(vocabulary)) == ("byte-level BPE", 49152)
    assert len(vocabulary.missing_bytes) == 21
    assert {0x04, 0xF1, 0xF2} <= set(vocabulary.missing_bytes)
    assert vocabulary.special["<|im_end|>"] in vocabulary.end_tokens


@pytest.mark.parametrize(
    ("model", "keys", "spelling", "piece"),
    [
        ("llama", {}, "▁a▁b", b" a b"),
        ("t5", {}, "▁a", b" a"),
        ("gemma4", {}, "▁é", " é".encode()),
        ("gpt2", {"pre": "qwen2"}, "ĠaĊÃ", b" a\n\xc3"),
        ("gpt2", {"pre": "qwen2"}, "a b", b""),
        ("gpt2", {"pre": "sarvam-moe"}, "▁Ġ", " Ġ".encode()),
        ("gpt2", {"pre": "soprano"}, "▁Ġ", "▁Ġ".encode()),
        ("plamo2", {}, "▁ a", "▁ a".encode()),
        ("llama", {}, "x" * 300, b"x" * 300),
        ("llama", {}, "", b""),
        ("llama", {}, "a\0b", b"a"),
    ],
    ids=lambda value: repr(value)[:12],
)
def test_each_family_spells_as_llama_cpp_does(tmp_path, model, keys, spelling, piece):
    tokens = [(spelling, NORMAL), ("<▁Ġ>", USER_DEFINED), ("<hidden>", CONTROL), ("▁", NORMAL), ("\n", NORMAL)]
    vocabulary = assert_equals_llama_cpp(vocabulary_file(tmp_path, model, tokens, **keys))
    assert vocabulary.pieces[259:262] == (piece, "<▁Ġ>".encode(), b"")
    assert vocabulary.missing_bytes == b""


def test_rwkv_escapes(tmp_path):
    keys = {"model": "rwkv", "tokens": ["<s>", r"\n", r"\xe2\x80", r"a\\b\'\t"], "token_type": [3, 1, 1, 1]}
    path = write_gguf(tmp_path / "rwkv.gguf", {f"tokenizer.ggml.{key}": value for key, value in keys.items()})
    assert assert_equals_llama_cpp(path).pieces == (b"", b"\n", b"\xe2\x80", b"a\\b'\t")


@pytest.mark.parametrize(
    ("names", "keys", "ends"),
    [
        ("<|im_end|> <|endoftext|> </s> <|eom_id|> [e~[", {}, "<|im_end|> <|endoftext|> </s> <|eom_id|> [e~["),
        ("<|end|> <|return|> <|call|> <|channel|>", {}, "<|return|> <|call|>"),
        ("<|end|> <|flush|> <|calls|>", {}, "<|flush|> <|calls|>"),
        ("</s> <|tool_response>", {}, "<|tool_response>"),
        ("<|fim_pad|> <|repo_name|> <|file_sep|> <|fim_prefix|>", {}, "<|fim_pad|> <|repo_name|> <|file_sep|>"),
        ("first <|fim_pad|>", {"fim_pad_token_id": 259}, "first"),
        ("first second", {"eot_token_id": 259, "eom_token_id": 260}, "first second"),
        ("first", {"eot_token_id": 9999}, ""),
    ],
)
def test_end_tokens_by_name_and_by_key(tmp_path, names, keys, ends):
    names = names.split()
    vocabulary = assert_equals_llama_cpp(vocabulary_file(tmp_path, "llama", [(n, NORMAL) for n in names], **keys))
    assert vocabulary.end_tokens == {2} | {259 + names.index(name) for name in ends.split()}


def test_padding_unused_and_suppressed_tokens_are_never_text(tmp_path):
    tokens = [("[PAD259]", USER_DEFINED), ("spare", UNUSED), ("banned", NORMAL), ("A", NORMAL)]
    vocabulary = assert_equals_llama_cpp(vocabulary_file(tmp_path, "llama", tokens, suppress_tokens=[261, -1, 9999]))
    assert vocabulary.pieces[259:] == (b"", b"", b"", b"A")
    assert vocabulary.suppressed == {261}
    assert vocabulary.pieces.count(b"A") == 2


def test_a_file_without_types_or_an_end_key(tmp_path):
    keys = small_vocabulary() | {"tokenizer.ggml.token_type": None, "tokenizer.ggml.eos_token_id": None}
    assert 11 in assert_equals_llama_cpp(write_gguf(tmp_path / "bare.gguf", keys)).end_tokens


def test_a_loaded_model_has_the_last_word():
    vocabulary = Vocabulary([b"", b"a", b"<done>", b"[x]", b"<b>"], [0])
    asked = []

    def piece_of(token):
        asked.append(token)
        return b"<b>" if token == 4 else b""

    corrected = reconcile(vocabulary, piece_of, lambda token: token == 2)
    assert (corrected.pieces, corrected.end_tokens) == ((b"", b"a", b"", b"", b"<b>"), {2})
    assert corrected.special == {"<done>": 2, "[x]": 3}
    assert 1 not in asked


def test_characters_that_sentencepiece_cannot_tokenize():
    pieces = [b"", b"a", "é".encode(), b"\xc3", b"\xb8"]
    vocabulary = Vocabulary(pieces, [0], family="SentencePiece")
    assert untokenizable(vocabulary, "aéø") is None
    assert untokenizable(vocabulary, "aüb") == "ü"
    assert untokenizable(Vocabulary(pieces, [0], family="byte-level BPE"), "ü") is None


@pytest.mark.parametrize("token", [-1, 2])
def test_a_token_out_of_range(token):
    with pytest.raises(ModelError, match="no token"):
        Vocabulary([b"a", b""], [1]).token_bytes(token)
    with pytest.raises(ModelError, match="no token"):
        Vocabulary([b"a", b""], [token])


def test_threads_share_one_index_and_it_pickles_without_it():
    vocabulary = Vocabulary([b"a", b"end"], [1], special={"end": 1})
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: id(vocabulary.index), range(8)))) == 1
    copy = pickle.loads(pickle.dumps(vocabulary))
    assert (copy.pieces, copy.end_tokens, copy.special) == ((b"a", b""), {1}, {"end": 1})


def test_reading_a_stored_model_imports_nothing_heavy(model_path):
    script = (
        "import sys, localgen; localgen.Vocabulary.from_gguf(localgen.models.path('smollm2-135m'));"
        "print({'llama_cpp', 'gguf', 'numpy', 'huggingface_hub', 'filelock'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
