"""Waiting for a condition, so that tests pass on a loaded machine."""

import os
import signal
import time

# Long, because it is only ever reached by a test that fails.
PATIENCE = 60.0


def wait_until(condition, what=None, timeout=PATIENCE):
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    pause = 0.002
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {timeout} s for {what or 'the condition'}"
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)
    return value


def suspend(process):
    """SIGSTOP. Its threads run on for a while after the signal is sent, so this waits for them."""
    process.send_signal(signal.SIGSTOP)
    if process.returncode is None:
        os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
