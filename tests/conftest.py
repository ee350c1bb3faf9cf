import os

import jax
import pytest


@pytest.fixture
def key():
    return jax.random.key(2027)


@pytest.fixture
def compilations():
    """A list that grows by one entry whenever XLA compiles."""
    seen = []

    def listen(event, duration, **_):
        if event.endswith("backend_compile_duration"):
            seen.append(event)

    jax.monitoring.register_event_duration_secs_listener(listen)
    yield seen
    jax.monitoring.unregister_event_duration_listener(listen)


@pytest.fixture(autouse=True, scope="module")
def _release_compiled_code():
    """Each compiled kernel holds memory mappings, of which a process gets only so many."""
    yield
    jax.clear_caches()


def pytest_configure(config):
    """Workers that share all the cores spend much of their time waking each other's threads."""
    worker = getattr(config, "workerinput", None)
    if worker and hasattr(os, "sched_setaffinity"):
        cores = sorted(os.sched_getaffinity(0))
        own = cores[int(worker["workerid"][2:]) :: worker["workercount"]]
        os.sched_setaffinity(0, own or cores)
