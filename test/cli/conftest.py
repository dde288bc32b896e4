import pytest
from commands import run, snapshot


@pytest.fixture
def refused(tmp_path, capfd):
    """Runs a command that must fail with one line and change nothing, and gives that line."""

    def check(*arguments):
        before = snapshot(tmp_path)
        capfd.readouterr()
        assert run(*arguments) == 1
        assert snapshot(tmp_path) == before
        (line,) = capfd.readouterr().err.splitlines()
        return line

    return check
