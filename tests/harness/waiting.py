"""Waiting for a condition, so that tests pass on a loaded machine."""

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
