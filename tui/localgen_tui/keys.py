"""The main screen's keys. The footer, the help and the palette are all made from this table."""

from dataclasses import replace
from typing import NamedTuple

from textual.binding import ActiveBinding, Binding, BindingType


class Command(NamedTuple):
    action: str
    title: str
    help: str
    keys: str = ""
    footer: str = ""


COMMANDS = (
    Command("run", "Run", "Answer the prompt under the constraint", "ctrl+r,f5,ctrl+j", "Run"),
    Command("stop", "Stop", "Stop loading or generating", "escape", "Stop"),
    Command("compare", "Compare", "Run the same prompt unconstrained, side by side", "ctrl+t", "Compare"),
    Command("follow_up", "Follow up", "Continue the conversation from this answer", "ctrl+n", "Follow up"),
    Command("save", "Save constraint", "Write the constraint to its file", "ctrl+s", "Save"),
    Command("open", "Open file", "Open a constraint or, in the Prompt pane, a document", "ctrl+o"),
    Command("from_example", "Schema from an example", "Make a schema from a pasted JSON answer", "ctrl+l"),
    Command("copy_output", "Copy output", "Put the answer on the clipboard", "ctrl+g", "Copy"),
    Command("help", "Help", "List the keys and the token marks", "f1", "Help"),
    Command("next_pane", "Next pane", "Move to the next pane", "f2", "Pane"),
    Command("models", "Models", "Pick or download a model", "f3", "Models"),
    Command("edit", "Open in $EDITOR", "Edit the focused text, or else the constraint", "f4", "Editor"),
    Command("cases", "Cases", "Run this constraint over many texts, and check the table", "f6", "Cases"),
    Command("run_cases", "Run all cases", "Go to the cases, and answer them all again", "f7"),
    Command("history", "History", "Search, reopen, rerun and delete past runs", "f8", "History"),
    Command("settings", "Settings", "Sampling, budget, JSON layout and loading", "f9", "Settings"),
    Command("zoom", "Zoom", "Give the focused pane the whole screen, or give it back", "f10"),
    Command("copy_command", "Copy as command", "A shell command that gives this answer"),
    Command("copy_python", "Copy as Python", "A program that gives this answer"),
    Command("rerun", "Rerun exactly", "Repeat the shown run with its model, settings and seed"),
    Command("new", "New", "Empty the editors; unsaved work is kept in the library"),
    Command("open_prompt", "Open prompt", "Take the prompt from a text, PDF, Word, HTML or mail file"),
    Command("reload", "Reload the file", "Take the constraint from its file again; edits are kept as a draft"),
    Command("write_out", "Write out as JSON", "Replace shorthand or YAML with the JSON Schema that it means"),
    Command("new_conversation", "New chat", "Forget the earlier messages"),
    Command("save_as", "Save constraint as", "Write the constraint to another file"),
    Command("save_output", "Save output", "Write the answer to a file"),
)


_NARROW_FOOTER = ("run", "stop", "compare", "follow_up", "help", "next_pane", "models", "cases")
_MIDDLE_FOOTER = (*_NARROW_FOOTER, "save", "history", "settings")
_MIDDLE_COLUMNS, _WHOLE_COLUMNS = 114, 142


def fit_footer(binding: Binding, *, columns: int, busy: bool) -> Binding:
    if columns >= _WHOLE_COLUMNS:
        return binding
    shown = _MIDDLE_FOOTER if columns >= _MIDDLE_COLUMNS else _NARROW_FOOTER
    has_room = binding.id in shown and not (busy and binding.id == "follow_up")
    return binding if has_room or not binding.show else replace(binding, show=False)


def in_order(active: dict[str, ActiveBinding], commands: tuple[Command, ...]) -> dict[str, ActiveBinding]:
    """Textual lists first the keys that the focused widget binds too, so they would jump about in the footer."""
    places = {command.action: place for place, command in enumerate(commands)}
    return dict(sorted(active.items(), key=lambda item: places.get(item[1].binding.id or "", -1)))


def bindings() -> list[BindingType]:
    # These must win over the editors' own keys; escape must not, since it also closes menus.
    return [
        Binding(
            command.keys,
            f"do('{command.action}')",
            command.footer or command.title,
            show=bool(command.footer),
            priority=command.action != "stop",
            tooltip=command.help,
            id=command.action,
        )
        for command in COMMANDS
        if command.keys
    ]
