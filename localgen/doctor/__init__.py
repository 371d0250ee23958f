"""Examines the installation for `localgen doctor`. It must work when the rest does not, so it imports little."""

from localgen.doctor.examination import examine
from localgen.doctor.facts import Fact

__all__ = ["Fact", "examine"]
