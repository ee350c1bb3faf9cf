"""A signal as a request to stop, which a run can answer between two chunks."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self


@contextmanager
def deferred_interrupt() -> Iterator[threading.Event]:
    """An event that the first Ctrl-C sets. A second raises KeyboardInterrupt as usual.

    The runner gives its state away to each chunk, so an exception inside one would lose it.
    """
    pressed = threading.Event()
    usual = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if not usual or threading.current_thread() is not threading.main_thread():
        yield pressed
        return

    def note(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        pressed.set()

    signal.signal(signal.SIGINT, note)
    try:
        yield pressed
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


class HeldSignals:
    """Ctrl-C and SIGTERM wait until `deliver` is called. A second Ctrl-C doesn't wait.

    Attributes:
        waiting: The signal that has arrived, or 0.
    """

    def __init__(self) -> None:
        self.waiting = 0
        self._usual: dict[int, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            for number in signal.SIGINT, signal.SIGTERM:
                if signal.getsignal(number) not in (signal.SIG_IGN, None):
                    self._usual[number] = signal.signal(number, self._note)
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        for number, handler in self._usual.items():
            if signal.getsignal(number) == self._note:
                signal.signal(number, handler)
        if kind is None and self.waiting:
            self.deliver(self.waiting)

    def deliver(self, number: int) -> None:
        """Do what the signal would have done, but exit in a way that lets the program clean up."""
        self.waiting = 0
        handler = self._usual.get(number, signal.getsignal(number))
        if not callable(handler):
            raise SystemExit(128 + number)
        handler(number, None)

    def _note(self, number: int, _: object) -> None:
        if number == self.waiting == signal.SIGINT:
            raise KeyboardInterrupt
        self.waiting = max(self.waiting, number)
