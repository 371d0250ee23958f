"""An OpenAI-compatible HTTP server around one model. It needs the `serve` extra."""

from localgen.server.access import Access
from localgen.server.app import Service
from localgen.server.process import base_url, listen, run, watch_parent

__all__ = ["Access", "Service", "base_url", "listen", "run", "watch_parent"]
