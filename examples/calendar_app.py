"""A calendar form that fills itself in from a sentence.

    pip install PySide6-Essentials
    python examples/calendar_app.py [MODEL]

The window never waits for the model: a thread loads it and streams, and signals carry each step to the form.
"""

import datetime
import itertools
import json
import sys
import threading
from typing import Any

from PySide6.QtCore import Qt, QThread, Signal
from PySide6.QtGui import QCloseEvent, QKeySequence
from PySide6.QtWidgets import (
    QApplication,
    QFormLayout,
    QGroupBox,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QProgressBar,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

import localgen

WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
MONTHS = "January February March April May June July August September October November December"
DAYS_AHEAD = {"today": 0, "tonight": 0, "tomorrow": 1}
LABELS = {"title": "Title", "day": "Date", "time": "Time", "place": "Place"}


def names_of(date: datetime.date) -> tuple[str, str]:
    """In English whatever the locale, like the prompt."""
    return WEEKDAYS[date.weekday()], f"{date.day} {MONTHS.split()[date.month - 1]}"


# Small models are poor at date arithmetic, so they name the day and leave the counting to `date_of`.
DATES = [names_of(datetime.date(2028, 1, 1) + datetime.timedelta(days))[1] for days in range(366)]
EVENT = localgen.json_schema(
    {
        "type": "object",
        "properties": {
            "title": {"type": "string", "minLength": 1, "maxLength": 60},
            "day": {"anyOf": [{"enum": [*DAYS_AHEAD, *WEEKDAYS, *DATES, None]}, {"type": "string", "format": "date"}]},
            "time": {"type": ["string", "null"], "pattern": "^([1-9]|1[0-2]):[0-5][0-9] [ap]m$"},
            "place": {"type": ["string", "null"], "maxLength": 60},
        },
        "required": list(LABELS),
    }
)


def conversation(sentence: str, today: datetime.date) -> list[dict[str, str]]:
    """Worked examples teach a small model more than a description does. They are read once, then cached."""
    examples = {
        "dentist tomorrow at half past nine": ["Dentist", "tomorrow", "9:30 am", None],
        "picnic on 14 June in the park": ["Picnic", "14 June", None, "the park"],
        "coffee next Friday at three": ["Coffee", "Friday", "3:00 pm", None],
    }
    system = f"Today is {WEEKDAYS[today.weekday()]}, {today}. Turn each note into a calendar event."
    messages = [{"role": "system", "content": system}]
    for note, values in examples.items():
        answer = json.dumps(dict(zip(LABELS, values, strict=True)))
        messages += [{"role": "user", "content": note}, {"role": "assistant", "content": answer}]
    return [*messages, {"role": "user", "content": sentence}]


def date_of(day: str, today: datetime.date) -> datetime.date:
    """The next day of that name. Raises ValueError for a day that is only half written."""
    if day in DAYS_AHEAD:
        return today + datetime.timedelta(DAYS_AHEAD[day])
    if day in WEEKDAYS or day in DATES:
        first = 1 if day in WEEKDAYS else 0
        coming = (today + datetime.timedelta(days) for days in itertools.count(first))
        return next(date for date in coming if day in names_of(date))
    return datetime.date.fromisoformat(day)


class Worker(QThread):
    """Owns the model. It touches no widget: Qt delivers its signals on the window's thread."""

    progressed = Signal(object)
    wrote = Signal(object)
    ended = Signal(str)

    def __init__(self, model_name: str | None) -> None:
        super().__init__()
        self.model_name = model_name
        self.model: localgen.Model | None = None
        self.messages: list[dict[str, str]] = []
        self.cancel = threading.Event()

    def ask(self, messages: list[dict[str, str]]) -> None:
        self.wait()  # The last run may still be returning from its final signal.
        self.messages = messages
        self.cancel = threading.Event()
        self.start()

    def run(self) -> None:
        try:
            if self.model is None:
                self.model = localgen.load(
                    self.model_name, progress=self.progressed.emit, cancel=self.cancel, idle_timeout=300
                )
            stream = self.model.stream(self.messages, EVENT, show_schema=False, cancel=self.cancel)
            for event in stream:
                self.wrote.emit(event.partial or {})
            outcome = "Cancelled." if stream.result.finish_reason == "cancelled" else "Done."
        except localgen.LocalgenError as error:
            outcome = "Cancelled." if self.cancel.is_set() else str(error)
        self.ended.emit(outcome)


class CalendarWindow(QWidget):
    def __init__(self, model_name: str | None = None) -> None:
        super().__init__()
        self.setWindowTitle("New event")
        self.setMinimumWidth(520)
        self.today = datetime.date.today()

        self.sentence = QLineEdit(placeholderText="lunch next Tuesday at one")
        self.fill_button = QPushButton("Fill in")
        self.cancel_button = QPushButton("Cancel")
        self.cancel_button.setShortcut(QKeySequence(Qt.Key.Key_Escape))
        self.fields = {name: QLineEdit() for name in LABELS}
        self.status = QLabel("Describe an event, then press Enter.", wordWrap=True)
        self.status.setTextFormat(Qt.TextFormat.PlainText)
        self.bar = QProgressBar(textVisible=False)
        self.lay_out()
        self.set_busy(False)

        self.worker = Worker(model_name)
        self.worker.progressed.connect(self.show_progress)
        self.worker.wrote.connect(self.show_event)
        self.worker.ended.connect(self.finish)
        self.sentence.returnPressed.connect(self.fill_button.click)
        self.fill_button.clicked.connect(self.fill)
        self.cancel_button.clicked.connect(self.cancel)

    def lay_out(self) -> None:
        top, bottom, group = QHBoxLayout(), QHBoxLayout(), QGroupBox("Event")
        for widget in (self.sentence, self.fill_button, self.cancel_button):
            top.addWidget(widget)
        form = QFormLayout(group)
        for name, field in self.fields.items():
            form.addRow(LABELS[name], field)
        bottom.addWidget(self.status, stretch=2)
        bottom.addWidget(self.bar, stretch=1)
        column = QVBoxLayout(self)
        column.addLayout(top)
        column.addWidget(group, stretch=1)
        column.addLayout(bottom)

    def set_busy(self, busy: bool) -> None:
        self.fill_button.setEnabled(not busy)
        self.cancel_button.setEnabled(busy)
        self.bar.setRange(0, 0)
        self.bar.setVisible(busy)

    def fill(self) -> None:
        self.today = datetime.date.today()
        for field in self.fields.values():
            field.clear()
        self.status.setText("Reading…")
        self.set_busy(True)
        sentence = self.sentence.text().strip() or self.sentence.placeholderText()
        self.worker.ask(conversation(sentence, self.today))

    def cancel(self) -> None:
        self.worker.cancel.set()

    def show_progress(self, progress: localgen.Progress) -> None:
        verb = {"download": "Downloading", "convert": "Converting", "load": "Loading"}[progress.stage]
        self.status.setText(f"{verb} {progress.name}…")
        if progress.total:
            self.bar.setRange(0, 1000)  # Qt's integers are too small for a model's bytes.
            self.bar.setValue(1000 * progress.done // progress.total)

    def show_event(self, event: dict[str, Any]) -> None:
        self.status.setText("Writing…")
        self.bar.setRange(0, 0)
        for name, value in event.items():
            self.fields[name].setText(self.day_text(value) if name == "day" and value else value or "")

    def day_text(self, day: str) -> str:
        try:
            return f"{date_of(day, self.today):%A %d %B %Y}"
        except ValueError:
            return day

    def finish(self, outcome: str) -> None:
        self.status.setText(outcome)
        self.set_busy(False)

    def closeEvent(self, event: QCloseEvent) -> None:
        self.cancel()
        self.worker.wait()
        if self.worker.model is not None:
            self.worker.model.close()
        event.accept()


if __name__ == "__main__":
    application = QApplication(sys.argv)
    window = CalendarWindow(sys.argv[1] if len(sys.argv) > 1 else None)
    window.show()
    sys.exit(application.exec())
