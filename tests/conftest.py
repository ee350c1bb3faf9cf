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
