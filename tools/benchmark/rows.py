"""What is measured. Every round of a row starts each server afresh."""

from dataclasses import dataclass, replace

from benchmark import loads
from benchmark.loads import GET, SET, Load, one, unpipelined

IN_MEMORY = ("--appendonly", "no", "--save", "")
DURABLE = ("--appendonly", "yes", "--appendfsync", "always", "--save", "")
EVERY_SECOND = ("--appendonly", "yes", "--appendfsync", "everysec", "--save", "")


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    load: Load = SET
    fill: Load | None = None  # Runs once for each item first. By default the load itself does.
    kind: str = "speed"
    flags: tuple[str, ...] = IN_MEMORY
    nodes: int = 1
    elements: int = 1  # Of each key, in a row that measures memory.
    holdfast_flags: tuple[str, ...] = ()


def evicting(policy: str, flags: tuple[str, ...] = IN_MEMORY) -> tuple[str, ...]:
    return (*flags, "--maxmemory-policy", f"allkeys-{policy}")


TWO_SHARDS = ("--threads", "2")
CACHE = (*evicting("lru"), "--lazyfree-lazy-eviction", "no")  # Or Valkey refuses some writes.
FULL_CACHE = (*CACHE, "--maxmemory", "64mb")

ROWS = (
    Row("get", "GET, pipeline 32", GET, SET),
    Row("set", "SET, pipeline 32"),
    Row("get-1", "GET, no pipeline", unpipelined(GET), SET),
    Row("durable-set", "SET, pipeline 32, synced", flags=DURABLE),
    Row("durable-set-1", "SET, no pipeline, synced", unpipelined(SET), SET, flags=DURABLE),
    Row(
        "durable-mix", "90% GET, skewed, pipeline 32, synced", loads.MOSTLY_GET, SET, flags=DURABLE
    ),
    Row(
        "group-set",
        "SET, pipeline 32 and WAIT 1, 3 nodes, synced",
        loads.SET_AND_WAIT,
        flags=DURABLE,
        nodes=3,
    ),
    Row("incr", "INCR, pipeline 32", loads.INCR),
    Row("hset", "HSET, pipeline 32", loads.HSET),
    Row("lpush", "LPUSH, pipeline 32", loads.LPUSH),
    Row("sadd", "SADD, pipeline 32", loads.SADD),
    Row("zadd", "ZADD, pipeline 32", loads.ZADD),
    Row("zrange", "ZRANGE of 10, pipeline 32", loads.ZRANGE, loads.ZADD),
    Row("mget", "MGET of 10, pipeline 32", loads.MGET, SET),
    Row("script", "A lock script, pipeline 32", loads.EVALSHA),
    Row(
        "script-2", "A lock script, pipeline 32, 2 shards", loads.EVALSHA, holdfast_flags=TWO_SHARDS
    ),
    Row("memory", "Resident memory of strings", kind="memory"),
    Row("memory-ttl", "Resident memory of strings with TTLs", loads.SET_WITH_TTL, kind="memory"),
    Row("memory-hash", "Resident memory of hashes of 10", loads.HSET, kind="memory", elements=10),
    Row(
        "memory-zset",
        "Resident memory of sorted sets of 10",
        loads.ZADD,
        kind="memory",
        elements=10,
    ),
    *(
        Row(
            f"memory-{name}", f"Resident memory of {what}", one(request), kind="memory", elements=10
        )
        for name, what, request in (
            ("set", "sets of 10", "SADD key:{0/} member:{0%}"),
            ("intset", "sets of 10 integers", "SADD key:{0/} 100000{0%}"),
            ("list", "lists of 10", "RPUSH key:{0/} member:{0%}"),
        )
    ),
    Row("idle", "An idle member of a group of 3", kind="idle", flags=DURABLE, nodes=3),
    Row("snapshot", "SET, pipeline 32, during snapshots", kind="snapshot"),
)

