"""Lark grammars, against Lark's own parser."""

import itertools
import pickle
import random

import lark
import pytest
from click.testing import CliRunner

import localgen
from localgen.cli import command_line

JSON = r"""
?start: value
?value: object | array | ESCAPED_STRING -> string | SIGNED_NUMBER | "true" | "false" | "null"
array: "[" [value ("," value)*] "]"
object: "{" [pair ("," pair)*] "}"
pair: ESCAPED_STRING ":" value
%import common (ESCAPED_STRING, SIGNED_NUMBER, WS)
%ignore WS
"""
SQL = r"""
start: "select"i _list{column} "from"i NAME ["where"i test (("and"i | "or"i) test)*]
_list{item}: item ("," item)*
column: NAME ["as"i NAME] | "*"
test: NAME ("=" | "<" | "<=") (NUMBER | /'[^']*'/)
%import common.CNAME -> NAME
%import common (NUMBER, WS, SQL_COMMENT, C_COMMENT)
%ignore WS
%ignore SQL_COMMENT
%ignore C_COMMENT
"""
LINES = r"""
start: (entry _NL)+
entry: KEY "=" (INT ~ 1..3 | WORD+) // A comment.
KEY: /\w{1,40}\b/
_NL: /\r?\n[ \t]*/
%import common (INT, WORD, WS_INLINE, SH_COMMENT)
%ignore WS_INLINE
%ignore SH_COMMENT
"""
TERMINALS = [
    *('"a"', '"ab"', '"b"i', '" "', "/a+/", "/[ab]+/", "/a+?/", "/a|ab/", "/ab|a/", "/a(bc)?/", "/a(b*c)?/"),
    *("/a.*?b/", "/(ab)+/", "/[ab]{1,2}/", "/a{2,3}?b?/", r"/\bb/", r"/a\b/", "/a(?!b)/", "/a+(?=[bc])/", "/(?<!a)b/"),
    *("/c(a||b)*/", "/c(a*)*b?/", "/b(a?)+?c/", "/^a/", "/ +/", "/c[^ ]*/", '("a".."b")+ "c"?'),
]


def parses(parser, text):
    try:
        parser.parse(text)
    except lark.UnexpectedInput:
        return False
    except RuntimeError as error:  # A bug of Lark's, once it has parsed the text in two ways.
        assert "multiple start symbol" in str(error)
    return True


def random_grammar(rng):
    symbols = ["A", "B", "C", "A", "B", "start", "x"]

    def body():
        parts = [rng.choice(symbols) + rng.choice(["", "", "", "?", "*", "+"]) for _ in range(rng.randint(1, 3))]
        return " ".join(parts)

    lines = [f"start: {body()} | {body()}", f"x: {body()} | C"]
    lines += [f"{name}: {rng.choice(TERMINALS)}" for name in "ABC"]
    lines += [f"%ignore {rng.choice(TERMINALS[-4:-1] + TERMINALS[:5])}" for _ in range(rng.choice([0, 0, 1, 2]))]
    return "\n".join(lines)


def disagreements(source, longest):
    try:
        parser = lark.Lark(source, ambiguity="forest")
    except lark.GrammarError:
        return []
    texts = ["".join(each) for size in range(longest + 1) for each in itertools.product("abc ", repeat=size)]
    try:
        constraint = localgen.lark(source)
    except localgen.ConstraintError as error:
        assert "matches no text" in str(error)
        return [text for text in texts if parses(parser, text)]
    texts += [constraint.example(seed)[:12] for seed in range(5)]
    return [text for text in texts if constraint.accepts(text) != parses(parser, text)]


@pytest.mark.parametrize("seed", range(25))
def test_random_grammars_accept_exactly_what_lark_parses(seed):
    source = random_grammar(random.Random(seed))
    assert disagreements(source, 4) == [], source


@pytest.mark.parametrize("source", [JSON, SQL, LINES], ids=["json", "sql", "lines"])
def test_samples_and_their_mutations_are_judged_as_lark_does(source):
    constraint, parser, rng = pickle.loads(pickle.dumps(localgen.lark(source))), lark.Lark(source), random.Random(1)
    verdicts = set()
    for text in map(constraint.example, range(12)):
        assert parses(parser, text), text
        for _ in range(6 if len(text) < 100 else 0):
            at = rng.randrange(len(text))
            changed = text[:at] + rng.choice(["", "", " ", '"', "e", "1", "*/", "\\"]) + text[at + 1 :]
            verdicts.add(verdict := parses(parser, changed))
            assert constraint.accepts(changed) == verdict, changed
    assert verdicts == {True, False}


