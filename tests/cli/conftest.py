import pytest

from jaxmc.cli import main


@pytest.fixture
def command(capsys):
    """Runs a command line, and gives its status, stdout and stderr."""

    def run(line, *more):
        with pytest.raises(SystemExit) as stop:
            main([*line.split(), *map(str, more)])
        return stop.value.code or 0, *capsys.readouterr()

    return run
