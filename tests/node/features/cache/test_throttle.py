"""CL.THROTTLE."""

from harness import is_error, wait_until

BIGGEST = 2**63 - 1


def throttle(client, *quantity):
    """Five at once, and one more every 1,000 s. Times are rounded to that, for a slow machine."""
    limited, limit, left, *times = client.must("CL.THROTTLE", "k", 4, 1, 1000, *quantity)
    assert limit == 5
    return [limited, left, *(time if time < 0 else round(time / 1000) for time in times)]


def test_a_burst_is_allowed_and_then_limited(server, client):
    assert throttle(client, 6) == [1, 5, -1, 0]  # It can never be allowed.
    assert throttle(client, 0) == [0, 5, -1, 0]
    assert client("EXISTS", "k") == 0
    assert throttle(client) == [0, 4, -1, 1]
    assert throttle(client, 2) == [0, 2, -1, 3]
    assert throttle(client, 4) == [1, 2, 2, 3]
    assert throttle(client, BIGGEST) == [1, 2, -1, 3]
    assert throttle(client, 2) == [0, 0, -1, 5]
    client = server.restart().client()
    assert throttle(client) == [1, 0, 1, 5]
    assert round(client("TTL", "k") / 1000) == 5


def test_seconds_are_rounded_up(client):
    assert client("CL.THROTTLE", "a", 15, 30, 60) == [0, 16, 15, -1, 2]
    assert client("CL.THROTTLE", "b", 4, 500_000, 1, 2) == [0, 5, 3, -1, 1]


def test_the_allowance_comes_back_and_the_key_goes(client):
    assert client("CL.THROTTLE", "k", 0, 20, 1)[0] == 0
    wait_until(lambda: client("CL.THROTTLE", "k", 0, 20, 1)[0] == 0)
    wait_until(lambda: client("DBSIZE") == 0)


def test_clients_share_one_allowance(server):
    clients = [server.client() for _ in range(8)]
    for client in clients * 20:
        client.send("CL.THROTTLE", "k", 49, 1, 1000)
    assert sum(client.read()[0] == 0 for client in clients * 20) == 50


def test_bad_input_changes_nothing(client):
    for arguments in [
        (-1, 1, 1),
        (1, 0, 1),
        (1, 1, -1),
        (1, 1, 1, -1),
        (1, "x", 1),
        (BIGGEST, 1, 1),
        (0, 1, BIGGEST),
        (0, BIGGEST, 1),
    ]:
        assert is_error(client("CL.THROTTLE", "k", *arguments), "ERR value is not an"), arguments
    assert is_error(client("CL.THROTTLE", "k", 1, 1, 0), "ERR zero rates")
    assert is_error(client("CL.THROTTLE", "k", 1, 1, 1, 1, 1), "ERR wrong number")
    assert client("DBSIZE") == 0
    client.pipeline([["RPUSH", "list", 1], ["SET", "text", "x"], ["SET", "far", BIGGEST]])
    assert is_error(client("CL.THROTTLE", "list", 1, 1, 1), "WRONGTYPE")
    assert is_error(client("CL.THROTTLE", "text", 1, 1, 1), "ERR value is not an")
    assert client("CL.THROTTLE", "far", 1, 1, 1)[:3] == [1, 2, 0]
