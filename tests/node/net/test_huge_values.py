"""A huge string keeps the buffer that it was read into."""

import os
import re
from pathlib import Path

import pytest

from harness import OK
from harness.dependencies import skip_under_a_sanitizer

SIZE = 9_000_000


def peak_resident(client):
    status = Path(f"/proc/{client.info('server')['process_id']}/status").read_text()
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", status)[0])


@pytest.mark.parametrize(("log", "copies"), [("no", 1), ("yes", 2)])
def test_it_is_in_memory_once_and_once_more_for_the_log(start_server, log, copies):
    client = start_server("--appendonly", log, "--save", "").client()
    skip_under_a_sanitizer(client)
    before, size = peak_resident(client), 100_000_000
    client.must("SET", "huge", bytes(size))
    assert peak_resident(client) - before < (copies + 0.4) * size
    assert size < client("MEMORY", "USAGE", "huge") < 1.02 * size


def test_the_requests_that_follow_it_leave_it_as_it_was(server, client):
    first, second, third = (os.urandom(SIZE + n) for n in range(3))
    replies = client.pipeline(
        [
            ["ECHO", "start"],
            ["SET", "first", first],
            ["SET", "first", second, "NX"],
            ["SETEX", "second", 1000, second],
            *(["SET", n, "v" * 1000] for n in range(500)),
            ["MSET", "small", 1, "third", third],
            ["ECHO", "end"],
        ]
    )
    assert replies == [b"start", OK, None, *[OK] * 502, b"end"]
    for reader in (lambda: client, lambda: server.restart().client()):
        assert reader()("MGET", "first", "second", "third", 499) == [
            first,
            second,
            third,
            b"v" * 1000,
        ]


def test_it_can_be_changed_and_grown_without_changing_its_copy(client):
    value = os.urandom(SIZE)
    changes = [["SETRANGE", "a", 5, "new"], ["SETRANGE", "a", SIZE + 100, "far"]]
    changes += [["APPEND", "a", value[:1_000_000]]] * 3
    changed = value[:5] + b"new" + value[8:] + bytes(100) + b"far" + 3 * value[:1_000_000]
    for copying in ([], [["COPY", "a", "b"]]):
        client.pipeline([["SET", "a", value], *copying, *changes])
        assert client("GET", "a") == changed
    assert client("GET", "b") == value
