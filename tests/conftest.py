"""Fixtures for tests against real processes. A crash or a sanitizer's report fails the test."""

import contextlib
import itertools
import tempfile
from pathlib import Path

import pytest

from harness import Cluster, Group, Redis, Server
from harness.dependencies import REDIS_8_8, skip_without

SERVERS = pytest.StashKey()
LOG_LINES = 25


def pytest_addoption(parser):
    options = parser.getgroup("differential")
    options.addoption("--family", action="append", help="only this family, or 'mixed'; repeatable")
    options.addoption("--seeds", default="1", help="a seed, or a range such as 1-50")
    options.addoption("--steps", type=int, default=1500, help="commands for each seed")
    options.addoption(
        "--redis-twice",
        action="store_true",
        help="compare Redis with itself, which shows that generators and rules are sound",
    )


def pytest_terminal_summary(terminalreporter):
    """Prints each distinct `record_property("note", ...)`: what a passing test left out."""
    reports = terminalreporter.getreports("passed") + terminalreporter.getreports("skipped")
    notes = {text for report in reports for name, text in report.user_properties if name == "note"}
    for note in sorted(notes):
        terminalreporter.write_line(note, yellow=True)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    """A failure shows the end of each server's log, which the teardown deletes."""
    report = (yield).get_result()
    if report.failed and report.when != "teardown":
        for server in item.stash.get(SERVERS, []):
            tail = server.log().splitlines()[-LOG_LINES:]
            report.sections.append((f"Log of {server.address}", "\n".join(tail)))


@pytest.fixture
def make_server(request):
    """`make_server(*flags, config=, env=, wrapper=)` gives a server that has not started."""
    with contextlib.ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="holdfast-")))
        numbers = itertools.count()

        def make(*flags, kind=Server, **options):
            made = kind(folder / str(next(numbers)), *flags, **options)
            cleanup.callback(made.close)
            request.node.stash.setdefault(SERVERS, []).append(made)
            return made

        yield make


@pytest.fixture
def start_server(make_server):
    """`start_server("--threads", 1)` gives a server that is ready."""
    return lambda *flags, **options: make_server(*flags, **options).start()


@pytest.fixture
def server(start_server):
    """An empty server with four shards."""
    return start_server()


@pytest.fixture
def client(server):
    return server.client()


@pytest.fixture
def any_redis(start_server):
    return start_server(kind=Redis)


@pytest.fixture
def redis_server(any_redis):
    """Redis 8.8 or later."""
    if any_redis.is_older():
        skip_without(REDIS_8_8)
    return any_redis


@pytest.fixture
def start_group(make_server):
    """`start_group(*flags, size=3)` gives a group that has elected its primary."""

    def start(*flags, size=3):
        return Group([make_server("--threads", 2, *flags) for _ in range(size)]).start()

    return start


@pytest.fixture
def group(start_group):
    return start_group()


@pytest.fixture
def start_cluster(make_server):
    """`start_cluster(*flags, groups=2, size=1)` gives a cluster whose groups share the slots."""

    def start(*flags, groups=2, size=1):
        cluster = Cluster(lambda: make_server("--threads", 2, *flags), size)
        return cluster.found([cluster.start_group() for _ in range(groups)])

    return start
