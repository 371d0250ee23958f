"""Lark grammars as constraints, which accept what Lark's default parser does.

That parser takes each terminal as `re.match` does, so where a terminal ends depends on the text after it: `NAME "from"`
does not match `afrom`. scanning.py turns terminals into automata that carry such *bans* on the text to come, and
rules.py splits each rule by the bans before and after it. What remains is a plain context-free grammar.
"""

from localgen.constraints.lark.api import lark

__all__ = ["lark"]
