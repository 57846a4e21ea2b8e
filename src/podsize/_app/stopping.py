"""Stopping a run so that it leaves no temporary folder and no program behind."""

import threading
import time

from podsize._system.signals import watch_signals as watch_signals

_PATIENCE_SECONDS = 3


def wait_for_workers() -> None:
    """They remove their own folders. One that hangs on the network has none."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    for thread in threading.enumerate():
        if thread.is_alive() and not thread.daemon and thread is not threading.current_thread():
            thread.join(max(0, deadline - time.monotonic()))
