"""What a test does when a program or a package is missing, or the build does not suit it."""

import sys

import pytest

from testbed.dependencies import TOOLS_DIR, carry_on_without

REDIS_8_8 = "Redis 8.8, which tools/setup installs if micromamba is on PATH"


def skip_without(dependency):
    """Ends the test: as skipped, or with CI=true as failed."""
    __tracebackhide__ = True
    carry_on_without(dependency)
    pytest.skip(f"needs {dependency}")


def python_with_redis_py():
    """The interpreter that has a current redis-py, or else this one, which has Debian's."""
    current = TOOLS_DIR / "clients/bin/python"
    if current.exists():
        return current
    carry_on_without("a current redis-py, which tools/setup installs if micromamba is on PATH")
    return sys.executable


def skip_under_a_sanitizer(client):
    if b"sanitizer" in client("MEMORY", "MALLOC-STATS"):
        pytest.skip("a sanitizer's allocator keeps what is freed")
