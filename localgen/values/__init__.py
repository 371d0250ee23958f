"""Numbers, dates and times, read from the words that a text has for them."""

from localgen.values.fields import Kind, value_kind
from localgen.values.languages import check_locale
from localgen.values.reader import Reading, ValueReader

__all__ = ["Kind", "Reading", "ValueReader", "check_locale", "value_kind"]
