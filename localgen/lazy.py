"""`cached_property` for values that can be slow to make.

Python 3.11's own holds one lock for all instances of a class, so one slow mask would hold up every other.
"""

import functools
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    cached_property = functools.cached_property
else:

    class cached_property(functools.cached_property):
        def __get__(self, instance, owner=None):
            if instance is None:
                return self
            return vars(instance).setdefault(self.attrname, self.func(instance))
