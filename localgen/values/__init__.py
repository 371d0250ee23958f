"""Numbers, dates and times, read from the words that a text has for them."""

from localgen.values.languages import check_locale
from localgen.values.reader import Reading, ValueReader
from localgen.values.value_kinds import Kind, value_kind

__all__ = ["Kind", "Reading", "ValueReader", "check_locale", "value_kind"]
