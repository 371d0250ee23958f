import sys

import click

from localgen.cli.highlight import JsonHighlighter


def test_colours_survive_any_split(monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("TERM", "xterm")
    text = r'{"a\"": ["b\\", -1], "c": {}, "d": null}'
    expected = " kkkkk   sssss  vv   kkk      kkk  vvvv "
    highlighter = JsonHighlighter()
    colours = {"k": "cyan", "s": "green", "v": "magenta"}
    assert [highlighter(character) for character in text] == [
        character if kind == " " else click.style(character, fg=colours[kind])
        for character, kind in zip(text, expected, strict=True)
    ]
    assert click.unstyle(JsonHighlighter()(text)) == text
