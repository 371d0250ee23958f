"""A constraint over a vocabulary: masks, forced text and completions. Knows no model."""

from localgen.constraints.matching.automaton import Automaton
from localgen.constraints.matching.compiled import StepLimitError
from localgen.constraints.matching.matcher import Matcher

__all__ = ["Automaton", "Matcher", "StepLimitError"]
