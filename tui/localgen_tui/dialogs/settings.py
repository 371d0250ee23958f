"""The settings form."""

from collections.abc import Mapping
from typing import Any

from textual import on
from textual.app import ComposeResult
from textual.containers import Grid, Horizontal, VerticalScroll
from textual.widgets import Input, Label, Select, Static

import localgen
from localgen_tui.dialogs.base import Dialog, button, frame
from localgen_tui.session.settings import ALL, GROUPS, Setting
from localgen_tui.text import sentence
from localgen_tui.widgets.content import literal
from localgen_tui.widgets.editor import line_input


class SettingsDialog(Dialog[dict[str, Any]]):
    AUTO_FOCUS = "Input"

    def __init__(self, values: Mapping[str, Any]) -> None:
        super().__init__()
        self._fields = {setting: _field(setting, values.get(setting.name)) for setting in ALL}

    def compose(self) -> ComposeResult:
        with frame("Settings"):
            with VerticalScroll(can_focus=False):
                for title, group in GROUPS.items():
                    yield Label(title, classes="heading")
                    with Grid():
                        for setting in group:
                            yield Label(setting.label)
                            yield self._fields[setting]
            with Horizontal(classes="buttons"):
                yield Static(id="problem")
                yield button("Apply", "apply", primary=True)
                yield button("Defaults", "reset")
                yield button("Cancel", "close")

    @on(Input.Submitted)
    def action_apply(self) -> None:
        values = {}
        for setting, field in self._fields.items():
            try:
                value = (
                    setting.parse(field.value) if isinstance(field, Input) else dict(setting.choices)[str(field.value)]
                )
            except localgen.InputError as error:
                self.query_one("#problem", Static).update(literal(sentence(str(error)), "$text-error"))
                field.focus()
                return
            if value is not None:
                values[setting.name] = value
        self.dismiss(values)

    def action_reset(self) -> None:
        for setting, field in self._fields.items():
            field.value = setting.spell(None)


def _field(setting: Setting, value: Any) -> Input | Select[str]:
    if not setting.choices:
        return line_input(setting.spell(value), id=setting.name, placeholder=setting.hint)
    labels = [(label, label) for label, _ in setting.choices]
    return Select(labels, value=setting.spell(value), allow_blank=False, compact=True, id=setting.name)
