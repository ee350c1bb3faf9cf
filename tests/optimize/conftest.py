import signal

import pytest

from jaxmc.core.runner import Runner


@pytest.fixture
def press_ctrl_c(monkeypatch):
    """Arranges for SIGINT to arrive in the middle of the runner's next chunks."""
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)

    def arrange(times=1):
        take, left = Runner._take, [times]

        def interrupted(runner, count):
            take(runner, count)
            while count and runner.steps > 20 and left[0]:
                left[0] -= 1
                signal.raise_signal(signal.SIGINT)

        monkeypatch.setattr(Runner, "_take", interrupted)

    yield arrange
    assert signal.signal(signal.SIGINT, usual) is signal.default_int_handler
