"""For tests that need what Windows lacks, and tests that pretend to be there."""

import sys

import pytest

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals, limits, links, fork or a shell")


class SysOnWindows:
    """Takes the place of `sys` in one module. Changing `sys.platform` itself would mislead every library."""

    platform = "win32"

    def __init__(self, **changed):
        vars(self).update(changed)

    def __getattr__(self, name):
        return getattr(sys, name)
