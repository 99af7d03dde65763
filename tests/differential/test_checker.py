"""The comparison finds faults that are planted in a second Redis, and only those."""

import pytest

from differential import (
    close,
    near,
    same_deadline,
    same_shape,
    scanned_pairs,
    unordered,
    unordered_pairs,
)
from differential.comparison import Comparison
from differential.draw import FAR_FUTURE
from differential.keyspace import basic
from differential.workload import Workload, background
from harness import Double, Map, Redis, Set


class Faulty:
    """A server whose clients change the bytes of their requests."""

    def __init__(self, server, old, new):
        self._server, self._old, self._new = server, old, new

    def client(self, protocol=2):
        client = self._server.client(protocol)
        client.send_raw = lambda data: client.socket.sendall(data.replace(self._old, self._new))
        return client


@pytest.mark.parametrize(
    ("old", "new", "finding"),
    [
        (b"", b"", None),
        (b"$3\r\nDEL\r\n", b"$6\r\nEXISTS\r\n", "ours:"),
        (b"$3\r\nDEL\r\n", b"$6\r\nUNLINK\r\n", "wrong number of arguments for 'unlink'"),
        (b"RPUSH", b"LPUSH", "(list 0)"),
        (b"499\r\n", b"498\r\n", "(expiry)"),
    ],
    ids=["no fault", "lost write", "error text", "contents alone", "deadline off by 1 ms"],
)
def test_a_planted_fault_is_reported(start_server, any_redis, old, new, finding):
    subject = Faulty(start_server(kind=Redis), old, new)
    comparison = Comparison(subject, any_redis, 3, basic.readers)
    report = comparison.run(Workload(1, background.generators).batches(2500))
    assert finding in report if finding else not report


@pytest.mark.parametrize(
    ("rule", "ours", "alike", "unlike"),
    [
        (unordered, [b"a", b"b"], [b"b", b"a"], Set([b"a", b"b"])),
        (unordered, Map([(1, 2), (3, 4)]), Map([(3, 4), (1, 2)]), Map([(1, 4), (3, 2)])),
        (unordered_pairs, [1, 2, 3, 4], [3, 4, 1, 2], [1, 4, 3, 2]),
        (scanned_pairs, [b"0", [1, 2, 3, 4]], [b"0", [3, 4, 1, 2]], [b"7", [1, 2, 3, 4]]),
        (same_shape, [b"a", [1]], [b"b", [2]], [b"a", [1, 1]]),
        (near(5), [9, -1], [5, -1], [9, -2]),
        (same_deadline, [9, FAR_FUTURE], [10, FAR_FUTURE], [9, FAR_FUTURE + 1]),
        (close(0.01), [Double("1")], [Double("1.001")], [b"1"]),
    ],
)
def test_a_rule_forgives_only_what_it_names(rule, ours, alike, unlike):
    assert rule([b"EXPIRETIME"], ours, alike)
    assert not rule([b"EXPIRETIME"], ours, unlike)