# These take minutes or need more programs, and so run only when named.
SLOW_ROWS = (
    Row("restart", "Restart from a snapshot of ten times the keys", kind="restart"),
    Row("growth", "GET and SET, pipeline 32, with ten times the keys", kind="growth"),
    Row("stall", "The longest wait of another client", kind="stall"),
    Row("stall-hash", "The wait behind a huge hash", loads.BIG_HSET, kind="key-stall"),
    Row("stall-list", "The wait behind a huge list", loads.BIG_RPUSH, kind="key-stall"),
    Row("stall-set", "The wait behind a huge set", loads.BIG_SADD, kind="key-stall"),
    Row("stall-zset", "The wait behind a huge sorted set", loads.BIG_ZADD, kind="key-stall"),
    Row("connections", "Resident memory of many connections", kind="connections"),
    Row("big-value", "A huge value", kind="big-value"),
    Row("durable-big-value", "A huge value, synced", kind="big-value", flags=DURABLE),
    Row("slow-readers", "Resident memory of clients that do not read", kind="slow-readers"),
    Row(
        "churn",
        "Changing sizes at maxmemory",
        loads.SIZED_SET,
        kind="churn",
        flags=evicting("random"),
    ),
    Row(
        "churn-hash",
        "Changing sizes at maxmemory, in a few big hashes",
        loads.SIZED_HSET,
        kind="churn",
        flags=evicting("random"),
    ),
    Row(
        "durable-churn",
        "Changing sizes at maxmemory, synced, 2 shards",
        loads.SIZED_SET,
        kind="churn",
        flags=evicting("lru", DURABLE),
        holdfast_flags=TWO_SHARDS,
    ),
    Row("release", "Resident memory after a flush, and after a wave of expiry", kind="release"),
    *(
        replace(row, name=row.name + suffix, title=row.title + words, holdfast_flags=flags)
        for suffix, words, flags in (("", "", ()), ("-4", ", 4 shards", ("--threads", "4")))
        for row in (
            Row("lru", "A skewed trace under allkeys-lru", kind="misses", flags=evicting("lru")),
            Row("lfu", "A skewed trace under allkeys-lfu", kind="misses", flags=evicting("lfu")),
            Row("evict", "SET into a full cache", one("SET {0}:{1} {0=}", "+OK"), flags=FULL_CACHE),
            Row("stall-shrink", "The wait under a lower limit", kind="shrink-stall", flags=CACHE),
            Row("stall-huge", "The wait as a huge value evicts", kind="huge-stall", flags=CACHE),
        )
    ),
    Row("group-get", "GET, pipeline 32, 3 nodes", GET, SET, flags=EVERY_SECOND, nodes=3),
    Row(
        "group-get-lru",
        "GET, pipeline 32, 3 nodes, with usage hints",
        GET,
        SET,
        flags=evicting("lru", EVERY_SECOND),
        nodes=3,
    ),
    Row("bullmq", "BullMQ", kind="jobs"),
    Row("bullmq-2", "BullMQ, 2 shards", kind="jobs", holdfast_flags=TWO_SHARDS),
    Row(
        "move", "Moving a third of the slots, synced every second", kind="move", flags=EVERY_SECOND
    ),
    Row("durable-move", "Moving a third of the slots, synced", kind="move", flags=DURABLE),
    Row("lock", "One contended lock, 1 node, synced", kind="lock", flags=DURABLE),
    Row("lock-3", "One contended lock, 3 nodes, synced", kind="lock", flags=DURABLE, nodes=3),
    Row(
        "lone-set",
        "SET, 1 client, synced every second",
        unpipelined(SET),
        SET,
        "one-client",
        EVERY_SECOND,
    ),
    Row(
        "lone-group-set",
        "SET, 1 client, 3 nodes, synced",
        unpipelined(SET),
        SET,
        "commit",
        DURABLE,
        nodes=3,
    ),
    Row("shards-get", "GET by number of shards, in process", GET, kind="shards"),
    Row("shards-set", "SET by number of shards, in process", kind="shards"),
    Row("hot-key", "GET of one key, in process", loads.HOT_GET, kind="hot-key"),
    Row("crossings", "A batch that crosses shards, in process", kind="crossings"),
    Row("log", "The log thread under synced SETs, in process", kind="log", flags=DURABLE),
)
