import logging
import signal
import sys

import pytest

from trackwright.cli.main import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs the command in this process, and gives its exit status and what it said."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(logging.getLogger("trackwright"), "handlers", [])
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["trackwright", *line.split()])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, "".join(capsys.readouterr())

    return run
