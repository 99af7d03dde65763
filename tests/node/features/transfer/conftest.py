import contextlib
import itertools
import os

import pytest

from differential.peers import Running


@pytest.fixture
def in_background(tmp_path):
    """`in_background("import", ..., node=server)` starts the `holdfast` program."""
    numbers = itertools.count()
    with contextlib.ExitStack() as cleanup:

        def start(*words, node, env=None):
            output = tmp_path / f"output-{next(numbers)}"
            running = Running(output, words, node, os.environ | (env or {}))
            cleanup.callback(running.close)
            return running

        yield start
