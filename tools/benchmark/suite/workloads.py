"""All workloads: each command's line at each size, and mixes shaped like applications."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from benchmark.suite import data
from benchmark.suite.commands import COMMANDS
from benchmark.suite.data import Data, Size


@dataclass(frozen=True)
class Workload:
    name: str
    data: Data
    size: Size
    sequences: tuple[str, ...]  # Chosen at random.
    order: str = "uniform"
    flags: tuple[str, ...] = ()  # Of the load.
    server: str = "plain"  # Or "tls", "cluster", "lfu".


def _of_commands() -> Iterator[Workload]:
    names = {value: name for name, value in vars(data).items() if isinstance(value, Data)}
    for kind, lines in COMMANDS.items():
        for label, size in (("small", kind.small), ("large", kind.large)):
            for line in map(str.strip, lines.strip().splitlines()):
                if size is not None:
                    title = names[kind].lower().replace("_", " ")
                    yield Workload(f"{label} {title}: {line}", kind, size, (line,))


def _mix(name: str, kind: Data, *shares: tuple[int, str]) -> Workload:
    sequences = tuple(sequence for share, sequence in shares for _ in range(share))
    return Workload(f"mix: {name}", kind, kind.small, sequences, order="skewed")


def _fan_out(command: str, subscription: str, listeners: int) -> Workload:
    flags = (f"--listeners={listeners}", f"--subscription={subscription}")
    name = f"fan-out: {command} to {listeners} of {subscription}"
    return replace(_CACHE, name=name, sequences=(f"{command} news value",), flags=flags)


_CACHE = _mix("cache", data.EXPIRING, (9, "GET key"), (1, "SET key value EX 3600"))
_SESSIONS = _mix(
    "sessions",
    data.RECORDS,
    (6, "HGETALL hash:{0/} ; EXPIRE hash:{0/} 1800"),
    (3, "HSET hash:{0/} member value ; EXPIRE hash:{0/} 1800"),
    (1, "SET spare value EX 1800 ; SADD online:{1%} {0/} ; SREM online:{1%} {0/} ; DEL spare"),
)
_BOARDS = _mix(
    "leaderboards",
    data.RECORDS,
    (4, "ZREVRANGE board:{0/} 0 9 WITHSCORES"),
    (3, "ZINCRBY board:{0/} 10 member ; ZREVRANK board:{0/} member"),
    (2, "ZSCORE board:{0/} member ; HMGET hash:{0/} member member2"),
    (1, "ZCOUNT board:{0/} 15 +inf"),
)
_SLIDING_WINDOW = (
    "MULTI ; ZREMRANGEBYRANK spare 0 -20 ; ZADD spare 1{0#} {0#} ; ZCARD spare ; "
    "EXPIRE spare 60 ; EXEC"
)
_MIXES = (
    _CACHE,
    _SESSIONS,
    _BOARDS,
    _mix("rate limits by counter", data.COUNTERS, (1, "INCR spare ; EXPIRE spare 60 NX")),
    _mix("rate limits by script", data.COUNTERS, (1, "EVALSHA window-script 1 spare 60000 100")),
    _mix("rate limits by token bucket", data.COUNTERS, (1, "EVALSHA bucket-script 1 spare")),
    _mix("rate limits by sliding window", data.COUNTERS, (1, _SLIDING_WINDOW)),
    _mix(
        "queues",
        data.LISTS,
        (4, "LPUSH key value ; LMOVE key spare RIGHT LEFT ; LPOP spare"),
        (1, "LLEN key"),
    ),
    _mix(
        "feature store",
        data.HASHES,
        (8, "HMGET key five-members"),
        (1, "HGETALL key"),
        (1, "HSET key five-fields"),
    ),
    _mix("hot key", data.STRINGS, (1, "GET key:0000000000")),
    *(_fan_out("PUBLISH", "SUBSCRIBE news", listeners) for listeners in (1, 10, 100)),
    _fan_out("PUBLISH", "PSUBSCRIBE n*", 10),
    _fan_out("SPUBLISH", "SSUBSCRIBE news", 10),
    *(
        replace(mix, name=f"{mix.name}, {title}", flags=flags, server=server)
        for title, flags, server in (
            ("RESP3", ("--opening=HELLO 3",), "plain"),
            ("TLS", ("--tls",), "tls"),
            ("Cluster", (), "cluster"),
        )
        for mix in (_CACHE, _SESSIONS, _BOARDS)
    ),
    replace(
        _CACHE, name="small strings: OBJECT FREQ key", sequences=("OBJECT FREQ key",), server="lfu"
    ),
)

WORKLOADS = (*_of_commands(), *_MIXES)
