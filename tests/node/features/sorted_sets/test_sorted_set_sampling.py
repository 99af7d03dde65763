"""Replies of sorted sets that differ from run to run, so no other server can vouch for them."""

from collections import Counter

import pytest

from harness import Status, is_error


def fill(client, size):
    scores = {b"m%d" % number: b"%d" % number for number in range(size)}
    client.must("ZADD", "z", *(word for member in scores for word in (scores[member], member)))
    return scores


def pairs(flat):
    return list(zip(flat[::2], flat[1::2], strict=True))


@pytest.mark.parametrize("size", [10, 400])
def test_random_members_are_real_and_distinct_unless_the_count_is_negative(client, size):
    scores = fill(client, size)
    for count in (1, size // 2, size - 1, size, size + 5):
        sample = pairs(client("ZRANDMEMBER", "z", count, "WITHSCORES"))
        assert len(sample) == len(set(sample)) == min(count, size)
        assert set(sample) <= scores.items()
    sample = pairs(client("ZRANDMEMBER", "z", -40 * size, "WITHSCORES"))
    assert len(sample) == 40 * size
    assert set(sample) == scores.items()


@pytest.mark.parametrize("count", [None, 3, 8, -3])
def test_every_member_is_as_likely_as_another(client, count):
    fill(client, 10)
    replies = client.pipeline([["ZRANDMEMBER", "z", *([count] if count else [])]] * 3000)
    seen = Counter(member for reply in replies for member in (reply if count else [reply]))
    mean = seen.total() / 10
    assert len(seen) == 10
    assert all(abs(times - mean) < 6 * mean**0.5 for times in seen.values())


def test_an_absurd_count_is_refused_and_the_connection_lives(client):
    fill(client, 3)
    assert is_error(client("ZRANDMEMBER", "z", -(2**62)), "ERR")
    assert is_error(client("ZRANDMEMBER", "z", -(2**40), "WITHSCORES"), "ERR")
    assert client("PING") == Status("PONG")


def test_a_scan_finds_every_lasting_member_while_the_set_grows_and_shrinks(client):
    scores = fill(client, 1000)
    passing = [f"extra{number}" for number in range(4000)]
    found, cursor, calls = set(), 0, 0
    while cursor != b"0":
        cursor, flat = client("ZSCAN", "z", cursor, "MATCH", "m*")
        found.update(pairs(flat))
        calls += 1
        if calls == 2:
            client.must("ZADD", "z", *(word for member in passing for word in (0, member)))
        elif calls == 12:
            client.must("ZREM", "z", *passing)
    assert calls > 12
    assert found == scores.items()
