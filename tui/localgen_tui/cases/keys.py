"""The Cases screen's keys. Its footer, its help and its palette are all made from this table."""

from textual.binding import Binding, BindingType

from localgen_tui.keys import Command

COMMANDS = (
    Command("open", "Open cases", "Open a table, a folder of documents, a file or a task", "ctrl+o", "Open"),
    Command("run", "Run all", "Answer every case, and mark the cells that changed", "ctrl+r,f7,f5,ctrl+j", "Run"),
    Command("stop", "Stop", "Stop the run; Run goes on from there", "escape", "Stop"),
    Command("accept", "Accept the row", "Accept the row as right, and go to the next", "a", "Accept"),
    Command("correct", "Correct the cell", "Type or choose the cell's right value", "e", "Correct"),
    Command("words", "Select words", "Correct the cell with words of the source", "w", "Words"),
    Command("example", "Use as an example", "Show the row to the model as an example, or stop", "x", "Example"),
    Command("sort", "Sort", "Sort by confidence, warnings, changes or mistakes", "s", "Sort"),
    Command("compare", "Compare runs", "Put two runs side by side", "c", "Compare"),
    Command("save", "Save", "Write the checked table, or a task for localgen eval", "ctrl+s", "Save"),
    Command("copy_batch", "Copy as batch command", "Copy a shell command that runs the whole job", "ctrl+g", "Batch"),
    Command("undo", "Undo", "Take back the last accept, correction or example", "u", "Undo"),
    Command("uncheck", "Uncheck the row", "Forget what was accepted or corrected in the row", "delete,minus"),
    Command("add", "Add a text", "Type or paste one more case", "plus,insert"),
    Command("next_evidence", "Next evidence", "Go to the cell's next item, or its next rival", "n"),
    Command("tokens", "Tokens", "See how the model wrote the cell", "t"),
    Command("filter", "Filter", "Show only the cases that hold some words", "slash"),
    Command("help", "Help", "List the keys and the marks", "f1,question_mark", "Help"),
    Command("next_pane", "Next pane", "Move to the next pane", "f2"),
    Command("models", "Models", "Pick or download a model", "f3"),
    Command("design", "Design", "Go back to the full editors, which hold the same constraint", "f6", "Design"),
    Command("sets", "Earlier cases", "Go to cases that were opened before, or start afresh", "f8"),
    Command("settings", "Settings", "Sampling, budget, JSON layout and loading", "f9"),
    Command("zoom", "Zoom", "Give the focused pane the whole screen, or give it back", "f10"),
    Command("save_table", "Save the table", "Write the answers, with your corrections, as CSV"),
    Command("save_task", "Save as a task", "Write the checked rows as a folder for localgen eval"),
    Command("all_examples", "Use all checked rows as examples", "They are then not scored"),
    Command("no_examples", "Use no examples", "They are scored again after the next run"),
    Command("restore", "Restore the table's job", "Put the job of the newest run back into the editors"),
    Command("read_again", "Read the cases again", "With another sheet, header, delimiter or encoding"),
    Command("remove", "Remove the case", "Take it out of the table"),
    Command("delete_set", "Delete these cases", "With their labels and runs; your files stay"),
)

NEED_A_CASE = {"accept", "correct", "words", "example", "uncheck", "next_evidence", "tokens", "remove"}
NEED_CASES = {"sort", "compare", "save", "copy_batch", "undo", "filter", "save_table", "save_task", "delete_set"}
NEED_CASES |= {"all_examples", "no_examples", "read_again", "restore"}
_FIRST_IN_THE_FOOTER = (
    *("help", "stop", "run", "accept", "correct", "design", "words", "example", "sort", "open", "save", "compare"),
    *("copy_batch", "undo"),
)
_KEY_NAMES = {"plus": "+", "minus": "-", "slash": "/", "question_mark": "?"}


def key_names(command: Command) -> list[str]:
    return [_KEY_NAMES.get(key, key) for key in command.keys.split(",") if key]


def footer_room(shown: list[Binding], width: int) -> set[Binding]:
    """Those that fit. The keys of the focused widget, which have no id, come first."""
    ranks = {action: rank for rank, action in enumerate(_FIRST_IN_THE_FOOTER)}
    fitting = set()
    for binding in sorted(shown, key=lambda binding: ranks.get(binding.id or "", -1)):
        width -= len(binding.key_display or binding.key.replace("ctrl+", "^")[:3]) + len(binding.description) + 2
        if width >= 0:
            fitting.add(binding)
    return fitting


def bindings() -> list[BindingType]:
    # Letters are left to the editors; the other keys must win over theirs.
    return [
        Binding(
            key,
            f"do('{command.action}')",
            command.footer or command.title,
            show=bool(command.footer) and not rank,
            priority=key.startswith("ctrl+") or (key[0] == "f" and key[1:].isdigit()),
            tooltip=command.help,
            id=command.action,
        )
        for command in COMMANDS
        for rank, key in enumerate(filter(None, command.keys.split(",")))
    ]
