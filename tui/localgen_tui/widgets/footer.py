"""The footer."""

from typing import Any

from textual.screen import Screen
from textual.widgets import Footer


class SteadyFooter(Footer):
    """Textual rebuilds its footer at each change of focus, which is slow and flickers. This one waits for a change."""

    _shown: list[str] | None = None

    def bindings_changed(self, screen: Screen[Any]) -> None:
        shown = [key for key, active in screen.active_bindings.items() if active.binding.show]
        if shown != self._shown:
            self._shown = shown if screen.app.app_focus else None  # Without the focus, Textual skips the rebuild.
            super().bindings_changed(screen)
