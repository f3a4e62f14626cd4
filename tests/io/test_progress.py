import logging
import sys

from trackwright.io import progress as module
from trackwright.io.progress import progress, showing_progress


def test_progress_is_silent_until_it_is_switched_on(monkeypatch, caplog):
    monkeypatch.setattr(module, "_SECONDS_BETWEEN_LINES", -1)
    caplog.set_level(logging.INFO, "trackwright")
    assert list(progress("ab", "Quiet")) == ["a", "b"]
    with showing_progress():
        assert list(progress("ab", "Loud")) == ["a", "b"]
    assert caplog.messages == ["Loud: 1 of 2", "Loud: 2 of 2"]


def test_a_terminal_gets_nested_bars_with_names_as_they_are(monkeypatch, capsys):
    monkeypatch.setattr(module, "_SECONDS_BEFORE_BAR", -1)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    with showing_progress():
        assert [b for _ in progress("ab", "outer") for b in progress("c", "[/inner]")] == ["c", "c"]
    assert "[/inner]" in capsys.readouterr().err
