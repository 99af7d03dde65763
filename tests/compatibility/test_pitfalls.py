"""Short sequences of kinds that other Redis-compatible servers got wrong, with Redis's replies."""

import pytest

from harness import NULL_ARRAY, OK, QUEUED, Double, is_error

NO_ERROR = object()


class Code(str):
    """Any error with this code."""


# A request is words in a string, a list of arguments, or bytes to send as they are.
CASES = {
    "a missing key gives a null for each member": [
        ("ZMSCORE absent ann", [None]),
        ("ZMSCORE absent ann bob cy", [None, None, None]),
    ],
    "an empty pop gives a null array": [
        ("ZMPOP 1 absent MIN", NULL_ARRAY),
        ("ZADD board 4 ann", 1),
        ("ZMPOP 1 board MIN", [b"board", [[b"ann", b"4"]]]),
        ("ZMPOP 1 board MIN", NULL_ARRAY),
    ],
    "a repeated member keeps its last score": [
        ("ZADD board 3 ann 8 ann", 1),
        ("ZSCORE board ann", b"8"),
        ("ZCARD board", 1),
    ],
    "RESP3 types survive MULTI": [
        ("HELLO 3", NO_ERROR),
        ("ZADD board 7.5 ann", 1),
        ("MULTI", OK),
        ("ZRANGE board 0 -1 WITHSCORES", QUEUED),
        ("EXEC", [[[b"ann", Double("7.5")]]]),
    ],
    "a store command clears the expiry": [
        ("SADD left x y", 2),
        ("SADD right y z", 2),
        ("SET merged old EX 900", OK),
        ("SUNIONSTORE merged left right", 3),
        ("TTL merged", -1),
        ("SET ranked old EX 900", OK),
        ("ZINTERSTORE ranked 2 left right", 1),
        ("TTL ranked", -1),
    ],
    "RENAME keeps the expiry": [
        ("SET draft text EXAT 4102444800", OK),
        ("RENAME draft final", OK),
        ("EXPIRETIME final", 4102444800),
        ("EXISTS draft", 0),
    ],
    "all expiry conditions must hold": [
        ("SET lease v", OK),
        ("EXPIREAT lease 4102444800 XX LT", 0),
        ("TTL lease", -1),
        ("EXPIREAT lease 4102444800", 1),
        ("EXPIREAT lease 4102449999 XX LT", 0),
        ("EXPIREAT lease 4102440000 XX GT", 0),
        ("EXPIRETIME lease", 4102444800),
    ],
    "an expiry that overflows leaves the key": [
        ("SET lease v", OK),
        ("EXPIRE lease -9223372036854777", Code("ERR")),
        ("EXPIRE lease 9223372036854775", Code("ERR")),
        ("GET lease", b"v"),
    ],
    "negating the lowest integer is an error": [
        ("SET stock 0", OK),
        ("DECRBY stock -9223372036854775808", Code("ERR")),
        ("GET stock", b"0"),
    ],
    "Lua fractions are truncated": [
        (["EVAL", "return tonumber(ARGV[1])", "0", "19.75"], 19),
        (["EVAL", "return {7/2, -7/2}", "0"], [3, -3]),
    ],
    "redis.call raises and redis.pcall returns": [
        (
            [
                "EVAL",
                "redis.call('GET', KEYS[1], 'extra') return redis.call('SET', KEYS[1], 'reached')",
                "1",
                "mark",
            ],
            Code("ERR"),
        ),
        ("EXISTS mark", 0),
        (["EVAL", "return type(redis.pcall('GET', KEYS[1], 'extra').err)", "1", "mark"], b"string"),
    ],
    "a script may use undeclared keys": [
        ("SET job:parent 1", OK),
        (["EVAL", "return redis.call('EXISTS', ARGV[1])", "1", "job:child", "job:parent"], 1),
    ],
    "scripts run inside MULTI": [
        ("MULTI", OK),
        (["EVAL", "return redis.call('INCR', KEYS[1])", "1", "job:seq"], QUEUED),
        (
            ["EVAL", "return redis.call('RPUSH', KEYS[1], ARGV[1])", "1", "job:queue", "first"],
            QUEUED,
        ),
        ("EXEC", [1, 1]),
    ],
    "watched and written keys may differ": [
        ("WATCH guard", OK),
        ("MULTI", OK),
        ("SET payload v", QUEUED),
        ("EXEC", [OK]),
        ("GET payload", b"v"),
    ],
    "keys on several shards intersect": [
        ("ZADD north 1 ann 4 bob", 2),
        ("ZADD south 2 ann 5 bob 9 cy", 3),
        ("ZINTERSTORE total 2 north south WEIGHTS 10 1", 2),
        ("ZRANGE total 0 -1 WITHSCORES", [b"ann", b"12", b"bob", b"45"]),
        ("ZINTERSTORE other 2 north south", 2),
        ("ZINTERSTORE third 2 south north", 2),
    ],
    "inline commands honour quotes": [
        (b"RPUSH lines 'good morning'\r\n", 1),
        (b'RPUSH lines "good night"\n', 2),
        ("LRANGE lines 0 -1", [b"good morning", b"good night"]),
    ],
}


def send(client, request):
    if isinstance(request, bytes):
        client.send_raw(request)
        return client.read()
    return client(*(request.split() if isinstance(request, str) else request))


def matches(reply, expected):
    if isinstance(expected, Code):
        return is_error(reply, f"{expected} ")
    return not is_error(reply) if expected is NO_ERROR else reply == expected


@pytest.mark.parametrize("threads", [1, 4])
def test_known_pitfalls_get_the_replies_of_redis(start_server, threads):
    server = start_server("--threads", threads)
    for name, steps in CASES.items():
        server.client().must("FLUSHALL")
        client = server.client()
        for request, expected in steps:
            reply = send(client, request)
            assert matches(reply, expected), f"{name}: {request} gave {reply}"
