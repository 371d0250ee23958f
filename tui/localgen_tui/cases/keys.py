"""The Cases screen's keys. Its footer, its help and its palette are all made from this table."""

from textual.binding import Binding, BindingType

from localgen_tui.keys import Command

COMMANDS = (
    Command("open", "Open cases", "Open a table, a folder of documents, a file or a task", "ctrl+o", "Open"),
    Command("run", "Run", "Answer every case, and mark the cells that changed", "ctrl+r,f7,f5,ctrl+j", "Run"),
    Command("stop", "Stop", "Stop the model or the reading; Run goes on from there", "escape", "Stop"),
    Command("next_case", "Next row to check", "Go to the row that would teach the most", "n", "Next"),
    Command("accept", "Accept the row", "Accept the row as right; the others learn from it", "a", "Accept"),
    Command("correct", "Correct the cell", "Type or choose the cell's right value", "e", "Correct"),
    Command("words", "Select words", "Correct the cell with words of the source", "w", "Words"),
    Command("scores", "Score", "See the score as a curve, and for each field", "r", "Score"),
    Command("batch", "Run the whole input", "Write every row, with your corrections, as .xlsx or CSV", "b", "Batch"),
    Command("save", "Save", "Save the task with what it has learnt, or the table", "ctrl+s", "Save"),
    Command("teacher", "Ask a larger model", "Have a larger model label some rows, to learn from", "m", "Larger model"),
    Command("page", "Review page", "See the values on pictures of the pages, in a browser", "p", "Pages"),
    Command("sort", "Sort", "Sort by confidence, warnings, changes or mistakes", "s", "Sort"),
    Command("undo", "Undo", "Take back the last accept or correction", "u", "Undo"),
    Command("uncheck", "Uncheck the row", "Forget what was accepted or corrected in the row", "delete,minus"),
    Command("test", "Keep as a test row", "Score the row without learning from it, or let it teach", "x"),
    Command("add", "Add a text", "Type or paste one more case", "plus,insert"),
    Command("next_evidence", "Next evidence", "Go to the cell's next item, or its next rival", "v"),
    Command("tokens", "Tokens", "See how the model wrote its own answer", "t"),
    Command("filter", "Filter", "Show only the cases that hold some words", "slash"),
    Command("compare", "Compare runs", "Put the runs of two jobs side by side", "c"),
    Command("copy_batch", "Copy as batch command", "Copy a shell command that runs the whole job", "ctrl+g"),
    Command("help", "Help", "List the keys and the marks", "f1,question_mark", "Help"),
    Command("next_pane", "Next pane", "Move to the next pane", "f2"),
    Command("models", "Models", "Pick or download a model", "f3"),
    Command("design", "Design", "Go back to the full editors, which hold the same constraint", "f6", "Design"),
    Command("sets", "Earlier cases", "Go to cases that were opened before, or start afresh", "f8"),
    Command("settings", "Settings", "Sampling, budget, JSON layout and loading", "f9"),
    Command("zoom", "Zoom", "Give the focused pane the whole screen, or give it back", "f10"),
    Command("save_table", "Save the table", "Write it as it is, with your corrections, as .xlsx or CSV"),
    Command("save_task", "Save the task", "Write a folder for localgen batch --task, with what it has learnt"),
    Command("teach_with_all", "Let all test rows teach", "Each is still scored by a fit without it"),
    Command("forget_proposals", "Forget the larger model's labels", "Those rows are answered like the others"),
    Command("restore", "Restore the table's job", "Put the job of the newest run back into the editors"),
    Command("read_again", "Read the cases again", "With another sheet, header, delimiter or encoding"),
    Command("remove", "Remove the case", "Take it out of the table"),
    Command("delete_set", "Delete these cases", "With their labels and runs; your files stay"),
)

NEED_A_CASE = {"accept", "correct", "words", "test", "uncheck", "next_evidence", "tokens", "remove", "next_case"}
NEED_CASES = {"sort", "compare", "save", "copy_batch", "undo", "filter", "save_table", "save_task", "delete_set"}
NEED_CASES |= {"teach_with_all", "forget_proposals", "read_again", "restore", "scores", "batch", "teacher", "page"}
_FIRST_IN_THE_FOOTER = (
    *("stop", "help", "accept", "correct", "words", "next_case", "batch", "save", "scores", "run", "open", "design"),
    *("undo", "teacher", "page", "sort"),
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
