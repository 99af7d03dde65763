"""The `holdfast` program."""

import os
import subprocess

from harness.server import BUILD_DIR
from harness.waiting import PATIENCE

PROGRAM = BUILD_DIR / "holdfast"


def command_line(*words, node=None):
    return [PROGRAM, *map(str, words), *(["--port", str(node.port)] if node else [])]


def holdfast(*words, node=None, typed="", env=None):
    return subprocess.run(
        command_line(*words, node=node),
        input=typed,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
        env=os.environ | (env or {}),
        check=False,
    )


def succeeds(*words, **options):
    result = holdfast(*words, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def fails(*words, **options):
    """Returns all that it printed."""
    result = holdfast(*words, **options)
    assert result.returncode == 1, result.stdout + result.stderr
    return result.stdout + result.stderr
