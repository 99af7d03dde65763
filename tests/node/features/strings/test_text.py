"""Numbers and patterns, in bulk, against a real Redis."""

import random


def test_doubles_print_with_the_digits_and_notation_of_redis(client, redis_server):
    draw = random.Random(1)
    scores = [2.0**power for power in range(-1074, 1024, 7)] + [1e23, 2.0**62, 5e18, 1e-6, 1e-7]
    scores += [draw.uniform(-1, 1) * 10.0 ** draw.randint(-300, 300) for _ in range(3000)]
    scores += [draw.uniform(-1, 1) * 10.0 ** draw.randint(-9, 25) for _ in range(3000)]
    scores += [round(draw.uniform(0, 1e5), draw.randrange(10)) for _ in range(1000)]
    commands = [
        ["ZADD", "z", *(word for i, score in enumerate(scores) for word in (repr(score), i))],
        ["ZMSCORE", "z", *range(len(scores))],
    ]
    assert client.pipeline(commands) == redis_server.client().pipeline(commands)


def test_patterns_match_what_they_match_in_redis(client, redis_server):
    draw = random.Random(1)

    def text(alphabet, longest):
        return bytes(draw.choices(alphabet, k=draw.randint(0, longest)))

    fill = ["MSET", *(word for _ in range(200) for word in (text(b"abc-]^\\\xe9", 4), "v"))]
    commands = [["KEYS", text(b"abc**??[[]]^-\\\xe9", 7)] for _ in range(3000)]
    ours, theirs = (
        side.pipeline([fill, *commands])[1:] for side in (client, redis_server.client())
    )
    for command, a, b in zip(commands, ours, theirs, strict=True):
        assert sorted(a) == sorted(b), command
