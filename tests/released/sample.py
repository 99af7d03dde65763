"""Data with every kind of stored effect, and a way to read all of it back."""

from differential.keyspace import read_keyspace

_FAR_MS = 4_102_444_800_000  # The year 2100.
_CENTURY_MS = 3_155_760_000_000
_LIBRARY = "#!lua name={0}\nredis.register_function('{0}', function() return '{0}' end)"


def _strings(at):
    yield "SET", at("string"), b"\x00binary\xff"
    yield "SET", at("expiring"), "soon", "PXAT", _FAR_MS
    yield "INCRBY", at("number"), -12
    yield "SETRANGE", at("string"), 20, "patched"
    yield "SET", at("long"), "long" * 5000
    yield "APPEND", at("long"), "er"
    yield "PEXPIREAT", at("long"), _FAR_MS + 1
    yield "COPY", at("long"), at("copied"), "DB", 3
    yield "COPY", at("long"), at("moving")
    yield "RENAME", at("moving"), at("moved")
    yield "SET", at("deleted"), 1
    yield "DEL", at("deleted")
    yield "PFADD", at("visitors"), *range(50)
    yield "BF.RESERVE", at("filter"), "0.01", 10
    yield "BF.MADD", at("filter"), *range(40)


def _collections(at, size):
    hash_, list_, set_, zset = (at(f"{kind}:{size}") for kind in ("hash", "list", "set", "zset"))
    yield "HSET", hash_, *(word for n in range(size) for word in (f"f{n}", n))
    yield "HPEXPIREAT", hash_, _FAR_MS, "FIELDS", 2, "f0", "f1"
    yield "HINCRBY", hash_, "f1", 5
    yield "HDEL", hash_, "f2"
    yield "RPUSH", list_, "twice", *range(size), "twice", "twice"
    yield "LPUSH", list_, "first"
    yield "LINSERT", list_, "AFTER", 3, "inserted"
    yield "LSET", list_, 2, "replaced"
    yield "LREM", list_, 1, "twice"
    yield "LREM", list_, -1, "twice"
    yield "LPOP", list_, 2
    yield "SADD", set_, "word", *range(size)
    yield "SREM", set_, 4
    yield "ZADD", zset, "-inf", "least", *(word for n in range(size) for word in (str(n / 4), n))
    yield "ZREM", zset, 5
    yield "ZREMRANGEBYRANK", zset, 1, 2


def _stream(key):
    yield from (("XADD", key, f"{n}-1", "field", n) for n in range(1, 10))
    yield "XDEL", key, "8-1"
    yield "XTRIM", key, "MINID", 2
    yield "XSETID", key, "20-0"
    yield from (("XGROUP", "CREATE", key, group, 0) for group in ("kept", "dropped"))
    yield "XGROUP", "DESTROY", key, "dropped"
    for consumer in "reader", "leaver":
        yield "XREADGROUP", "GROUP", "kept", consumer, "COUNT", 3, "STREAMS", key, ">"
    yield "XGROUP", "DELCONSUMER", key, "kept", "leaver"
    yield "XACK", key, "kept", "3-1"


def _write(client, era):
    def at(name):
        return f"{era}:{name}"

    for command in (
        *_strings(at),
        *_collections(at, 8),
        *_collections(at, 600),
        *_stream(at("stream")),
        ("FUNCTION", "LOAD", _LIBRARY.format(era)),
        ("LOCK.ACQUIRE", at("lock"), "owner", 2**31 - 1),
    ):
        client.must(*command)
    token = client.must("CACHE.GET", at("absent"))[2]
    client.must("CACHE.ABSENT", at("absent"), token, "PX", _CENTURY_MS)


def fill(client):
    """Leaves half of it in a snapshot, and half in the log after that."""
    client.must("SET", "flushed", 1)
    client.must("FLUSHALL")
    _write(client, "snapshot")
    client.must("SAVE")
    _write(client, "log")
    for command in ("MOVE", "log:number", 4), ("SWAPDB", 3, 5), ("SELECT", 4), ("FLUSHDB",):
        client.must(*command)


def describe(server):
    """What clients can see of it, as text by place."""
    found = {repr(place): repr(value) for place, (value, _) in read_keyspace(server).items()}
    client = server.client()
    for era in "snapshot", "log":
        found[f"{era} function"] = repr(client("FCALL", era, 0))
        found[f"{era} marker"] = repr(client("CACHE.GET", f"{era}:absent"))
        if lock := client.must("LOCK.INFO", f"{era}:lock"):
            (holder,) = lock[-1]
            found[f"{era} lock"] = repr(holder[: holder.index(b"ttl")])
    return found
