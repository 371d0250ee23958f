"""A constraint over a vocabulary: masks, forced text and completions. Knows no model."""

from localgen.automaton.automaton import Automaton
from localgen.automaton.matcher import Matcher

__all__ = ["Automaton", "Matcher"]
