import llama_cpp
import numpy as np
import pytest

import localgen
from tests.constraints.oracles import allowed, byte_vocabulary, fed
from tests.llama_oracle import llama_oracle

THINKING = byte_vocabulary("ab", special=["<think>", "</think>", "<pad>"])
OPEN, CLOSE, PAD = THINKING.special.values()


@pytest.mark.parametrize(
    ("gbnf", "accepted", "rejected"),
    [
        ('root ::= root "," [0-9] | [0-9]', ["1", "1,2,3"], ["1,", ",1"]),
        ('root ::= ("-"*)* "!"', ["!", "---!"], ["-"]),
        ('root ::= a\na ::= b "x" | "y"\nb ::= a "z"', ["y", "yzxzx"], ["yz"]),
        ('root ::= root root | "(" root ")" | ""', ["", "(()())()" * 5], ["(()"]),
        ('root ::= my_rule{2,3000}\nmy_rule ::= "x"', ["xx", "x" * 3000], ["x", "x" * 3001]),
        ('root ::= ("(" root? ")"){2,1000000000}', ["()(()())"], ["()", "(())()"]),
        (r"root ::= /\d+(?!x)[/a-z]\// [^\n\]-] .", ["12a/é\n"], ["12x/é\n", "1a/-a"]),
        ('root ::=\r\n  "a" |  # note\r\n  ( "b"\r\n "c" )\r\n  | "\\x41\\u00e9"', ["a", "bc", "Aé"], ["b"]),
        ('root ::= ws "a"\nws ::= | " "\n', ["a", " a"], ["  a"]),
        ('root ::= [a-z]+ "a" [a-z]', ["xaaa"], ["xab" + "b"]),
        ("root ::= <think> !</think>* </think> [0-9]", ["<think>so</think>1"], ["so1"]),
    ],
)
def test_language(gbnf, accepted, rejected):
    constraint = localgen.grammar(gbnf)
    assert all(map(constraint.accepts, accepted))
    assert not any(map(constraint.accepts, rejected))


def test_another_start_rule():
    assert localgen.grammar('root ::= b b\nb ::= "x"', start="b").example() == "x"


@pytest.mark.parametrize(
    ("gbnf", "place", "words"),
    [
        ('item ::= "a"', (1, 1), "no start rule 'root'; the first rule is 'item'"),
        ('root ::= "a"\n  | itme\nitem ::= "b"', (2, 5), "not defined; did you mean 'item'"),
        ('root ::= "a', (1, 10), "never closed"),
        ('root ::= ("a"\nnext ::= "b"', (1, 10), "never closed"),
        ('root = "a"', (1, 6), "expected '::='"),
        (r'root ::= "\q"', (1, 11), "unknown escape"),
        ('root ::= "a"\nb ::= /x(/', (2, 9), "never closed"),
        ('root ::= "a" loop\nloop ::= "(" loop ")"', (2, 1), "can never finish"),
        ("root ::= " + "(" * 5000 + '"a"' + ")" * 5000, (1, 266), "nested"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_errors_have_a_line_and_a_column(gbnf, place, words):
    with pytest.raises(localgen.ConstraintError, match=words) as caught:
        localgen.grammar(gbnf)
    assert (caught.value.line, caught.value.column) == place


def test_nesting_as_deep_as_llama_cpp_allows():
    assert localgen.grammar("root ::= " + '("a" ' * 255 + ' | "b")*' * 255).accepts("aab")


def test_warnings():
    gbnf = 'root ::= ws "a" gap\nws ::= [ \\t]*\ngap ::= " " gap | ""\nspare ::= "b"\nfine ::= " "{0,3}'
    found = [
        (note[:6], "unbounded whitespace" in note, "unreachable" in note) for note in localgen.grammar(gbnf).warnings
    ]
    assert found == [("line 2", True, False), ("line 3", True, False), ("line 4", False, True), ("line 5", False, True)]
    assert localgen.grammar('root ::= [a-z ]+ " "{0,3}').warnings == ()


def test_token_references():
    matcher = localgen.grammar('root ::= <think> !</think>* </think> "ab"').compile(THINKING).matcher()
    assert allowed(matcher, THINKING).tolist() == [OPEN]
    assert matcher.completion() == [OPEN, CLOSE, 256]
    matcher.advance(OPEN)
    assert allowed(matcher, THINKING).tolist() == [*range(257), CLOSE]
    matcher.advance(256)
    matcher.advance(CLOSE)
    assert matcher.forced_bytes() == b"ab"


def test_a_named_token_is_no_text_and_matches_only_whole():
    constraint = localgen.grammar('root ::= "a"* <[98,256-256]> "!"')
    assert allowed(fed(constraint, THINKING, "a"), THINKING).tolist() == [97, 98, 256]
    assert not localgen.grammar("root ::= .* <[256]>").compile(THINKING).matcher().can_finish
    matcher = localgen.grammar('root ::= <[256]> | [a-b]+ "!"').compile(THINKING).matcher()
    matcher.advance(256)
    assert matcher.must_finish
    with pytest.raises(localgen.ConstraintError, match="vocabulary"):
        constraint.accepts("ab!")


@pytest.mark.parametrize("gbnf", ["root ::= <nope>", "root ::= <[9999]>", f"root ::= <[{PAD + 1}]>"])
def test_unusable_token_references(gbnf):
    with pytest.raises(localgen.ConstraintError, match="line 1, column 10"):
        localgen.grammar(gbnf).compile(THINKING)


def test_the_rule_in_force():
    constraint = localgen.grammar('root ::= word " " number\nword ::= [a-z]{2}\nnumber ::= [0-9]+')
    assert [fed(constraint, THINKING, text).location for text in ("a", "ab", "ab ")] == ["word", "root", "number"]


@pytest.mark.parametrize("name", ["arithmetic", "c", "chess", "english", "japanese", "json", "json_arr", "list"])
def test_masks_equal_those_of_llama_cpp(corpus, name):
    path, gbnf = corpus / "vocab" / "llama-spm.gguf", (corpus / "gbnf" / f"{name}.gbnf").read_text("utf-8")
    vocabulary, constraint = localgen.Vocabulary.from_gguf(path), localgen.grammar(gbnf)
    # llama.cpp differs on purpose: it takes control tokens for text, and lets bytes through that are not UTF-8.
    comparable = [
        token for token, piece in enumerate(vocabulary.pieces) if piece and piece.decode(errors="ignore") and piece[0]
    ]
    with llama_oracle(path) as oracle:
        sampler = llama_cpp.llama_sampler_init_grammar(oracle.vocab, gbnf.encode(), b"root")
        matcher = constraint.compile(vocabulary).matcher()
        generator = np.random.default_rng(1)
        for _ in range(25):
            data = np.zeros(len(comparable), [("id", "i4"), ("logit", "f4"), ("p", "f4")])
            data["id"] = comparable
            array = llama_cpp.llama_token_data_array(
                data.ctypes.data_as(llama_cpp.llama_token_data_p), len(data), -1, False
            )
            llama_cpp.llama_sampler_apply(sampler, array)
            theirs = data["id"][data["logit"] == 0]
            assert theirs.tolist() == np.intersect1d(allowed(matcher, vocabulary), comparable).tolist()
            if not len(theirs):
                break
            token = int(generator.choice(theirs))
            matcher.advance(token)
            llama_cpp.llama_sampler_accept(sampler, token)
        llama_cpp.llama_sampler_free(sampler)
