"""Which model a half-done job goes on with when none is named: the default may have changed since it started."""

import contextlib

import localgen
from localgen.batch.answering import ModelIdentity, fingerprint

# A journal that does not name its model comes from a localgen that had this built-in default.
_UNNAMED_DEFAULT = "smollm2-360m"


def resumed_model(started_with: ModelIdentity) -> str:
    for name in (localgen.models.default(), started_with.name or _UNNAMED_DEFAULT):
        with contextlib.suppress(localgen.ModelError):
            if fingerprint(localgen.models.path(name, download=False)) == started_with.fingerprint:
                return name
    # It has been deleted, or is only on a cluster's workers.
    return started_with.name or localgen.models.chosen_default() or _UNNAMED_DEFAULT
