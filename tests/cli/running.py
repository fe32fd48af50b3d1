"""Run the command in this process."""

import pytest

from app.cli import main

__all__ = ["duoholo", "refused"]


@pytest.fixture
def duoholo(capsys, tmp_path, monkeypatch):
    """Run a command line in an empty folder, and return what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        found = main(line.split())
        printed = capsys.readouterr()
        assert found == status, printed.err
        return printed

    return run


@pytest.fixture
def refused(duoholo, tmp_path):
    """Run a command that must fail with one sentence and change no file, and return the sentence."""

    def files():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    def run(line):
        before = files()
        printed = duoholo(line, status=1)
        assert (printed.out, printed.err.count("\n")) == ("", 1)
        assert files() == before
        return printed.err

    return run
