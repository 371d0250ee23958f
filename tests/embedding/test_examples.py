"""The examples on the real model, the window offscreen."""

import datetime
import importlib.util
import os
import runpy
import time
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


@pytest.fixture(scope="module")
def calendar():
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    widgets = pytest.importorskip("PySide6.QtWidgets")
    spec = importlib.util.spec_from_file_location("calendar_app", EXAMPLES / "calendar_app.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.application = widgets.QApplication.instance() or widgets.QApplication([])
    return module


@pytest.fixture(scope="module")
def window(calendar, model_path):
    window = calendar.CalendarWindow(str(model_path))
    window.show()
    yield window
    window.close()


def enter(window, sentence):
    from PySide6.QtTest import QTest

    window.sentence.clear()
    QTest.keyClicks(window.sentence, sentence + "\r")


def run_until(calendar, condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        calendar.application.processEvents()
        time.sleep(0.002)


def test_the_form_fills_in_field_by_field(calendar, window):
    changes = []
    for name, field in window.fields.items():
        field.textChanged.connect(lambda _, name=name: changes.append(name))
    enter(window, "lunch next Tuesday at one")
    run_until(calendar, window.fill_button.isEnabled)

    assert window.status.text() == "Done."
    assert "lunch" in window.fields["title"].text().lower()
    day = datetime.datetime.strptime(window.fields["day"].text(), "%A %d %B %Y").date()
    assert day.weekday() == 1
    assert 1 <= (day - window.today).days <= 7
    assert window.fields["time"].text().startswith("1:")
    assert changes == sorted(changes, key=list(window.fields).index)
    assert changes.count("time") > 1
    assert str(window.today) in window.worker.messages[0]["content"]


def test_cancel_and_then_go_on(calendar, window):
    enter(window, "a very long meeting " * 40)
    run_until(calendar, lambda: window.worker.model is not None)
    window.cancel_button.click()
    run_until(calendar, window.fill_button.isEnabled)
    assert window.status.text() == "Cancelled."

    enter(window, "yoga tomorrow at 7 pm")
    run_until(calendar, window.fill_button.isEnabled)
    assert "yoga" in window.fields["title"].text().lower()


def test_closing_in_mid_run_stops_the_thread(calendar, model_path):
    window = calendar.CalendarWindow(str(model_path))
    window.fill_button.click()
    window.close()
    assert window.worker.isFinished()


def test_a_missing_model_is_shown_as_plain_text(calendar, tmp_path):
    window = calendar.CalendarWindow(str(tmp_path / "<b>absent.gguf"))
    window.fill_button.click()
    run_until(calendar, window.fill_button.isEnabled)
    window.close()
    assert "<b>absent.gguf" in window.status.text()


def test_named_days(calendar):
    friday = datetime.date(2027, 12, 31)
    days = ["today", "tomorrow", "Tuesday", "Friday", "29 February", "31 December", "2030-05-01"]
    expected = ["2027-12-31", "2028-01-01", "2028-01-04", "2028-01-07", "2028-02-29", "2027-12-31", "2030-05-01"]
    assert [str(calendar.date_of(day, friday)) for day in days] == expected


@pytest.mark.parametrize(
    ("script", "expected"), [("extract.py", "Person(name='Mira"), ("rate_reviews.py", "%): Cold soup")]
)
def test_scripts(script, expected, model_path, monkeypatch, capsys):
    monkeypatch.setenv("LOCALGEN_MODEL", str(model_path))
    runpy.run_path(str(EXAMPLES / script), run_name="__main__")
    assert expected in capsys.readouterr().out