@pytest.mark.parametrize(
    ("source", "good", "bad"),
    [
        (JSON, r'{"a\"b": [1.5e3, "\\"] }', '"a"b"'),
        (SQL, "SELECT a/* x */FROM b where c<=1or d='x' -- why", "select afrom b"),
        (SQL, "selecta from b /* x */", "select a from b /* x */ y */"),
        (LINES, "größe = 1 22 3 # three\n", "a = 1 2 3 4\n"),
    ],
)
def test_a_terminal_ends_where_lark_ends_it(source, good, bad):
    constraint, parser = localgen.lark(source), lark.Lark(source)
    assert [constraint.accepts(good), constraint.accepts(bad)] == [parses(parser, good), parses(parser, bad)] == [1, 0]


@pytest.mark.parametrize(
    ("source", "reason", "line"),
    [
        ('start: "a"\nother: (', "Unclosed paren|Unexpected|Expecting", 2),
        ('start: "a"\n    | missing', "'missing' used but not defined", 2),
        ('start:\xa0"a"', r"Unexpected input, at '\\xa0'", 1),
        ('begin: "a"', "no start rule 'start'", 1),
        ("start: A\nA: /(a)\\1/", "in A: backreferences", 2),
        ('start: "a"\n  | /a(?!bc)/', "lookahead may test only one character", 2),
        ("start: A\n\nA: /a*/", "can be empty", 3),
        ("start: A\nA: /a(/", "regex is not valid", 2),
        ('start: "a" INDENT\n%declare INDENT', "INDENT is only declared", 1),
        ("start: A\n%import secrets.A", "only Lark's own grammars", 2),
        ("start: A\n%import .common.A", "only Lark's own grammars", 2),
        ("\nstart: /[a-z]+/ /[a-z]+/", "always takes the start of what must follow", 2),
        ('root ::= "a"', "looks like GBNF", 1),
        ('```lark\nstart: "a"\n```', "remove the Markdown code fence", 1),
        ('start: "a"{2,3}', "as ~3 or ~2..5", 1),
        ('start: x\nx: %json {"type": "object"}', "llguidance's syntax", 2),
        ('start: x\nx[stop="a"]: /.*/', "llguidance's syntax", 2),
        ('start: <think> "a"', "llguidance's syntax", 1),
    ],
)
def test_refusals_have_their_place(source, reason, line):
    with pytest.raises(localgen.ConstraintError, match=reason) as caught:
        localgen.lark(source)
    assert caught.value.line == line


def test_a_file_another_start_rule_and_the_place_of_a_fault(tmp_path):
    (path := tmp_path / "query.lark").write_bytes(SQL.replace("\n", "\r\n").encode("utf-16"))
    test = localgen.lark(path, start="test")
    assert (test.kind, test.accepts("a < 1"), test.accepts("select a from b")) == ("lark", True, False)
    assert "column 5" in str(test.explain("a < ?"))


def test_a_model_writes_what_lark_parses(tiny):
    constraint, parser = localgen.lark(SQL), lark.Lark(SQL)
    for result in tiny.samples("A query", constraint, count=6, max_tokens=40, temperature=2, seed=1, show_schema=False):
        assert parses(parser, result.text), result.text


def test_hundreds_of_keywords_in_any_case_compile():
    constraint = localgen.lark("start: " + " | ".join(f'"key{number}x"i' for number in range(200)))
    assert constraint.accepts("KEY199X")


@pytest.mark.parametrize("given", [["q.lark"], ["--lark", "q.lark"], ["--grammar", "q.lark"], ["--lark", SQL]])
def test_the_command_line_takes_it(tmp_path, monkeypatch, given):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "q.lark").write_text(SQL)
    texts = "select a from b", "select afrom b"
    assert [CliRunner().invoke(command_line, ["check", *given, "--text", text]).exit_code for text in texts] == [0, 3]
