"""The footer."""

from typing import Any

from textual.app import ComposeResult
from textual.screen import Screen
from textual.widgets import Footer


class SteadyFooter(Footer):
    """Textual rebuilds its footer at each change of focus, which is slow and flickers. This one waits for a change."""

    _shown: list[str] | None = None

    def compose(self) -> ComposeResult:
        keys = list(super().compose())  # None until Textual has the bindings.
        self._shown = _keys_to_show(self.screen) if keys else None
        yield from keys

    def bindings_changed(self, screen: Screen[Any]) -> None:
        if _keys_to_show(screen) != self._shown:
            super().bindings_changed(screen)


def _keys_to_show(screen: Screen[Any]) -> list[str]:
    return [key for key, active in screen.active_bindings.items() if active.binding.show]
